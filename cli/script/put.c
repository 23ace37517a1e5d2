#include "script/put.h"

#include "base/text.h"

void put_printable(struct byte_buffer *buffer, const char *text, size_t width)
{
    AUTO_FREE char *escaped = NULL;
    if (!text_is_printable(text) && !(text = escaped = text_printable(text))) {
        buffer->failed = true;
        return;
    }
    size_t length = strlen(text), padding = width - MIN(width, length);
    char *spaces = padding ? buffer_extend(buffer, padding) : NULL;
    if (spaces)
        memset(spaces, ' ', padding);
    buffer_add(buffer, text, length);
}
