#include "softpmu/memory.h"

#include <string.h>
#include <sys/uio.h>

#include "base/hash_map.h"

size_t remote_read(pid_t tid, uint64_t address, void *into, size_t size)
{
    struct iovec local = {into, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

void memory_reset(struct memory *memory, pid_t tid)
{
    memory->tid = tid;
    memory->line_count = memory->forgotten_count = 0;
    memset(memory->slots, 0, sizeof(memory->slots));
}

static void mark_unknown(struct memory_line *line, uint64_t start, uint64_t size)
{
    uint64_t from = MAX(start, line->address);
    uint64_t to = MIN(start + size, line->address + MEMORY_LINE_SIZE);
    if (from >= to)
        return;
    if (!line->has_unknown)
        memset(line->unknown, 0, sizeof(line->unknown));
    line->has_unknown = true;
    memset(line->unknown + (from - line->address), 1, to - from);
}

static struct memory_line *fetch_line(struct memory *memory, uint64_t address, uint8_t *slot)
{
    if (memory->line_count == MEMORY_MAX_LINES)
        return NULL;
    struct memory_line *line = &memory->lines[memory->line_count];
    if (remote_read(memory->tid, address, line->bytes, MEMORY_LINE_SIZE) != MEMORY_LINE_SIZE)
        return NULL;
    line->address = address;
    line->has_unknown = false;
    for (size_t i = 0; i < memory->forgotten_count; i++)
        mark_unknown(line, memory->forgotten[i].start, memory->forgotten[i].size);
    *slot = (uint8_t)++memory->line_count;
    return line;
}

static inline struct memory_line *find_line(struct memory *memory, uint64_t address)
{
    address -= address % MEMORY_LINE_SIZE;
    size_t at = hash_u64(address) % MEMORY_SLOTS;
    for (; memory->slots[at]; at = (at + 1) % MEMORY_SLOTS)
        if (memory->lines[memory->slots[at] - 1].address == address)
            return &memory->lines[memory->slots[at] - 1];
    return fetch_line(memory, address, &memory->slots[at]);
}

enum memory_state memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
    enum memory_state state = MEMORY_KNOWN;
    for (size_t done = 0, part; done < size; done += part) {
        const struct memory_line *line = find_line(memory, address + done);
        if (!line)
            return MEMORY_UNREADABLE;
        size_t at = (address + done) % MEMORY_LINE_SIZE;
        part = MIN(size - done, MEMORY_LINE_SIZE - at);
        memmove((uint8_t *)into + done, line->bytes + at, part);
        if (line->has_unknown && memchr(line->unknown + at, 1, part))
            state = MEMORY_UNKNOWN;
    }
    return state;
}

bool memory_write(struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct memory_line *line = find_line(memory, address + done);
        if (!line)
            return false;
        size_t at = (address + done) % MEMORY_LINE_SIZE;
        part = MIN(size - done, MEMORY_LINE_SIZE - at);
        if (!bytes) {
            mark_unknown(line, address + done, part);
            continue;
        }
        memmove(line->bytes + at, (const uint8_t *)bytes + done, part);
        if (line->has_unknown)
            memset(line->unknown + at, 0, part);
    }
    return true;
}

bool memory_forget(struct memory *memory, uint64_t address, uint64_t size)
{
    if (memory->forgotten_count == MEMORY_MAX_FORGOTTEN || address + size < address)
        return false;
    memory->forgotten[memory->forgotten_count].start = address;
    memory->forgotten[memory->forgotten_count++].size = size;
    for (size_t i = 0; i < memory->line_count; i++)
        mark_unknown(&memory->lines[i], address, size);
    return true;
}
