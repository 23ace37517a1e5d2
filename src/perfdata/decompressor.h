/* COMPRESSED and COMPRESSED2 records: one zstd stream, in which records may straddle the pieces. */
#pragma once

#include <zstd.h>

#include "perfdata/format.h"
#include "perfdata/window.h"

/*
 * No stretch of the stream may expand to more than the ratio times its size, plus the excess. The
 * best that real input does, stack copies of 64 KiB that never change, is about 3,000 to 1.
 */
#define DECOMPRESSED_MAX_RATIO 4096
#define DECOMPRESSED_MAX_EXCESS (64 * MIB)

/* It starts zeroed. */
struct decompressor {
    struct window output; /* filling it expands the piece that was fed last */
    ZSTD_DCtx *context;
    ZSTD_inBuffer input;
    uint64_t excess;
    bool is_broken; /* only a piece that starts a zstd frame can be read */
    uint64_t breaks, unreadable_bytes;
};

void decompressor_free(struct decompressor *decompressor);

/* The record must stay in place until `output` can be filled no more. */
MUST_CHECK struct pmuscope_error *decompressor_feed(struct decompressor *decompressor,
                                                    struct blocks *blocks,
                                                    const struct record *record);

/* Says that no piece will follow. */
void decompressor_finish(struct decompressor *decompressor);
