#include "perfdata/decompressor.h"

#include "perfdata/sample.h"

void decompressor_free(struct decompressor *decompressor)
{
    ZSTD_freeDCtx(decompressor->context);
    window_free(&decompressor->output);
}

static void give_up_piece(struct decompressor *decompressor, size_t unread)
{
    ZSTD_DCtx_reset(decompressor->context, ZSTD_reset_session_only);
    decompressor->breaks += !decompressor->is_broken;
    decompressor->unreadable_bytes += unread;
    decompressor->is_broken = true;
    decompressor->output.source = NULL;
}

static struct pmuscope_error *check_ratio(struct decompressor *decompressor, size_t consumed,
                                          size_t produced)
{
    decompressor->excess += produced;
    decompressor->excess -= MIN(decompressor->excess, consumed * DECOMPRESSED_MAX_RATIO);
    if (decompressor->excess <= DECOMPRESSED_MAX_EXCESS)
        return NULL;
    return error_new(EFBIG, "compressed records expand past the limit of %d times their size",
                     DECOMPRESSED_MAX_RATIO);
}

static struct pmuscope_error *expand_more(struct window *window, size_t wanted)
{
    struct decompressor *decompressor =
        (void *)((char *)window - offsetof(struct decompressor, output));
    ZSTD_inBuffer *input = &decompressor->input;
    TRY(window_make_room(window, MAX(wanted, 64 * KIB)));
    ZSTD_outBuffer output = {.dst = (void *)window->end,
                             .size = (size_t)(window->buffer_end - window->end)};
    size_t start = input->pos;
    if (ZSTD_isError(ZSTD_decompressStream(decompressor->context, &output, input))) {
        give_up_piece(decompressor, input->size - start);
        return NULL;
    }
    window->end += output.pos;
    decompressor->is_broken &= !output.pos;
    if (!output.pos && input->pos == input->size)
        window->source = NULL;
    return check_ratio(decompressor, input->pos - start, output.pos);
}

/* The rest of a record that was begun before a break will never come. */
static void drop_broken_record(struct decompressor *decompressor)
{
    if (decompressor->is_broken)
        decompressor->output.at = decompressor->output.end;
}

struct pmuscope_error *decompressor_feed(struct decompressor *decompressor, struct blocks *blocks,
                                         const struct record *record)
{
    if (!decompressor->context) {
        TRY_ALLOC(decompressor->context = ZSTD_createDCtx());
        decompressor->output = (struct window){.blocks = blocks, .may_continue = true};
    }
    drop_broken_record(decompressor);
    struct cursor body = record_body(record);
    if (record->type == RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body));
    decompressor->input = (ZSTD_inBuffer){.src = body.at, .size = body.left};
    decompressor->output.source = expand_more;
    if (body.overrun)
        give_up_piece(decompressor, record->size);
    return NULL;
}

void decompressor_finish(struct decompressor *decompressor)
{
    drop_broken_record(decompressor);
    decompressor->output.may_continue = false;
}
