/* "Did you mean": offer each known name, then read `best`. */
#pragma once

#include "base/error.h"

enum {
    SUGGESTION_MAX_LENGTH = 127
};

/* Start as {.typed = TEXT}. */
struct suggestion {
    const char *typed;
    char best[SUGGESTION_MAX_LENGTH + 1]; /* empty while nothing is close */
    size_t best_distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

/* Makes the suggestion, if there is one, the error's remedy. */
ERROR_RESULT struct pmuscope_error *error_with_suggestion(struct pmuscope_error *error,
                                                          const struct suggestion *suggestion);
