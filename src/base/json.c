#include "base/json.h"

#include <inttypes.h>

#include "base/text.h"

json_t *json_text(const char *text)
{
    if (!text)
        return NULL;
    AUTO_FREE char *valid = text_valid_utf8(text, strlen(text));
    return json_string_nocheck(valid);
}

json_t *json_address(uint64_t address)
{
    char text[sizeof("0x") + 16];
    snprintf(text, sizeof(text), "0x%" PRIx64, address);
    return json_string_nocheck(text);
}

json_t *json_u64(uint64_t value)
{
    return value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value);
}

struct pmuscope_error *json_put(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) < 0 ? error_no_memory() : NULL;
}

struct pmuscope_error *json_push(json_t *array, json_t *value)
{
    return json_array_append_new(array, value) < 0 ? error_no_memory() : NULL;
}

struct pmuscope_error *json_write_line(FILE *out, const json_t *value)
{
    AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    TRY_ALLOC(text);
    if (fputs(text, out) < 0 || fputc('\n', out) < 0)
        return error_from_errno("cannot write the output");
    return NULL;
}
