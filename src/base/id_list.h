/* Sets of CPU, process or thread numbers, written "0-3,8". A zeroed list is empty. */
#pragma once

#include "base/vector.h"

enum {
    ID_LIST_MAX_COUNT = 1 << 16
};

/* Ascending, without repeats. Free with VECTOR_FREE, or declare it AUTO_FREE. */
struct id_list {
    int *items;
    size_t count;
    size_t capacity;
};

MUST_CHECK struct pmuscope_error *id_list_add(struct id_list *list, int id);
/* Adds to what the list holds. */
MUST_CHECK struct pmuscope_error *id_list_parse(struct id_list *list, const char *text);
MUST_CHECK struct pmuscope_error *id_list_add_online_cpus(struct id_list *list);
bool id_list_contains(const struct id_list *list, int id);
