#include "export/html_source.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MOST_FUNCTIONS = 300,
    CONTEXT_LINES = 4,
    MOST_LINE_BYTES = 300,
    /* The outer functions of a deep program must not crowd out those that do the work. */
    SELF_EMPHASIS = 10,
};

#define MOST_SOURCE_BYTES (64 * MIB)

struct function_heat {
    uint32_t function;
    double samples;
};

static int compare_heat(const void *left, const void *right)
{
    const struct function_heat *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?: COMPARE(a->function, b->function);
}

static struct pmuscope_error *choose_functions(const struct html_document *document, bool *is_hot,
                                               size_t count)
{
    const struct call_tree *tree = &document->stacks.tree;
    AUTO_VECTOR(struct function_heat) heats = {0};
    AUTO_VECTOR(double) self = {0};
    AUTO_VECTOR(double) below = {0};
    TRY(VECTOR_RESIZE(&heats, count));
    TRY(VECTOR_RESIZE(&self, tree->nodes.count));
    TRY(VECTOR_RESIZE(&below, tree->nodes.count));
    VECTOR_FOR_EACH(entry, &document->entries)
        self.items[entry->node] += (double)entry->weight.samples;
    for (size_t node = tree->nodes.count; node-- > 1;) {
        const struct html_frame *frame = &document->frames.items[tree->nodes.items[node].item];
        below.items[tree->nodes.items[node].parent] += self.items[node] + below.items[node];
        heats.items[frame->function].function = frame->function;
        if (frame->line)
            heats.items[frame->function].samples +=
                SELF_EMPHASIS * self.items[node] + below.items[node];
    }
    VECTOR_SORT(&heats, compare_heat);
    for (size_t i = 0; i < MIN(count, MOST_FUNCTIONS) && heats.items[i].samples > 0; i++)
        is_hot[heats.items[i].function] = true;
    return NULL;
}

static struct pmuscope_error *put_line(json_t *lines, uint64_t number, const char *text,
                                       size_t length)
{
    char key[sizeof("18446744073709551615")];
    length -= length && text[length - 1] == '\r';
    AUTO_FREE char *shortened = text_format("%.*s%s", (int)MIN(length, MOST_LINE_BYTES), text,
                                            length > MOST_LINE_BYTES ? "…" : "");
    snprintf(key, sizeof(key), "%llu", (unsigned long long)number);
    return json_put(lines, key, json_text(shortened));
}

/* The frames are in the order of their lines. */
static struct pmuscope_error *put_lines(json_t *lines, const char *text, size_t size,
                                        const struct html_frame *frame,
                                        const struct html_frame *end)
{
    uint64_t number = 1;
    for (size_t at = 0; at < size; number++) {
        const char *newline = memchr(text + at, '\n', size - at);
        size_t length = newline ? (size_t)(newline - text) - at : size - at;
        while (frame < end && (uint64_t)frame->line + CONTEXT_LINES < number)
            frame++;
        if (frame == end)
            break;
        if (number + CONTEXT_LINES >= frame->line)
            TRY(put_line(lines, number, text + at, length));
        at += length + 1;
    }
    return NULL;
}

static bool is_newer_than(const char *path, struct binary *binary)
{
    const struct elf_file *elf = binary ? binary_elf(binary) : NULL;
    struct stat source, built;
    return elf && stat(path, &source) == 0 && stat(elf->path, &built) == 0 &&
           source.st_mtime > built.st_mtime;
}

static struct pmuscope_error *read_source(json_t *source, const char *path, struct binary *binary,
                                          const struct html_frame *first,
                                          const struct html_frame *end)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    struct pmuscope_error *error = file_read(AT_FDCWD, path, MOST_SOURCE_BYTES, &text, &size);
    if (error) {
        int code = pmuscope_error_code(error);
        pmuscope_error_free(error);
        return json_put(source, "problem", json_text(strerror(code)));
    }
    if (is_newer_than(path, binary))
        TRY(json_put(source, "problem",
                     json_string("it is newer than the binary, so lines may have moved")));
    return put_lines(json_object_get(source, "lines"), text, size, first, end);
}

static int compare_frames(const void *left, const void *right)
{
    const struct html_frame *a = left, *b = right;
    return COMPARE(a->source, b->source) ?: COMPARE(a->line, b->line);
}

struct pmuscope_error *html_add_source_text(struct html_document *document,
                                            const struct names *names,
                                            const struct intern_table *paths)
{
    const json_t *sources = json_object_get(document->description, "sources");
    AUTO_VECTOR(bool) is_hot = {0};
    AUTO_VECTOR(struct html_frame) wanted = {0};
    TRY(VECTOR_RESIZE(&is_hot, names->functions.count));
    TRY(choose_functions(document, is_hot.items, is_hot.count));
    VECTOR_FOR_EACH(frame, &document->frames)
        if (frame->line && is_hot.items[frame->function])
            TRY(VECTOR_PUSH(&wanted, *frame));
    VECTOR_SORT(&wanted, compare_frames);
    for (size_t start = 0, end = 0; start < wanted.count; start = end) {
        const struct html_frame *first = &wanted.items[start];
        while (end < wanted.count && wanted.items[end].source == first->source)
            end++;
        TRY(read_source(json_array_get(sources, first->source), intern_value(paths, first->source),
                        names->functions.items[first->function]->binary, first,
                        wanted.items + end));
    }
    return NULL;
}
