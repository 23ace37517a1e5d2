#include "base/text.h"

#include <ctype.h>
#include <strings.h>

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

char *text_format(const char *format, ...)
{
    return TEXT_FORMAT_ARGUMENTS(format);
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

char *text_next_piece(char **rest, const char *separators)
{
    for (char *piece; (piece = strsep(rest, separators));) {
        piece = text_trim(piece);
        if (*piece)
            return piece;
    }
    return NULL;
}

static bool parse_leading_u64(const char *text, uint64_t *value, const char **rest)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    *rest = end;
    return errno == 0;
}

struct pmuscope_error *text_parse_u64(const char *text, uint64_t *value)
{
    const char *rest;
    uint64_t parsed;
    if (!parse_leading_u64(text, &parsed, &rest) || *rest)
        return error_new(EINVAL, "'%s' is not a whole number from 0 to 2^64-1", text);
    *value = parsed;
    return NULL;
}

struct unit {
    const char *suffix;
    uint64_t factor;
};

static uint64_t unit_factor(const struct unit *units, size_t count, const char *suffix)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(suffix, units[i].suffix) == 0)
            return units[i].factor;
    return 0;
}

struct pmuscope_error *text_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},          {"b", 1},          {"k", KIB},         {"kb", KIB},
        {"kib", KIB},     {"m", MIB},        {"mb", MIB},        {"mib", MIB},
        {"g", KIB * MIB}, {"gb", KIB * MIB}, {"gib", KIB * MIB},
    };
    const char *suffix;
    uint64_t number, factor;
    if (!parse_leading_u64(text, &number, &suffix) ||
        !(factor = unit_factor(units, COUNT_OF(units), suffix)) || number > UINT64_MAX / factor)
        return error_new(EINVAL, "'%s' is not a size such as 4096, 512K or 8M", text);
    *bytes = number * factor;
    return NULL;
}

struct pmuscope_error *text_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
    const struct unit units[] = {
        {"", bare_unit_ns},          {"ns", 1},
        {"us", NS_PER_US},           {"ms", NS_PER_MS},
        {"s", NS_PER_SECOND},        {"m", 60 * NS_PER_SECOND},
        {"h", 3600 * NS_PER_SECOND},
    };
    /* Digit by digit: a double cannot hold a timestamp to the nanosecond. */
    enum {
        MAX_DIGITS = 24
    };
    unsigned __int128 number = 0, divisor = 1;
    unsigned digits = 0;
    bool in_fraction = false;
    const char *at = text;
    for (; digits < MAX_DIGITS && (isdigit((unsigned char)*at) || (*at == '.' && !in_fraction));
         at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        number = number * 10 + (unsigned)(*at - '0');
        divisor *= in_fraction ? 10 : 1;
        digits++;
    }
    uint64_t factor = unit_factor(units, COUNT_OF(units), at);
    if (!digits || !factor || number * factor / divisor > UINT64_MAX)
        return error_new(EINVAL, "'%s' is not a time such as 1.5s or 200ms", text);
    *ns = (uint64_t)(number * factor / divisor);
    return NULL;
}

/* The length of the UTF-8 character at `at`, or 0. mbrtowc would depend on the caller's locale. */
static size_t character_length(const unsigned char *at, size_t left)
{
    if (at[0] < 0x80)
        return 1;
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > left)
        return 0;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static size_t kept_length(const char *text, size_t left, bool keep_controls)
{
    const unsigned char *at = (const unsigned char *)text;
    size_t length = character_length(at, left);
    bool control = at[0] < 0x20 || at[0] == 0x7f || (length == 2 && at[0] == 0xc2 && at[1] < 0xa0);
    return control && !keep_controls ? 0 : length;
}

static char *escape(const char *text, size_t size, bool keep_controls)
{
    char *escaped = malloc(4 * size + 1), *out = escaped;
    if (!escaped)
        return NULL;
    for (size_t at = 0; at < size;) {
        size_t length = kept_length(text + at, size - at, keep_controls);
        if (length)
            out = mempcpy(out, text + at, length);
        else
            out += sprintf(out, "\\x%02x", (unsigned char)text[at]);
        at += length ? length : 1;
    }
    *out = '\0';
    return escaped;
}

bool text_is_printable(const char *text)
{
    for (size_t left = strlen(text), length; left; text += length, left -= length)
        if (!(length = kept_length(text, left, false)))
            return false;
    return true;
}

char *text_printable(const char *text)
{
    return escape(text, strlen(text), false);
}

void text_write_printable(FILE *out, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    fputs(printable ? printable : "?", out);
}

char *text_valid_utf8(const char *text, size_t size)
{
    return escape(text, size, true);
}
