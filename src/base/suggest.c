#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][SUGGESTION_MAX_LENGTH + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(name);
    if (typed_length > SUGGESTION_MAX_LENGTH || length > SUGGESTION_MAX_LENGTH)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, name, length);
    size_t tolerated = MIN(1 + typed_length / 5, 4);
    if (distance > tolerated || (suggestion->best[0] && distance >= suggestion->best_distance))
        return;
    memcpy(suggestion->best, name, length + 1);
    suggestion->best_distance = distance;
}

struct pmuscope_error *error_with_suggestion(struct pmuscope_error *error,
                                             const struct suggestion *suggestion)
{
    if (!suggestion->best[0])
        return error;
    return error_with_remedy(error, "did you mean '%s'?", suggestion->best);
}
