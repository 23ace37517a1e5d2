/* Walking the folders of /sys and /proc. */
#pragma once

#include <dirent.h>

#include "base/macros.h"

#define AUTO_FOLDER CLEANUP(folder_close)

/* NULL and errno on failure. */
DIR *folder_open(int parent, const char *path);
void folder_close(DIR **folder);

/* The next name that does not start with a dot, or NULL. `folder` may be NULL. */
const char *folder_next(DIR *folder);

/* The next name that is the prefix and then only a number, such as "gt1", or NULL. */
const char *folder_next_numbered(DIR *folder, const char *prefix, int *number);

/* The last part of where a link points. */
bool folder_link_name(int parent, const char *link, char *name, size_t capacity);
