/* Runs a function's call-frame program, which yields a row of rules for each range of its code. */
#pragma once

#include "unwind/cfi_section.h"

enum {
    /* The general registers of both processors by DWARF number. Rules for others are dropped. */
    CFI_REGISTER_COUNT = 33,
    CFI_MAX_REMEMBERED = 8,
};

enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* saved at CFA + offset */
    CFI_IS_OFFSET,
    CFI_IS_REGISTER, /* base + offset */
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    uint8_t how;
    uint8_t base; /* CFI_REGISTER_COUNT for one that is not tracked */
    uint32_t expression_size;
    const uint8_t *expression;
    uint64_t offset;
};

struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[CFI_REGISTER_COUNT];
};

struct cfi_rows {
    uint64_t start, end; /* of `row` */
    struct cfi_row row;

    const struct cfi_function *function;
    struct cursor program;
    struct cfi_row initial, remembered[CFI_MAX_REMEMBERED];
    size_t remembered_count;
};

void cfi_rows_begin(struct cfi_rows *rows, const struct cfi_function *function);

/* False after the last row, or at the first that is malformed. */
bool cfi_rows_next(struct cfi_rows *rows);

/* How a function that realigns its stack describes its frame pointer. */
bool is_saved_where_it_points(const struct cfi_row *row, unsigned number);
