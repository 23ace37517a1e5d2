/* Folders of sysfs and tracefs. */
#pragma once

#include <limits.h>

#include "base/error.h"

typedef struct pmuscope_error *entry_visitor(void *context, const char *name);

/* Visits the names that do not start with a dot, in order. A missing folder has none. */
MUST_CHECK struct pmuscope_error *directory_for_each(int parent, const char *path,
                                                     entry_visitor *visit, void *context);

/* Finds how the folder spells a name that may be in another letter case. */
bool directory_find(const char *path, const char *name, char spelling[NAME_MAX + 1]);
