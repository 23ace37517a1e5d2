#pragma once

#include "stat/stat.h"

/* Gives each row the ratio that usually goes with its event, if the other side was counted too. */
MUST_CHECK struct pmuscope_error *metrics_derive(struct stat_table *table);
