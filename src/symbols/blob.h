/* The bytes of a file, wherever they came from. */
#pragma once

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/error.h"

#define BLOB_MAX_EXPANDED_SIZE (4096 * MIB)

/* What tells two versions of a file apart when they have no build id. */
struct file_stamp {
    uint64_t inode, size, modified_ns;
};

struct blob {
    uint8_t *bytes;
    size_t size;
    bool mapped;
    int fd;                  /* of a large mapped file, for blob_read; else -1 */
    struct file_stamp stamp; /* zero unless it is a file's */
    uint32_t generation;     /* of the inode; 0 if the file system does not tell */
};

struct file_stamp file_stamp_of(const struct stat *status);

static inline bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b)
{
    return a->inode == b->inode && a->size == b->size && a->modified_ns == b->modified_ns;
}

/* A file up to `copy_limit` is copied, so that it may be overwritten meanwhile; others are mapped.
 */
MUST_CHECK struct pmuscope_error *blob_open(const char *path, size_t copy_limit,
                                            struct blob **blob);
MUST_CHECK struct pmuscope_error *blob_from_fd(int fd, const char *path, size_t copy_limit,
                                               struct blob **blob);
MUST_CHECK struct pmuscope_error *blob_allocate(size_t size, struct blob **blob);
MUST_CHECK struct pmuscope_error *blob_copy(const void *bytes, size_t size, struct blob **blob);
MUST_CHECK struct pmuscope_error *blob_from_xz(struct cursor packed, struct blob **blob);
MUST_CHECK struct pmuscope_error *blob_from_zstd(struct cursor packed, struct blob **blob);
void blob_destroy(struct blob *blob);
DEFINE_CLEANUP(blob)

/* Copies without making the file's pages resident. Returns how much there was. */
size_t blob_read(const struct blob *blob, size_t offset, void *into, size_t size);
/* Lets go of a mapped file's resident pages. They come back when they are touched. */
void blob_release(const struct blob *blob);

static inline struct cursor cursor_over_text(const char *text)
{
    return cursor_over(text, strlen(text));
}

static inline struct cursor blob_cursor(const struct blob *blob)
{
    return cursor_over(blob->bytes, blob->size);
}
