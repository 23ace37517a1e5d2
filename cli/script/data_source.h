/* PERF_SAMPLE_DATA_SRC in the words that `perf script` has for it. */
#pragma once

#include "script/put.h"

void put_data_source(struct byte_buffer *out, uint64_t value);
