/* Fills in a recording from feature sections, and from the records that stand for them in a pipe.
 */
#pragma once

#include "perfdata/recording.h"

/* These keep what they can read. They fail with EBADMSG if that is not all, and skip the unknown.
 */
MUST_CHECK struct pmuscope_error *metadata_apply_feature(struct recording *recording,
                                                         uint64_t feature, struct cursor content);
MUST_CHECK struct pmuscope_error *metadata_apply_record(struct recording *recording,
                                                        const struct record *record);
