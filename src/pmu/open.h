/* Opening events, and finding out why the kernel refuses one. */
#pragma once

#include "pmu/event.h"

/* The last arguments of perf_event_open. */
struct open_target {
    int pid;      /* 0 for this thread, -1 for every task, or a cgroup's descriptor */
    int cpu;      /* -1 for any */
    int group_fd; /* -1 for a leader */
    bool is_cgroup;
};

#define OPEN_TARGET(pid_, cpu_) ((struct open_target){.pid = (pid_), .cpu = (cpu_), .group_fd = -1})

/* The bare system call, with close-on-exec: a descriptor, or -1 and errno. */
int attr_open(const struct perf_event_attr *attr, struct open_target target);

/* Opens and closes: 0, or the errno. */
int attr_try(const struct perf_event_attr *attr, struct open_target target);

/*
 * Opens an event as it is if it can, else with what the user did not ask for given up: the default
 * exclude_guest, precision under :P, and kernel mode where only user mode is allowed and the event
 * has no :u, :k or :h. The event keeps the attr that opened, and kernel mode's loss shows in its
 * name and in a note. It raises the soft limit on open files when that is in the way.
 *
 * The error has the kernel's errno as its code, and the cause and remedy of explain_refusal.
 */
MUST_CHECK struct pmuscope_error *event_open(struct event_list *list, size_t index,
                                             struct open_target target, int *fd);

/* The same with no explanation, which takes time: a descriptor, or -1 and errno. */
int event_open_quietly(struct event_list *list, size_t index, struct open_target target);
