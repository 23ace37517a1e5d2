/* COMPRESSED and COMPRESSED2 records: one zstd stream, in which records may straddle the pieces. */
#pragma once

#include <zstd.h>

#include "perfdata/format.h"
#include "perfdata/window.h"

/* What one record of at most 64 KiB may expand to. */
#define DECOMPRESSED_MAX_SIZE (256 * MIB)

struct decompressor {
    ZSTD_DCtx *context;
    struct window output;
    ZSTD_inBuffer input;
    size_t produced; /* from `input` */
    bool active;     /* there may be records to take */
    uint64_t unreadable_pieces;
};

void decompressor_free(struct decompressor *decompressor);

/* The record must stay in place while the decompressor is active. */
MUST_CHECK struct pmuscope_error *decompressor_feed(struct decompressor *decompressor,
                                                    struct blocks *blocks,
                                                    const struct record *record);

/* Gives NULL, and turns inactive, when it needs the next piece. */
MUST_CHECK struct pmuscope_error *decompressor_next(struct decompressor *decompressor,
                                                    const struct record **record);
