/* The instructions of a binary, and their age. */
#pragma once

#include "symbols/binary.h"

struct machine_code {
    struct blob *bytes; /* for the caller to destroy; NULL if they cannot be had */
    uint16_t machine;
    bool unrelocated; /* the targets of calls have not been filled in */
};

/* The running kernel's come from /proc/kcore when it has no file. */
struct machine_code binary_read_code(struct binary *binary, uint64_t offset, size_t size);

/* The latest that it can have been built, in ns since 1970; 0 if nothing tells. */
uint64_t binary_built_at(struct binary *binary);
