/* Stand-ins for /sys and /proc, written below the test's own folder. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "support/unit.h"

/* Writes the text and a newline, making the folders on the way. */
static inline void tree_write(const char *folder, const char *file, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, file);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fprintf(out, "%s\n", text);
    fclose(out);
}

/* `files` holds "FILE=TEXT" strings and ends in NULL. */
static inline void tree_write_all(const char *folder, const char *const *files)
{
    for (; *files; files++) {
        char name[NAME_MAX];
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(*files, "="), *files);
        tree_write(folder, name, *files + strlen(name) + 1);
    }
}

#define TREE(folder, ...) tree_write_all(folder, (const char *const[]){__VA_ARGS__, NULL})
#define TREE_PMU(sysfs, name, ...) TREE(sysfs "/bus/event_source/devices/" name, __VA_ARGS__)
