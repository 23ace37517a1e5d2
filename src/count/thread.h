/* The events that one thread has open on itself. */
#pragma once

#include "count/reading.h"
#include "pmu/event.h"

struct own_event {
    int fd;
    uint64_t id;
    const struct perf_event_mmap_page *page; /* NULL if it can never be read directly */
    struct reading reading;
};

struct own_events {
    struct own_events *next;
    int tid;
    bool was_direct;
    bool is_put_down; /* only ever used to order memory */
    struct group_values *buffer;
    size_t count;
    struct own_event events[];
};

/* With `may_adjust`, opens as event_open does, which can change the list. */
MUST_CHECK struct pmuscope_error *own_events_create(struct event_list *list, bool may_adjust,
                                                    struct own_events **own);
void own_events_destroy(struct own_events *own);
DEFINE_CLEANUP(own_events)

/* Makes a parent's events safe to destroy in the child of a fork. */
void own_events_disown(struct own_events *own);

/* Brings each event's `reading` up to date. */
MUST_CHECK struct pmuscope_error *own_events_read(struct own_events *own,
                                                  const struct event_list *list);
