/* A section of call-frame information as rules. A function is reduced when it is first hit. */
#pragma once

#include "unwind/machine.h"

/* Zeroed, it has no rules. Once opened, any thread may search it. */
struct section_rules {
    const struct machine *machine;
    struct cfi_index index;
    struct function_rules *_Atomic *functions; /* by position in the index */
};

/* `header` is .eh_frame_hdr, or empty. */
MUST_CHECK struct pmuscope_error *section_rules_open(struct section_rules *rules,
                                                     const struct machine *machine,
                                                     const struct cfi_section *section,
                                                     const struct cfi_section *header);
void section_rules_free(struct section_rules *rules);

/* RULE_NONE where there is no information. */
struct rule section_rules_find(struct section_rules *rules, uint64_t address);

bool section_rules_find_function(const struct section_rules *rules, uint64_t address,
                                 struct cfi_function *function);

/* The whole row, computed afresh. */
struct found_row {
    struct cfi_function function;
    struct cfi_rows rows;
};

bool section_rules_find_row(const struct section_rules *rules, uint64_t address,
                            struct found_row *found);
