/* What functions and measures are called where there is no column to explain them. */
#pragma once

#include "profile/names.h"

/* Its name, or FILE+ADDRESS. For the caller to free; NULL when out of memory. */
MUST_CHECK char *function_full_name(const struct function *function);

/* Whether its periods are nanoseconds. */
bool measure_is_time(const struct measure *measure);
