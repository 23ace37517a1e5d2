#include "profile/stack_set.h"

struct pmuscope_error *call_tree_add(struct call_tree *tree, struct hash_entry *entry)
{
    if (!tree->nodes.count)
        TRY(VECTOR_RESIZE(&tree->nodes, 1));
    if (tree->nodes.count == UINT32_MAX)
        return error_new(E2BIG, "more than 2^32 distinct stacks");
    entry->number = tree->nodes.count;
    return VECTOR_PUSH(&tree->nodes,
                       (struct stack_node){(uint32_t)(entry->key >> 32), (uint32_t)entry->key});
}

struct pmuscope_error *call_tree_path(const struct call_tree *tree, uint32_t node,
                                      struct item_path *path)
{
    for (path->count = 0; node != ROOT_NODE; node = tree->nodes.items[node].parent)
        TRY(VECTOR_PUSH(path, tree->nodes.items[node].item));
    for (size_t low = 0, high = path->count; low + 1 < high; low++) {
        uint32_t item = path->items[--high];
        path->items[high] = path->items[low];
        path->items[low] = item;
    }
    return NULL;
}

void call_tree_free(struct call_tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    hash_map_free(&tree->child_by_parent_and_item);
}

struct pmuscope_error *stack_set_add(struct stack_set *set, uint32_t context, uint32_t node,
                                     struct weight weight)
{
    struct hash_entry *entry;
    TRY_ALLOC(entry =
                  hash_map_put(&set->entry_by_context_and_node, hash_key_of_pair(context, node)));
    if (!entry->number) {
        TRY(VECTOR_PUSH(&set->entries, (struct stack_entry){.context = context, .node = node}));
        entry->number = set->entries.count;
    }
    weight_add(&set->entries.items[entry->number - 1].weight, weight);
    return NULL;
}

struct pmuscope_error *stack_set_merge(struct stack_set *into, const struct stack_set *from,
                                       const struct renumbering *renumbering)
{
    AUTO_VECTOR(uint32_t) nodes = {0};
    TRY(VECTOR_RESIZE(&nodes, from->tree.nodes.count + 1));
    for (size_t i = 1; i < from->tree.nodes.count; i++) {
        struct stack_node node = from->tree.nodes.items[i];
        uint32_t at = renumbering->first ? renumbering->first[node.item] : node.item;
        uint32_t end = renumbering->first ? renumbering->first[node.item + 1] : at + 1;
        for (nodes.items[i] = nodes.items[node.parent]; at < end; at++)
            TRY(call_tree_descend(&into->tree, &nodes.items[i], renumbering->items[at]));
    }
    VECTOR_FOR_EACH(entry, &from->entries) {
        uint32_t context = renumbering->contexts[entry->context];
        if (context != DROPPED_CONTEXT)
            TRY(stack_set_add(into, context, nodes.items[entry->node], entry->weight));
    }
    return NULL;
}

void stack_set_seal(struct stack_set *set)
{
    hash_map_free(&set->tree.child_by_parent_and_item);
    hash_map_free(&set->entry_by_context_and_node);
}

void stack_set_free(struct stack_set *set)
{
    call_tree_free(&set->tree);
    VECTOR_FREE(&set->entries);
    hash_map_free(&set->entry_by_context_and_node);
}
