#include "perfdata/build_id.h"

#include <stdio.h>

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint32_t)MIN(size, BUILD_ID_MAX_SIZE)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        sprintf(text + 2 * i, "%02x", id->bytes[i]);
    return text;
}
