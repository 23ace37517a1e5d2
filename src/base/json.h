/* What Jansson lacks for our output. A setter given NULL fails, and json_pack's "o*" omits it. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

#define AUTO_JSON CLEANUP(json_decrefp)

/* Any bytes as a string; NULL for NULL. */
json_t *json_text(const char *text);
/* "0x..." */
json_t *json_address(uint64_t address);
/* Jansson's integers are signed, so values from 2^63 become reals. */
json_t *json_u64(uint64_t value);

/* json_object_set_new and json_array_append_new, with our errors. */
MUST_CHECK struct pmuscope_error *json_put(json_t *object, const char *key, json_t *value);
MUST_CHECK struct pmuscope_error *json_push(json_t *array, json_t *value);

/* Writes the value on one line. */
MUST_CHECK struct pmuscope_error *json_write_line(FILE *out, const json_t *value);
