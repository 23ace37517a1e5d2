/*
 * A stopped thread's memory as it will be after the stores that were interpreted so far. It is
 * fetched a line at a time, and the process itself is never written.
 */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

enum {
    MEMORY_LINE_SIZE = 1024,
    MEMORY_MAX_LINES = 128,
    MEMORY_SLOTS = 2 * MEMORY_MAX_LINES,
    MEMORY_MAX_FORGOTTEN = 8,
};

struct memory_line {
    uint64_t address;
    bool has_unknown; /* until then `unknown` holds nothing */
    uint8_t bytes[MEMORY_LINE_SIZE], unknown[MEMORY_LINE_SIZE];
};

struct memory {
    pid_t tid;
    size_t line_count, forgotten_count;
    uint8_t slots[MEMORY_SLOTS]; /* 1 + an index of `lines` */
    struct {
        uint64_t start, size;
    } forgotten[MEMORY_MAX_FORGOTTEN];
    struct memory_line lines[MEMORY_MAX_LINES];
};

enum memory_state {
    MEMORY_KNOWN,
    MEMORY_UNKNOWN,
    MEMORY_UNREADABLE, /* the access will fault, or too many lines have been touched */
};

/* Copies from another process, and returns how much there was. */
size_t remote_read(pid_t tid, uint64_t address, void *into, size_t size);

void memory_reset(struct memory *memory, pid_t tid);

enum memory_state memory_read(struct memory *memory, uint64_t address, void *into, size_t size);
/* NULL stands for unknown bytes. False where a read would give MEMORY_UNREADABLE. */
bool memory_write(struct memory *memory, uint64_t address, const void *bytes, size_t size);
/* Makes a large range unknown without fetching it. False if there have been too many. */
bool memory_forget(struct memory *memory, uint64_t address, uint64_t size);
