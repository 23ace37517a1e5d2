#include "base/error.h"
#include "ibs/decode.h"

struct pmuscope_ibs {
    struct ibs_quirks quirks;
    struct ibs_sample sample;
};

struct pmuscope_error *pmuscope_ibs_create(unsigned family, unsigned model,
                                           struct pmuscope_ibs **ibs)
{
    struct pmuscope_ibs *created = calloc(1, sizeof(*created));

    TRY_ALLOC(created);
    created->quirks = ibs_quirks_of(family, model);
    *ibs = created;
    return NULL;
}

void pmuscope_ibs_destroy(struct pmuscope_ibs *ibs)
{
    free(ibs);
}

struct pmuscope_error *pmuscope_ibs_decode(struct pmuscope_ibs *ibs, enum pmuscope_ibs_kind kind,
                                           const void *payload, size_t size)
{
    ibs->sample.registers_present = 0;
    if (kind != PMUSCOPE_IBS_OP && kind != PMUSCOPE_IBS_FETCH)
        return error_new(EINVAL, "%d is not a kind of IBS sample", (int)kind);
    if (!ibs_decode(kind, ibs->quirks, payload, size, &ibs->sample))
        return error_new(EBADMSG, "an IBS payload of %zu bytes has no control register", size);
    return NULL;
}

bool pmuscope_ibs_get(const struct pmuscope_ibs *ibs, enum pmuscope_ibs_field field,
                      uint64_t *value)
{
    return ibs_get(&ibs->sample, field, value);
}

bool pmuscope_ibs_get_unchecked(const struct pmuscope_ibs *ibs, enum pmuscope_ibs_field field,
                                uint64_t *value)
{
    return ibs_get_unchecked(&ibs->sample, field, value);
}
