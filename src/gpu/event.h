/* What the events of the xe_* and i915* PMUs count. */
#pragma once

#include "pmu/event.h"

#define GPU_CONFIG_GT_SHIFT 60

enum gpu_event_kind {
    GPU_EVENT_OTHER, /* also any event of another PMU */
    GPU_EVENT_ACTUAL_FREQUENCY,
    GPU_EVENT_REQUESTED_FREQUENCY,
    GPU_EVENT_IDLE_TIME,
    GPU_EVENT_ENGINE_ACTIVE, /* ticks on Xe, nanoseconds on i915 */
    GPU_EVENT_ENGINE_TOTAL,
    GPU_EVENT_KIND_COUNT,
};

struct gpu_event_place {
    unsigned gt, engine_class, engine_instance;
};

bool gpu_pmu_is_xe(const struct pmu *pmu);

/* `pmu` may be NULL. */
enum gpu_event_kind gpu_event_kind(const struct pmu *pmu, uint64_t config);

/* False if the PMU has no event of that kind. */
bool gpu_event_config(const struct pmu *pmu, enum gpu_event_kind kind, struct gpu_event_place place,
                      uint64_t *config);

bool gpu_event_is_frequency(const struct event *event);

/* Notes each idle-time event that another event of the list brings to a standstill. */
void gpu_events_note_stalls(const struct event_list *list, struct notes *notes);
