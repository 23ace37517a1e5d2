#include "perfdata/decompressor.h"

#include "perfdata/sample.h"

void decompressor_free(struct decompressor *decompressor)
{
    ZSTD_freeDCtx(decompressor->context);
    window_free(&decompressor->output);
}

/* Only a piece that starts a new zstd frame can be read after this. */
static void give_up_piece(struct decompressor *decompressor)
{
    ZSTD_DCtx_reset(decompressor->context, ZSTD_reset_session_only);
    decompressor->output.at = decompressor->output.end;
    decompressor->unreadable_pieces++;
    decompressor->active = false;
}

struct pmuscope_error *decompressor_feed(struct decompressor *decompressor, struct blocks *blocks,
                                         const struct record *record)
{
    if (!decompressor->context) {
        TRY_ALLOC(decompressor->context = ZSTD_createDCtx());
        decompressor->output = window_for_appending(blocks);
    }
    struct cursor body = record_body(record);
    if (record->type == RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body));
    decompressor->input = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    decompressor->produced = 0;
    decompressor->active = true;
    if (body.overrun)
        give_up_piece(decompressor);
    return NULL;
}

static struct pmuscope_error *expand_more(struct decompressor *decompressor)
{
    struct window *window = &decompressor->output;
    TRY(window_make_room(window, 64 * KIB));
    ZSTD_outBuffer output = {.dst = (void *)window->end,
                             .size = (size_t)(window->buffer_end - window->end)};
    size_t result = ZSTD_decompressStream(decompressor->context, &output, &decompressor->input);
    window->end += output.pos;
    decompressor->produced += output.pos;
    if (decompressor->produced > DECOMPRESSED_MAX_SIZE)
        return error_new(EFBIG, "a compressed record expands past the limit of %zu MiB",
                         DECOMPRESSED_MAX_SIZE / MIB);
    if (ZSTD_isError(result))
        give_up_piece(decompressor);
    else if (!output.pos && decompressor->input.pos == decompressor->input.size)
        decompressor->active = false;
    return NULL;
}

struct pmuscope_error *decompressor_next(struct decompressor *decompressor,
                                         const struct record **record)
{
    struct window *window = &decompressor->output;
    *record = NULL;
    while (decompressor->active) {
        const struct record *next = (const void *)window->at;
        if (window_size(window) < sizeof(*next) || window_size(window) < next->size) {
            TRY(expand_more(decompressor));
        } else if (next->size < sizeof(*next)) {
            give_up_piece(decompressor);
        } else {
            window->at += next->size;
            window->lent = true;
            *record = next;
            break;
        }
    }
    return NULL;
}
