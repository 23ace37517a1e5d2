/* The program that `./dev demo` profiles: it counts words, with a hash function that is too weak.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps each step a function of its own, so that the report is easy to follow. */
#define STEP __attribute__((noinline))

enum {
    WORDS = 1000000,
    VOCABULARY = 60000,
    WORD_SIZE = 12,
    BUCKETS = 4096
};

struct entry {
    struct entry *next;
    unsigned count;
    char word[WORD_SIZE];
};

struct dictionary {
    struct entry *buckets[BUCKETS];
    struct entry entries[VOCABULARY];
    size_t size;
};

static uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

STEP static void invent_word(uint32_t number, char *word)
{
    size_t length = 4 + number % (WORD_SIZE - 4);
    for (size_t i = 0; i < length; i++)
        word[i] = (char)('a' + next_random(&number) % 26);
    word[length] = '\0';
}

/* Sums of letters fall in a few hundred of the buckets, so their chains grow long. */
static size_t hash_word(const char *word)
{
    size_t sum = 0;
    while (*word)
        sum += (unsigned char)*word++;
    return sum % BUCKETS;
}

static inline int same_word(const char *a, const char *b)
{
    for (; *a == *b; a++, b++)
        if (!*a)
            return 1;
    return 0;
}

STEP static struct entry *find_entry(struct dictionary *dictionary, const char *word)
{
    struct entry **bucket = &dictionary->buckets[hash_word(word)];
    for (struct entry *entry = *bucket; entry; entry = entry->next)
        if (same_word(entry->word, word))
            return entry;
    struct entry *added = &dictionary->entries[dictionary->size++];
    snprintf(added->word, sizeof(added->word), "%s", word);
    added->next = *bucket;
    return *bucket = added;
}

STEP static void count_words(struct dictionary *dictionary)
{
    uint32_t state = 1;
    for (int i = 0; i < WORDS; i++) {
        char word[WORD_SIZE];
        invent_word(next_random(&state) % VOCABULARY, word);
        find_entry(dictionary, word)->count++;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->word, b->word);
}

STEP static void print_ranking(struct dictionary *dictionary)
{
    qsort(dictionary->entries, dictionary->size, sizeof(struct entry), compare_entries);
    printf("%zu different words; the most common is '%s'\n", dictionary->size,
           dictionary->entries[0].word);
}

int main(void)
{
    struct dictionary *dictionary = calloc(1, sizeof(*dictionary));
    if (!dictionary)
        return 1;
    count_words(dictionary);
    print_ranking(dictionary);
    free(dictionary);
    return 0;
}
