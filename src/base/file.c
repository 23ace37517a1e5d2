#include "base/file.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/vector.h"

struct pmuscope_error *file_open_regular(int directory, const char *path, int *fd)
{
    struct stat status;
    if (fstatat(directory, path, &status, 0) < 0)
        return error_from_errno("cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new(EINVAL, "%s is not a regular file", path);
    /* O_NONBLOCK covers a FIFO put in its place since the check. */
    int opened = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0)
        return error_from_errno("cannot open %s", path);
    *fd = opened;
    return NULL;
}

struct pmuscope_error *file_read(int directory, const char *path, size_t limit, char **bytes,
                                 size_t *size)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_open_regular(directory, path, &fd));
    AUTO_VECTOR(char) content = {0};
    for (ssize_t got = 1; got; content.count += (size_t)got) {
        if (content.count > limit)
            return error_new(EFBIG, "%s is larger than the limit of %zu bytes", path, limit);
        TRY(VECTOR_RESERVE(&content, content.count + 4 * KIB));
        got = TEMP_FAILURE_RETRY(
            read(fd, content.items + content.count, content.capacity - content.count));
        if (got < 0)
            return error_from_errno("cannot read %s", path);
    }
    content.items[content.count] = '\0';
    if (size)
        *size = content.count;
    *bytes = TAKE(content.items);
    return NULL;
}

bool file_read_value(int directory, const char *path, char *text, size_t capacity)
{
    AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, capacity - 1));
    if (length < 0)
        return false;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return true;
}

bool file_read_number(int directory, const char *path, int64_t *number)
{
    char text[32], *end;
    if (!file_read_value(directory, path, text, sizeof(text)))
        return false;
    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (errno || end == text || *end) {
        errno = EBADMSG;
        return false;
    }
    *number = parsed;
    return true;
}

struct pmuscope_error *file_write_all(int fd, const void *bytes, size_t size, const char *name)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return error_from_errno("cannot write %s", name);
        done += (size_t)written;
    }
    return NULL;
}
