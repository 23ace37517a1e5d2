#include "gpu/folder.h"

#include <fcntl.h>

#include "base/text.h"

enum {
    MAX_DIGITS = 9
};

DIR *folder_open(int parent, const char *path)
{
    AUTO_CLOSE int fd = openat(parent, path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        take_fd(&fd);
    return folder;
}

void folder_close(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

const char *folder_next(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

const char *folder_next_numbered(DIR *folder, const char *prefix, int *number)
{
    for (const char *name; (name = folder_next(folder));) {
        if (!text_starts_with(name, prefix))
            continue;
        const char *digits = name + strlen(prefix);
        size_t length = strspn(digits, "0123456789");
        if (length && length <= MAX_DIGITS && !digits[length]) {
            *number = (int)strtol(digits, NULL, 10);
            return name;
        }
    }
    return NULL;
}

bool folder_link_name(int parent, const char *link, char *name, size_t capacity)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(parent, link, target, sizeof(target) - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    return (size_t)snprintf(name, capacity, "%s", text_base_name(target)) < capacity;
}
