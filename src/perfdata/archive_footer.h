/* An archive is a recording, then the files that name its addresses, their index, and this. */
#pragma once

#include "base/cursor.h"

#define ARCHIVE_MAGIC "PMUSARCH"

enum {
    ARCHIVE_VERSION = 1
};

/* Every version keeps these fields where they are, counted from the end. */
struct archive_footer {
    uint64_t written_at; /* the recording's modification time, in ns since 1970 */
    /* Of a directory, the file "data" is the recording. Each other follows it, after a u64 size. */
    uint64_t parts_size;
    uint64_t recording_size;
    uint64_t index_offset;
    uint64_t version;
    char magic[8];
};

/* False if the file is not an archive. */
static inline bool archive_footer_parse(struct cursor file, struct archive_footer *footer)
{
    if (file.left < sizeof(*footer))
        return false;
    size_t at = file.left - sizeof(*footer);
    memcpy(footer, file.at + at, sizeof(*footer));
    return memcmp(footer->magic, ARCHIVE_MAGIC, sizeof(footer->magic)) == 0 &&
           footer->recording_size <= footer->index_offset && footer->index_offset <= at &&
           footer->parts_size <= footer->index_offset - footer->recording_size;
}

/* How much of a file, archive or not, is the recording. */
static inline size_t archive_recording_size(struct cursor file)
{
    struct archive_footer footer;
    return archive_footer_parse(file, &footer) ? footer.recording_size : file.left;
}

/* Empty unless the file is the archive of a directory. */
static inline struct cursor archive_parts(struct cursor file)
{
    struct archive_footer footer;
    if (!archive_footer_parse(file, &footer))
        return (struct cursor){0};
    return cursor_over(file.at + footer.recording_size, footer.parts_size);
}
