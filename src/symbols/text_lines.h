/* Reading the lines of symbol lists. A line is a cursor, so the text needs no NUL. */
#pragma once

#include "base/cursor.h"

static inline bool is_blank(uint8_t character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static inline void line_skip_blanks(struct cursor *line)
{
    while (line->left && is_blank(*line->at))
        cursor_take(line, 1);
}

/* The next line that is not blank, without the blanks around it or a byte-order mark. */
static inline bool text_next_line(struct cursor *text, struct cursor *line)
{
    static const uint8_t byte_order_mark[] = {0xef, 0xbb, 0xbf};
    while (text->left) {
        const uint8_t *end = memchr(text->at, '\n', text->left);
        *line = cursor_split(text, end ? (size_t)(end - text->at) : text->left);
        cursor_take(text, end ? 1 : 0);
        if (line->left >= sizeof(byte_order_mark) &&
            memcmp(line->at, byte_order_mark, sizeof(byte_order_mark)) == 0)
            cursor_take(line, sizeof(byte_order_mark));
        line_skip_blanks(line);
        while (line->left && is_blank(line->at[line->left - 1]))
            line->left--;
        if (line->left)
            return true;
    }
    return false;
}

static inline int hex_digit_value(uint8_t character)
{
    uint8_t digit = character - '0', letter = (character | ('a' - 'A')) - 'a';
    if (digit < 10)
        return digit;
    return letter < 6 ? letter + 10 : -1;
}

/* Takes a hexadecimal number, with or without 0x, and the blanks that must follow it. */
static inline bool line_take_hex(struct cursor *line, uint64_t *number)
{
    if (line->left > 2 && line->at[0] == '0' && (line->at[1] == 'x' || line->at[1] == 'X'))
        cursor_take(line, 2);
    uint64_t value = 0;
    size_t length = 0;
    for (int digit; length < line->left && (digit = hex_digit_value(line->at[length])) >= 0;) {
        value = value << 4 | (uint64_t)digit;
        length++;
    }
    if (!length || length > 16 || length == line->left || !is_blank(line->at[length]))
        return false;
    *number = value;
    cursor_take(line, length);
    line_skip_blanks(line);
    return true;
}
