/*
 * Runs the IBS driver once for every way in which the hardware and interrupts can fall between its
 * register accesses, and counts the runs that go wrong.
 */
#pragma once

#include <stdio.h>

#include "lab/drivers/ibs_driver.h"

enum walk_scenario {
    WALK_FIRST_START, /* on a CPU that has just come up */
    WALK_STOP,
    WALK_RESTART,  /* stop one event and start another, as at a task switch */
    WALK_THROTTLE, /* the handler stops the event, and the tick starts it again */
    WALK_SCENARIO_COUNT,
};

/* Mistakes made on the way from the driver to the registers, so that its source stays as it is. */
enum walk_mutation {
    WALK_UNCHANGED,
    WALK_KEEP_STALE_VAL,     /* drops the write of 0 to CTL */
    WALK_NO_DIS_AT_BRING_UP, /* drops the write of Dis when the CPU comes up */
    WALK_SWAP_ENABLE_WRITES, /* clears Dis before it writes CTL */
    WALK_NO_FIRST_PAUSE,     /* a start looks at Val at once */
};

enum walk_harm {
    WALK_VAL_OVERWRITTEN, /* a write cleared a Val that the driver had not read */
    WALK_FORGED_AT_START, /* during a start, a sample was reported twice or for another event */
    WALK_FORGED_AT_STOP,  /* the same at any other time */
    WALK_MISCONFIGURED,   /* an op was tagged without the filters of the event */
    WALK_WRONG_END_STATE, /* a started event does not sample, or a stopped one goes on */
    WALK_HARM_COUNT,
};

struct walk_setup {
    struct ibs_hardware hardware;
    enum ibs_unit unit;
    enum walk_scenario scenario;
    enum walk_mutation mutation;
    bool finishes_after_dis;
};

#define WALK_MOST_STEPS 256

struct walk_trace {
    size_t length;
    const char *steps[WALK_MOST_STEPS];
};

struct walk_result {
    unsigned long runs;
    unsigned long harmed[WALK_HARM_COUNT];
    struct walk_trace shortest[WALK_HARM_COUNT];
};

void ibs_walk(const struct walk_setup *setup, struct walk_result *result);
