/*
 * The entries of .eh_frame and .debug_frame, read in place. libdw can do this too, but allocates
 * and replays a function's program for every address, and serves only one thread.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct cfi_section {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
    bool is_debug_frame;
};

/* An FDE together with its CIE. Addresses are link addresses. */
struct cfi_function {
    const struct cfi_section *section;
    uint64_t start, end;
    uint64_t code_factor, data_factor;
    uint64_t return_register;
    uint8_t address_encoding;
    bool is_signal_frame;
    struct cursor common_program, program;
};

/* False unless a well-formed FDE starts at the offset. */
bool cfi_function_parse(const struct cfi_section *section, uint64_t offset,
                        struct cfi_function *function);

/* Reads a DW_EH_PE_* pointer from a cursor within the section. An unknown kind is an overrun. */
uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding);

struct cfi_index_entry {
    uint64_t start, offset;
};

/* A section's functions by address: the linker's table where there is one, else our own. */
struct cfi_index {
    struct cfi_section section;
    size_t count;
    const uint8_t *linker_table;
    uint64_t linker_table_base;
    VECTOR(struct cfi_index_entry) entries;
};

/* Adopts the table in .eh_frame_hdr, if it has a usable one, for `index->section`. */
bool cfi_index_adopt(struct cfi_index *index, const struct cfi_section *header);
/* The address of .eh_frame that .eh_frame_hdr gives, or 0. */
uint64_t cfi_header_frame_address(const struct cfi_section *header);
/* Walks `index->section`. */
MUST_CHECK struct pmuscope_error *cfi_index_build(struct cfi_index *index);
void cfi_index_free(struct cfi_index *index);

/* The position of the last function that starts at or below the address, or `count`. */
size_t cfi_index_search(const struct cfi_index *index, uint64_t address);
bool cfi_index_function(const struct cfi_index *index, size_t position,
                        struct cfi_function *function);
