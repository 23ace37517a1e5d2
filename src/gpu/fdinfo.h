/* What /proc/PID/fdinfo/FD says of a client of Xe or i915. */
#pragma once

#include "gpu/reading.h"

struct client_engine_use {
    bool present;
    bool in_cycles; /* Xe: `busy` is measured against `total_cycles`; i915: it is in ns */
    uint64_t busy, total_cycles;
    uint64_t capacity; /* engines in the class */
};

struct client_info {
    uint64_t id;
    char address[GPU_NAME_SIZE]; /* empty if not given */
    struct client_engine_use classes[GPU_CLASS_COUNT];
    bool has_memory, has_vram;
    uint64_t resident_bytes, vram_bytes;
};

/* Cuts the text up. False if it has no client id. Lines that it cannot read are left out. */
bool fdinfo_parse(char *text, struct client_info *client);
