#include "branch/options.h"

#include <strings.h>

#include "base/suggest.h"
#include "base/text.h"
#include "perfdata/format.h"

static const struct {
    const char *word;
    uint64_t bit;
} filter_words[] = {
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
    {"counter", BRANCH_SAMPLE_COUNTERS},
};

static struct pmuscope_error *add_word(const char *word, uint64_t *filter)
{
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < COUNT_OF(filter_words); i++) {
        if (strcasecmp(word, filter_words[i].word) == 0) {
            *filter |= filter_words[i].bit;
            return NULL;
        }
        suggestion_offer(&suggestion, filter_words[i].word);
    }
    struct pmuscope_error *error = error_new(EINVAL, "unknown branch filter '%s'", word);
    if (*suggestion.best)
        return error_with_suggestion(error, &suggestion);
    return error_with_remedy(
        error, "combine any, any_call, any_ret, call, cond, ind_call or ind_jmp with u or k");
}

struct pmuscope_error *branch_filter_parse(const char *text, uint64_t *filter)
{
    AUTO_FREE char *copy = strdup(text);
    uint64_t bits = 0;

    TRY_ALLOC(copy);
    for (char *rest = copy, *word; (word = text_next_piece(&rest, ","));)
        TRY(add_word(word, &bits));
    if (!bits)
        return error_new(EINVAL, "the branch filter is empty");
    *filter = bits & BRANCH_FILTER_KINDS ? bits : bits | PERF_SAMPLE_BRANCH_ANY;
    return NULL;
}

const char *branch_filter_word(uint64_t filter)
{
    for (size_t i = 0; i < COUNT_OF(filter_words); i++)
        if (filter & filter_words[i].bit)
            return filter_words[i].word;
    return "unknown";
}
