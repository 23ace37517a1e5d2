/*
 * Supplies the models with what the current task is executing: the stream that was fed for its
 * program, over and over, or else invented events.
 */
#ifndef LAB_MODULE_FEED_H
#define LAB_MODULE_FEED_H

#include "lab/models/stream.h"

#include <linux/ptrace.h>

/* One consumer's place in the stream. Keep one for each sampler and CPU; it starts zeroed. */
struct lab_feed {
    u64 position;
    u64 random;
};

/*
 * The next event of one of `kinds` for the task interrupted at `regs`, with run-time addresses.
 * False when the task's stream has no such line for this thread and CPU. Call with interrupts off.
 */
bool lab_feed_next(struct lab_feed *feed, unsigned kinds, const struct pt_regs *regs,
                   struct lab_event *event);

/* The registers of an interrupt that lands at `ip`, in the privilege level that `ip` implies. */
void lab_regs_at(const struct pt_regs *interrupted, u64 ip, struct pt_regs *regs);

void lab_feed_start(void);
void lab_feed_stop(void);

#endif
