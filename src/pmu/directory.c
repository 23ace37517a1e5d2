#include "pmu/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <strings.h>

#include "base/text.h"

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct pmuscope_error *directory_for_each(int parent, const char *path, entry_visitor *visit,
                                          void *context)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandirat(parent, path, &entries, is_visible, versionsort);
    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR ? NULL
                                                   : error_from_errno("cannot list %s", path);
    struct pmuscope_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

bool directory_find(const char *path, const char *name, char spelling[NAME_MAX + 1])
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!is_visible(entry) || strcasecmp(entry->d_name, name) != 0)
            continue;
        memcpy(spelling, entry->d_name, strlen(name) + 1);
        found = true;
        if (text_equal(spelling, name))
            break;
    }
    closedir(directory);
    return found;
}
