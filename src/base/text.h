/* Formatting, parsing and taming strings. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

/* A new string for the caller to free, or NULL when out of memory. */
MUST_CHECK PRINTF_LIKE(1, 2) char *text_format(const char *format, ...);
MUST_CHECK PRINTF_LIKE(1, 0) char *text_format_list(const char *format, va_list arguments);

/* text_format of the calling function's own variable arguments. */
#define TEXT_FORMAT_ARGUMENTS(format)                       \
    ({                                                      \
        va_list arguments_;                                 \
        va_start(arguments_, format);                       \
        char *text_ = text_format_list(format, arguments_); \
        va_end(arguments_);                                 \
        text_;                                              \
    })

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* The part after the last slash. */
const char *text_base_name(const char *path);

/* Cuts white space, CR included, from both ends, in place. */
char *text_trim(char *text);

/* The next non-blank piece of *rest up to one of the separators, trimmed, or NULL. In place. */
char *text_next_piece(char **rest, const char *separators);

/* All of the text must be a decimal or 0x number. */
MUST_CHECK struct pmuscope_error *text_parse_u64(const char *text, uint64_t *value);

/* A number of bytes, with an optional B, K, M or G in either case. */
MUST_CHECK struct pmuscope_error *text_parse_size(const char *text, uint64_t *bytes);

/* A decimal with an optional ns, us, ms, s, m or h; a bare one is in units of `bare_unit_ns`. */
MUST_CHECK struct pmuscope_error *text_parse_duration(const char *text, uint64_t bare_unit_ns,
                                                      uint64_t *ns);

/* Whether the text is valid UTF-8 without control characters. */
bool text_is_printable(const char *text);

/* A new string in which control characters and invalid bytes are spelled \xNN. */
MUST_CHECK char *text_printable(const char *text);

/* Writes text from a recording or a user so that a terminal cannot take it for a command. */
void text_write_printable(FILE *out, const char *text);

/* A new string in which only invalid UTF-8 is spelled \xNN. */
MUST_CHECK char *text_valid_utf8(const char *text, size_t size);
