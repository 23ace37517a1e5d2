#include "symbols/blob.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <lzma.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <zstd.h>

#include "base/file.h"
#include "base/pages.h"

#define XZ_MEMORY_LIMIT (256 * MIB)
#define XZ_MAX_RATIO 256
#define SPARE_DESCRIPTORS 256

struct file_stamp file_stamp_of(const struct stat *status)
{
    return (struct file_stamp){.inode = status->st_ino,
                               .size = (uint64_t)status->st_size,
                               .modified_ns = (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND +
                                              (uint64_t)status->st_mtim.tv_nsec};
}

struct pmuscope_error *blob_allocate(size_t size, struct blob **blob)
{
    if (size > BLOB_MAX_EXPANDED_SIZE)
        return error_new(EFBIG, "it needs more than the limit of %zu MiB in memory",
                         BLOB_MAX_EXPANDED_SIZE / MIB);
    CLEANUP(blob_cleanup) struct blob *made = calloc(1, sizeof(*made));
    TRY_ALLOC(made);
    TRY_ALLOC(made->bytes = calloc(1, size + 1));
    made->size = size;
    made->fd = -1;
    pages_prefer_huge(made->bytes, size);
    *blob = TAKE(made);
    return NULL;
}

struct pmuscope_error *blob_copy(const void *bytes, size_t size, struct blob **blob)
{
    TRY(blob_allocate(size, blob));
    if (size)
        memcpy((*blob)->bytes, bytes, size);
    return NULL;
}

static struct pmuscope_error *read_whole(int fd, const char *path, struct blob *blob)
{
    for (size_t done = 0; done < blob->size;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, blob->bytes + done, blob->size - done, (off_t)done));
        if (got < 0)
            return error_from_errno("cannot read %s", path);
        if (got == 0)
            blob->size = done;
        done += (size_t)got;
    }
    return NULL;
}

static struct pmuscope_error *map_whole(int fd, const char *path, size_t size, struct blob **blob)
{
    TRY_ALLOC(*blob = calloc(1, sizeof(**blob)));
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_from_errno("cannot map %s", path);
    **blob = (struct blob){.bytes = bytes, .size = size, .mapped = true, .fd = -1};
    /* Descriptors are few, and a small file cannot make much resident. */
    if (size >= MIB && fd < SPARE_DESCRIPTORS)
        (*blob)->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return NULL;
}

struct pmuscope_error *blob_from_fd(int fd, const char *path, size_t copy_limit, struct blob **blob)
{
    struct stat status;
    struct statfs system;
    if (fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0)
        return error_from_errno("cannot examine %s", path);
    /* These look regular, but some of them are a device's memory. */
    if (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC)
        return error_new(EINVAL, "%s is not a regular file", path);

    CLEANUP(blob_cleanup) struct blob *made = NULL;
    size_t size = (size_t)status.st_size;
    if (size > copy_limit) {
        TRY(map_whole(fd, path, size, &made));
    } else {
        TRY(blob_allocate(size, &made));
        TRY(read_whole(fd, path, made));
    }
    made->stamp = file_stamp_of(&status);
    long generation = 0;
    if (ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
        made->generation = (uint32_t)generation;
    *blob = TAKE(made);
    return NULL;
}

struct pmuscope_error *blob_open(const char *path, size_t copy_limit, struct blob **blob)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_open_regular(AT_FDCWD, path, &fd));
    return blob_from_fd(fd, path, copy_limit, blob);
}

struct pmuscope_error *blob_from_xz(struct cursor packed, struct blob **blob)
{
    for (size_t ratio = 8; ratio <= XZ_MAX_RATIO; ratio *= 2) {
        CLEANUP(blob_cleanup) struct blob *made = NULL;
        TRY(blob_allocate(packed.left * ratio, &made));
        uint64_t memory_limit = XZ_MEMORY_LIMIT;
        size_t taken = 0, given = 0;
        lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.at, &taken,
                                                    packed.left, made->bytes, &given, made->size);
        if (result == LZMA_OK) {
            made->size = given;
            *blob = TAKE(made);
            return NULL;
        }
        if (result != LZMA_BUF_ERROR)
            return error_new(EBADMSG, "its xz data is damaged");
    }
    return error_new(EFBIG, "its xz data expands more than %d times", XZ_MAX_RATIO);
}

struct pmuscope_error *blob_from_zstd(struct cursor packed, struct blob **blob)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, packed.left);
    if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
        return error_new(EBADMSG, "its zstd data is damaged");
    CLEANUP(blob_cleanup) struct blob *made = NULL;
    TRY(blob_allocate(size, &made));
    if (ZSTD_decompress(made->bytes, made->size, packed.at, packed.left) != made->size)
        return error_new(EBADMSG, "its zstd data is damaged");
    *blob = TAKE(made);
    return NULL;
}

size_t blob_read(const struct blob *blob, size_t offset, void *into, size_t size)
{
    size = offset < blob->size ? MIN(size, blob->size - offset) : 0;
    if (blob->fd >= 0) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(blob->fd, into, size, (off_t)offset));
        return got > 0 ? (size_t)got : 0;
    }
    if (size)
        memcpy(into, blob->bytes + offset, size);
    return size;
}

void blob_release(const struct blob *blob)
{
    if (blob->mapped)
        madvise(blob->bytes, blob->size, MADV_DONTNEED);
}

void blob_destroy(struct blob *blob)
{
    if (!blob)
        return;
    if (blob->mapped) {
        munmap(blob->bytes, blob->size);
        close_indirect(&blob->fd);
    } else {
        free(blob->bytes);
    }
    free(blob);
}
