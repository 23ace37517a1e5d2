#pragma once

#include "profile/memory.h"

/* By process, then address. It is a radix sort: with qsort this was a third of a large report. */
MUST_CHECK struct pmuscope_error *touches_sort(struct touch *touches, size_t count);
