/* Hints for large allocations, whose page faults can cost as much as the work done in them. */
#pragma once

#include "base/macros.h"

void pages_prefer_huge(void *bytes, size_t size);

/* calloc, for an array that is about to be written all over. */
MUST_CHECK void *pages_allocate_dense(size_t count, size_t item_size);
