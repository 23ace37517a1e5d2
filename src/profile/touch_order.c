#include "profile/touch_order.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    KEY_BITS = 96,
};

struct sort_key {
    uint64_t address;
    uint32_t pid;
    uint32_t index;
};

static unsigned __int128 value_of(struct sort_key key)
{
    return (unsigned __int128)key.pid << 64 | key.address;
}

static size_t digit_of(unsigned __int128 value, unsigned shift)
{
    return (size_t)(value >> shift) % DIGIT_VALUES;
}

static void deal_by_digit(const struct sort_key *from, struct sort_key *to, size_t count,
                          unsigned shift)
{
    uint32_t starts[DIGIT_VALUES + 1] = {0};

    for (size_t i = 0; i < count; i++)
        starts[digit_of(value_of(from[i]), shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[digit_of(value_of(from[i]), shift)]++] = from[i];
}

/* Follows each cycle of the order, so that the touches need no second array. */
static void rearrange(struct touch *touches, struct sort_key *order, size_t count)
{
    for (uint32_t start = 0; start < count; start++) {
        struct touch first = touches[start];
        uint32_t at = start;

        while (order[at].index != start) {
            uint32_t from = order[at].index;
            touches[at] = touches[from];
            order[at].index = at;
            at = from;
        }
        touches[at] = first;
        order[at].index = at;
    }
}

struct pmuscope_error *touches_sort(struct touch *touches, size_t count)
{
    unsigned __int128 varying = 0;

    if (count > UINT32_MAX)
        return error_new(EFBIG, "more than %u distinct accesses", UINT32_MAX);
    AUTO_FREE struct sort_key *keys = calloc(count + 1, sizeof(*keys));
    AUTO_FREE struct sort_key *spare = calloc(count + 1, sizeof(*spare));
    TRY_ALLOC(keys && spare);
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = (struct sort_key){touches[i].address, touches[i].pid, i};
        varying |= value_of(keys[i]) ^ value_of(keys[0]);
    }
    for (unsigned shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
        if (!digit_of(varying, shift))
            continue;
        deal_by_digit(keys, spare, count, shift);
        struct sort_key *dealt = spare;
        spare = keys;
        keys = dealt;
    }
    rearrange(touches, keys, count);
    return NULL;
}
