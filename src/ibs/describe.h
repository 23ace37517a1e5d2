#pragma once

#include "base/json.h"
#include "ibs/decode.h"

/* Puts the kind, the valid fields and the registers into the object. */
MUST_CHECK struct pmuscope_error *ibs_describe(const struct ibs_sample *sample, json_t *object);
