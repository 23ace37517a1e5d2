#include "ibs/recorded.h"

#include "base/text.h"

/* perf's form: "AuthenticAMD,FAMILY,MODEL,STEPPING", in decimal. */
static bool parse_amd_cpuid(const char *cpuid, unsigned *family, unsigned *model)
{
    const char *vendor = "AuthenticAMD,";
    char *end;

    if (!cpuid || !text_starts_with(cpuid, vendor))
        return false;
    *family = (unsigned)strtoul(cpuid + strlen(vendor), &end, 10);
    if (*end == ',')
        *model = (unsigned)strtoul(end + 1, NULL, 10);
    else
        *family = 0;
    return true;
}

static bool is_of_pmu(const struct recording *recording, const struct recorded_event *event,
                      const char *pmu)
{
    const char *recorded = recording_pmu_name(recording, event->attr.type);

    if (recorded)
        return text_equal(recorded, pmu);
    return event->attr.type >= PERF_TYPE_MAX && event->name && text_starts_with(event->name, pmu);
}

struct ibs_event_format ibs_event_format(const struct recording *recording,
                                         const struct recorded_event *event, struct notes *notes)
{
    const struct perf_event_attr *attr = &event->attr;
    unsigned family = 0, model = 0;
    bool is_amd = parse_amd_cpuid(recording->cpuid, &family, &model);
    bool forwarded = is_amd && attr->precise_ip &&
                     (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW);
    bool is_fetch = is_of_pmu(recording, event, "ibs_fetch");
    bool is_ibs = forwarded || is_fetch || is_of_pmu(recording, event, "ibs_op");
    bool has_registers = is_ibs && (attr->sample_type & PERF_SAMPLE_RAW);

    if (has_registers && !family)
        notes_add(notes, "the recording does not name its processor, so IBS fields that an erratum "
                         "could spoil are left out");
    return (struct ibs_event_format){
        .is_ibs = is_ibs,
        .has_registers = has_registers,
        .kind = is_fetch ? PMUSCOPE_IBS_FETCH : PMUSCOPE_IBS_OP,
        .quirks = ibs_quirks_of(family, model),
    };
}

struct pmuscope_error *ibs_add_to_json(const struct ibs_event_format *format,
                                       const struct sample *sample, json_t *object)
{
    struct ibs_sample decoded;

    if (!ibs_decode_sample(format, sample, &decoded))
        return NULL;
    json_t *member = json_object();
    TRY(json_put(object, "ibs", member));
    return ibs_describe(&decoded, member);
}

bool ibs_branch_of(const struct ibs_event_format *format, const struct sample *sample,
                   struct ibs_branch *branch)
{
    struct ibs_sample decoded;

    if (!ibs_decode_sample(format, sample, &decoded) || !ibs_is_set(&decoded, PMUSCOPE_IBS_BRANCH))
        return false;
    *branch = (struct ibs_branch){
        .taken = ibs_is_set(&decoded, PMUSCOPE_IBS_TAKEN),
        .mispredicted = ibs_is_set(&decoded, PMUSCOPE_IBS_MISPREDICTED),
        .is_return = ibs_is_set(&decoded, PMUSCOPE_IBS_RETURN),
    };
    ibs_get(&decoded, PMUSCOPE_IBS_BRANCH_TARGET, &branch->to);
    return ibs_get(&decoded, PMUSCOPE_IBS_IP, &branch->from);
}
