#include "gpu/event.h"

#include "base/text.h"

enum {
    XE_ID_MASK = 0xfff,
    XE_INSTANCE_SHIFT = 12,
    XE_CLASS_SHIFT = 20,

    I915_SAMPLE_MASK = 0xf,
    I915_INSTANCE_SHIFT = 4,
    I915_CLASS_SHIFT = 12,
    I915_FIRST_GT_EVENT = 0x100000,
};

static const struct {
    const char *name;
    uint64_t usual_id;
} xe_events[GPU_EVENT_KIND_COUNT] = {
    [GPU_EVENT_IDLE_TIME] = {"gt-c6-residency", 0x01},
    [GPU_EVENT_ENGINE_ACTIVE] = {"engine-active-ticks", 0x02},
    [GPU_EVENT_ENGINE_TOTAL] = {"engine-total-ticks", 0x03},
    [GPU_EVENT_ACTUAL_FREQUENCY] = {"gt-actual-frequency", 0x04},
    [GPU_EVENT_REQUESTED_FREQUENCY] = {"gt-requested-frequency", 0x05},
};

static const uint64_t i915_gt_ids[GPU_EVENT_KIND_COUNT] = {
    [GPU_EVENT_ACTUAL_FREQUENCY] = I915_FIRST_GT_EVENT,
    [GPU_EVENT_REQUESTED_FREQUENCY] = I915_FIRST_GT_EVENT + 1,
    [GPU_EVENT_IDLE_TIME] = I915_FIRST_GT_EVENT + 3,
};

bool gpu_pmu_is_xe(const struct pmu *pmu)
{
    return pmu && text_starts_with(pmu->name, "xe_");
}

static bool is_i915(const struct pmu *pmu)
{
    return pmu && (text_equal(pmu->name, "i915") || text_starts_with(pmu->name, "i915_"));
}

/* The numbers moved while the driver was in review, so sysfs decides, until an unbind removes it.
 */
static bool find_xe_id(const struct pmu *pmu, enum gpu_event_kind kind, uint64_t *id)
{
    static const char term[] = "event=";
    struct pmu_alias alias;
    if (!xe_events[kind].name)
        return false;
    if (pmu_find_alias(pmu, xe_events[kind].name, &alias))
        return text_starts_with(alias.terms, term) &&
               succeeded(text_parse_u64(alias.terms + strlen(term), id));
    *id = xe_events[kind].usual_id;
    return !pmu_has(pmu, "events");
}

static bool is_of_kind(const struct pmu *pmu, uint64_t config, enum gpu_event_kind kind)
{
    uint64_t id;
    if (gpu_pmu_is_xe(pmu))
        return find_xe_id(pmu, kind, &id) && id == (config & XE_ID_MASK);
    if (!is_i915(pmu))
        return false;
    if (config < I915_FIRST_GT_EVENT)
        return kind == GPU_EVENT_ENGINE_ACTIVE && !(config & I915_SAMPLE_MASK);
    id = config & ((UINT64_C(1) << GPU_CONFIG_GT_SHIFT) - 1);
    return id && id == i915_gt_ids[kind];
}

enum gpu_event_kind gpu_event_kind(const struct pmu *pmu, uint64_t config)
{
    for (enum gpu_event_kind kind = GPU_EVENT_OTHER + 1; kind < GPU_EVENT_KIND_COUNT; kind++)
        if (is_of_kind(pmu, config, kind))
            return kind;
    return GPU_EVENT_OTHER;
}

bool gpu_event_config(const struct pmu *pmu, enum gpu_event_kind kind, struct gpu_event_place place,
                      uint64_t *config)
{
    uint64_t gt = (uint64_t)place.gt << GPU_CONFIG_GT_SHIFT, id;
    if (gpu_pmu_is_xe(pmu)) {
        if (!find_xe_id(pmu, kind, &id))
            return false;
        *config = gt | place.engine_class << XE_CLASS_SHIFT |
                  place.engine_instance << XE_INSTANCE_SHIFT | id;
        return true;
    }
    /* i915 numbers its engines across the GTs. */
    if (kind == GPU_EVENT_ENGINE_ACTIVE) {
        *config = place.engine_class << I915_CLASS_SHIFT | place.engine_instance
                                                               << I915_INSTANCE_SHIFT;
        return place.gt == 0;
    }
    *config = gt | i915_gt_ids[kind];
    return i915_gt_ids[kind] != 0;
}

bool gpu_event_is_frequency(const struct event *event)
{
    enum gpu_event_kind kind = gpu_event_kind(event->pmu, event->attr.config);
    return kind == GPU_EVENT_ACTUAL_FREQUENCY || kind == GPU_EVENT_REQUESTED_FREQUENCY;
}

static const struct event *find_waker(const struct event_list *list, const struct event *idle)
{
    VECTOR_FOR_EACH(event, list) {
        if (event->pmu != idle->pmu ||
            (event->attr.config ^ idle->attr.config) >> GPU_CONFIG_GT_SHIFT)
            continue;
        if ((event->attr.config ^ idle->attr.config) & XE_ID_MASK)
            return event;
    }
    return NULL;
}

void gpu_events_note_stalls(const struct event_list *list, struct notes *notes)
{
    VECTOR_FOR_EACH(event, list) {
        if (!gpu_pmu_is_xe(event->pmu) ||
            gpu_event_kind(event->pmu, event->attr.config) != GPU_EVENT_IDLE_TIME)
            continue;
        const struct event *waker = find_waker(list, event);
        if (waker)
            notes_add(notes,
                      "%s will stand still, because %s keeps that GT out of C6 while it is open; "
                      "count them in separate runs",
                      event->name, waker->name);
    }
}
