/* <pmuscope/ibs.h> without the heap. Decoding settles what is valid; fields are read on demand. */
#pragma once

#include <pmuscope/ibs.h>

#include "base/macros.h"

enum {
    IBS_FIELD_COUNT = PMUSCOPE_IBS_L3_MISS + 1,
    IBS_MAX_REGISTERS = 9,
};

/* The ways in which a processor departs from what its capability word says. */
struct ibs_quirks {
    bool model_unknown;
    bool early_zen3; /* errata 1197, 1238, 1293 and 1347 */
    bool no_hit_state;
    bool fetch_needs_physical_address;
};

struct ibs_sample {
    enum pmuscope_ibs_kind kind;
    struct ibs_quirks quirks;
    uint32_t capabilities;
    uint32_t registers_present; /* a bit for each of `registers` */
    uint64_t registers[IBS_MAX_REGISTERS];
    uint32_t facts; /* what the validity of fields depends on */
};

/* Family 0 is an unknown processor. */
struct ibs_quirks ibs_quirks_of(unsigned family, unsigned model);

/* False if the payload lacks the control register. */
bool ibs_decode(enum pmuscope_ibs_kind kind, struct ibs_quirks quirks, const void *payload,
                size_t size, struct ibs_sample *sample);

bool ibs_get(const struct ibs_sample *sample, enum pmuscope_ibs_field field, uint64_t *value);
bool ibs_get_unchecked(const struct ibs_sample *sample, enum pmuscope_ibs_field field,
                       uint64_t *value);

/* Valid, and not 0. */
static inline bool ibs_is_set(const struct ibs_sample *sample, enum pmuscope_ibs_field field)
{
    uint64_t value;
    return ibs_get(sample, field, &value) && value;
}
