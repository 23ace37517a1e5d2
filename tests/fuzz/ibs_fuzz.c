/* A processor's family and model, then a payload, which is read as an op and as a fetch. */
#include "ibs/describe.h"

static void check(const struct ibs_sample *sample)
{
    for (int field = 0; field < IBS_FIELD_COUNT; field++) {
        uint64_t valid, unchecked;
        if (ibs_get(sample, field, &valid) && !ibs_get_unchecked(sample, field, &unchecked))
            abort();
    }
    AUTO_JSON json_t *object = json_object();
    if (!succeeded(ibs_describe(sample, object)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    struct ibs_quirks quirks = ibs_quirks_of(bytes[0], bytes[1]);
    struct ibs_sample sample;
    if (ibs_decode(PMUSCOPE_IBS_OP, quirks, bytes + 2, size - 2, &sample))
        check(&sample);
    if (ibs_decode(PMUSCOPE_IBS_FETCH, quirks, bytes + 2, size - 2, &sample))
        check(&sample);
    return 0;
}
