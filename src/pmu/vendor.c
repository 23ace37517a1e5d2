#include "pmu/vendor.h"

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <pthread.h>

#include "base/text.h"

/* pfm_perf_encode_arg_t, whose header brings a second definition of struct perf_event_attr. */
struct encoding_request {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

/* libpfm4 keeps its state in the process and has no lock, so it starts exactly once. */
static struct {
    pthread_once_t once;
    bool ready;
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_next) *get_event_next;
} pfm = {.once = PTHREAD_ONCE_INIT};

static void load_library(void)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
#define FIND(name) (pfm.name = dlsym(library, "pfm_" #name))
    pfm.ready = library && FIND(initialize) && FIND(strerror) && FIND(get_os_event_encoding) &&
                FIND(get_pmu_info) && FIND(get_event_info) && FIND(get_event_attr_info) &&
                FIND(get_event_next) && pfm.initialize() == PFM_SUCCESS;
#undef FIND
}

static struct pmuscope_error *need_library(void)
{
    pthread_once(&pfm.once, load_library);
    if (pfm.ready)
        return NULL;
    return error_with_remedy(error_new(ELIBACC, "vendor event names need libpfm.so.4"),
                             "install the package libpfm4");
}

static bool describe_table(pfm_pmu_t table, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof(*info)};
    return pfm.get_pmu_info(table, info) == PFM_SUCCESS && info->is_present &&
           info->type != PFM_PMU_TYPE_OS_GENERIC;
}

static bool describe_event(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof(*info)};
    return pfm.get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

struct pmuscope_error *vendor_event_find(const char *name, struct perf_event_attr *attr)
{
    TRY(need_library());
    /* Room for the longer attr of a newer library. */
    struct perf_event_attr encoded[2] = {0};
    struct encoding_request request = {.attr = encoded, .size = sizeof(request)};
    int status = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    pfm_event_info_t event;
    pfm_pmu_info_t table;
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR ||
        (status == PFM_SUCCESS &&
         !(describe_event(request.index, &event) && describe_table(event.pmu, &table))))
        return error_new(ENOENT, "this processor has no event '%s'", name);
    if (status != PFM_SUCCESS)
        return error_with_remedy(error_new(EINVAL, "libpfm4 says: %s", pfm.strerror(status)),
                                 "`pmuscope list vendor` shows the full names");
    attr->type = encoded->type;
    attr->config = encoded->config;
    attr->config1 = encoded->config1;
    attr->config2 = encoded->config2;
    attr->exclude_user = encoded->exclude_user;
    attr->exclude_kernel = encoded->exclude_kernel;
    return NULL;
}

static struct pmuscope_error *visit_name(const char *table, const char *event, const char *mask,
                                         const char *description, vendor_visitor *visit,
                                         void *context)
{
    char name[256];
    snprintf(name, sizeof(name), "%s%s%s", event, *mask ? "." : "", mask);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return visit(context, &(struct vendor_event){table, name, description ? description : ""});
}

static struct pmuscope_error *visit_event(const char *table, const pfm_event_info_t *event,
                                          vendor_visitor *visit, void *context)
{
    bool has_masks = false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof(mask)};
        if (pfm.get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        TRY(visit_name(table, event->name, mask.name, mask.desc, visit, context));
    }
    return has_masks ? NULL : visit_name(table, event->name, "", event->desc, visit, context);
}

struct pmuscope_error *vendor_event_for_each(vendor_visitor *visit, void *context)
{
    TRY(need_library());
    for (pfm_pmu_t number = PFM_PMU_NONE; number < PFM_PMU_MAX; number++) {
        pfm_pmu_info_t table;
        if (!describe_table(number, &table))
            continue;
        for (int index = table.first_event; index >= 0; index = pfm.get_event_next(index)) {
            pfm_event_info_t event;
            if (describe_event(index, &event))
                TRY(visit_event(table.name, &event, visit, context));
        }
    }
    return NULL;
}
