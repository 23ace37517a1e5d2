/*
 * Endless loops in which every instruction is known. The lab's models cannot see what runs, so
 * lab/vm/streams describes the same loops to them.
 */
#pragma once

#include <stdint.h>

#define KNOWN __attribute__((visibility("hidden")))

/*
 * `likely` is taken in three rounds of four, and `dispatch` then calls `often`. The four rounds
 * have 15 taken branches, so any stack of 16 shows that ratio, however the samples are biased.
 */
enum {
    KNOWN_TAKEN_PERCENT = 75
};
KNOWN void known_branch_loop(void);
KNOWN extern const char known_top[], known_likely[], known_dispatch[], known_back[], known_again[],
    known_often[], known_seldom[];

/*
 * Each round loads 8 bytes and stores 4, on lines that stay in L1. `known_skip` is taken in three
 * rounds of four; the fourth flushes a third line and loads it from memory.
 */
enum {
    KNOWN_STORE_OFFSET = 64,
    KNOWN_MISS_OFFSET = 4096,
};
KNOWN void known_memory_loop(void);
KNOWN extern const char known_load[], known_store[], known_skip[], known_miss[], known_repeat[],
    known_memory_end[], known_data[];
