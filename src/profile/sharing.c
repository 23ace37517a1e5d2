#include "profile/sharing.h"

static const struct touch *end_of(const struct memory_block *block)
{
    return block->touches + block->touch_count;
}

static struct memory_block block_from(const struct touch *first, const struct touch *end,
                                      uint64_t size)
{
    struct memory_block block = {.address = first->address & ~(size - 1), .touches = first};

    for (const struct touch *touch = first;
         touch < end && touch->pid == first->pid && touch->address - block.address < size;
         touch++) {
        access_cost_add(&block.cost, touch->cost);
        block.touch_count++;
    }
    return block;
}

/* Several threads, one that writes, and a sign that the line moved between them. */
static bool is_contended(const struct memory_block *line)
{
    bool several_threads = false, written = false, moved = false;

    for (const struct touch *touch = line->touches; touch < end_of(line); touch++) {
        several_threads |= touch->tid != line->touches->tid;
        written |= touch->writes || touch->modified;
        moved |= touch->may_have_moved;
    }
    return several_threads && written && moved;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct memory_block *a = left, *b = right;
    return access_cost_rank(&a->cost, &b->cost) ?: COMPARE(a->touches, b->touches);
}

static void keep_costliest(struct memory_blocks *blocks, size_t limit)
{
    VECTOR_SORT(blocks, compare_blocks);
    blocks->count = MIN(blocks->count, limit);
}

struct pmuscope_error *memory_blocks_build(struct memory_blocks *blocks,
                                           const struct memory_profile *profile,
                                           enum block_choice choice, size_t limit)
{
    uint64_t size = choice == BLOCKS_PAGES ? MEMORY_PAGE_SIZE : CACHE_LINE_SIZE;
    const struct touch *touches = profile->touches.items;
    struct access_cost cheapest_kept = {0};
    size_t found = 0;

    for (size_t next = 0; next < profile->touches.count;) {
        struct memory_block block =
            block_from(touches + next, touches + profile->touches.count, size);
        next += block.touch_count;
        if (choice == BLOCKS_CONTENDED_LINES && !is_contended(&block))
            continue;
        found++;
        if (access_cost_rank(&block.cost, &cheapest_kept) >= 0)
            continue;
        TRY(VECTOR_PUSH(blocks, block));
        if (blocks->count / 2 > limit) {
            keep_costliest(blocks, limit);
            cheapest_kept = VECTOR_LAST(blocks)->cost;
        }
    }
    keep_costliest(blocks, limit);
    blocks->omitted = found - blocks->count;
    return NULL;
}

static int compare_uses(const void *left, const void *right)
{
    const struct block_use *a = left, *b = right;
    const struct touch *x = a->touch, *y = b->touch;
    int order = COMPARE(x->address, y->address) ?: COMPARE(x->tid, y->tid);

    order = order ?: COMPARE(x->writes, y->writes);
    order = order ?: COMPARE(x->width, y->width);
    order = order ?: function_compare(a->frame->function, b->frame->function);
    order = order ?: strcmp(a->frame->source ?: "", b->frame->source ?: "");
    return order ?: COMPARE(a->frame->line, b->frame->line);
}

static void merge_equal_uses(struct block_detail *detail)
{
    size_t kept = 0;

    VECTOR_SORT(&detail->uses, compare_uses);
    VECTOR_FOR_EACH(use, &detail->uses) {
        if (kept && !compare_uses(&detail->uses.items[kept - 1], use))
            access_cost_add(&detail->uses.items[kept - 1].cost, use->cost);
        else
            detail->uses.items[kept++] = *use;
    }
    detail->uses.count = kept;
}

struct pmuscope_error *block_detail_build(struct block_detail *detail,
                                          const struct memory_block *block,
                                          const struct names *names)
{
    CLEANUP(hash_map_free) struct hash_map threads = {0};

    for (const struct touch *touch = block->touches; touch < end_of(block); touch++) {
        struct block_use use = {touch, names_innermost(names, touch->site), touch->cost};
        TRY(VECTOR_PUSH(&detail->uses, use));
        TRY_ALLOC(hash_map_put(&threads, (uint64_t)touch->tid + 1));
        detail->writes += touch->writes ? touch->cost.samples : 0;
        detail->modified += touch->modified;
    }
    detail->threads = threads.count;
    merge_equal_uses(detail);
    VECTOR_FOR_EACH(use, &detail->uses)
        if (!detail->main_use || access_cost_rank(&use->cost, &detail->main_use->cost) < 0)
            detail->main_use = use;
    return NULL;
}

void block_detail_free(struct block_detail *detail)
{
    VECTOR_FREE(&detail->uses);
}

bool cache_line_is_truly_shared(const struct memory_block *line)
{
    uint64_t used = 0, shared = 0, written = 0;
    uint32_t users[CACHE_LINE_SIZE] = {0};

    for (const struct touch *touch = line->touches; touch < end_of(line); touch++) {
        uint64_t start = touch->address - line->address;
        uint64_t end = MIN(start + (touch->width ?: 1U), CACHE_LINE_SIZE);

        for (uint64_t byte = start; byte < end; byte++) {
            uint64_t bit = UINT64_C(1) << byte;
            shared |= users[byte] != touch->tid ? used & bit : 0;
            written |= touch->writes ? bit : 0;
            used |= bit;
            users[byte] = touch->tid;
        }
    }
    return shared & (written ?: UINT64_MAX);
}
