#pragma once

#include "symbols/symbol.h"

enum {
    SOURCE_FRAMES_MAX = 64 /* enough for real programs */
};

struct source_frame {
    /* Only its names count. NULL if unknown. Compare by name: each unit has its own copy. */
    const struct symbol *function;
    const char *file; /* NULL if unknown */
    uint32_t line;    /* 0 if unknown */
    uint32_t column;
    uint32_t discriminator;
    uint32_t function_line; /* where the function is declared */
};
