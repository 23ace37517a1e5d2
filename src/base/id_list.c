#include "base/id_list.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"

static size_t first_not_below(const struct id_list *list, int id)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool id_list_contains(const struct id_list *list, int id)
{
    size_t at = first_not_below(list, id);
    return at < list->count && list->items[at] == id;
}

struct pmuscope_error *id_list_add(struct id_list *list, int id)
{
    if (id_list_contains(list, id))
        return NULL;
    if (list->count == ID_LIST_MAX_COUNT)
        return error_new(EINVAL, "a list holds at most %d numbers", ID_LIST_MAX_COUNT);
    TRY(VECTOR_RESERVE(list, list->count + 1));
    size_t at = first_not_below(list, id);
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof(id));
    list->items[at] = id;
    return NULL;
}

static bool parse_id(char *text, uint64_t *id)
{
    return succeeded(text_parse_u64(text_trim(text), id)) && *id <= INT_MAX;
}

struct pmuscope_error *id_list_parse(struct id_list *list, const char *text)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    for (char *rest = copy, *piece; (piece = text_next_piece(&rest, ","));) {
        char *first_text = strsep(&piece, "-");
        uint64_t first, last;
        if (!parse_id(first_text, &first) || !parse_id(piece ? piece : first_text, &last) ||
            last < first)
            return error_new(EINVAL, "'%s' is not a list of numbers such as 0-3,8", text);
        for (uint64_t id = first; id <= last; id++)
            TRY(id_list_add(list, (int)id));
    }
    return NULL;
}

struct pmuscope_error *id_list_add_online_cpus(struct id_list *list)
{
    AUTO_FREE char *online = NULL;
    TRY(file_read(AT_FDCWD, "/sys/devices/system/cpu/online", MIB, &online, NULL));
    return id_list_parse(list, online);
}
