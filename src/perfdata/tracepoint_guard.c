#include "perfdata/tracepoint_guard.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.h"
#include "perfdata/byte_buffer.h"

#define PRINT_PART "\nprint fmt:"

enum {
    TRIAL_SECONDS = 5,
    MAX_EXTENT = 8192, /* of items of up to 8 bytes, so within what a record can hold */
    MAX_NESTING = 256
};

enum usable_part {
    USE_ALL,
    USE_FIELDS,
    USE_NOTHING
};

/* Shared with the child, which may die at any moment. */
struct trial {
    volatile size_t current;
    volatile uint8_t usable[];
};

enum role {
    ROLE_VALUE,
    ROLE_DIVISOR,
    ROLE_EXTENT /* a length or an index */
};

struct inspection {
    struct tep_event *format;
    const struct cursor *raw; /* NULL to judge the format alone */
    unsigned nesting;
};

static bool suits(enum role role, uint64_t value)
{
    return role == ROLE_VALUE || (role == ROLE_DIVISOR ? value != 0 : value <= MAX_EXTENT);
}

static bool field_suits(struct inspection inspection, const char *name, enum role role)
{
    if (role == ROLE_VALUE || !inspection.raw)
        return true;
    const struct tep_format_field *field = tep_find_any_field(inspection.format, name);
    uint64_t value = 0;
    struct cursor at = *inspection.raw;
    if (!field)
        return false;
    cursor_take(&at, (unsigned)field->offset);
    cursor_read(&at, &value, MIN((unsigned)field->size, sizeof(value)));
    return suits(role, value);
}

static bool is_safe(struct inspection inspection, const struct tep_print_arg *arg, enum role role);

static bool are_safe(struct inspection inspection, const struct tep_print_arg *args)
{
    for (; args; args = args->next)
        if (!is_safe(inspection, args, ROLE_VALUE))
            return false;
    return true;
}

static bool is_safe_operation(struct inspection inspection, const struct tep_print_arg_op *op,
                              enum role role)
{
    /* Only its outcome is an extent, not what a choice depends on. */
    enum role left = op->op[0] == '?' ? ROLE_VALUE : role;
    enum role right = op->op[0] == '/' || op->op[0] == '%' ? ROLE_DIVISOR
                      : op->op[0] == '['                   ? ROLE_EXTENT
                                                           : role;
    return is_safe(inspection, op->left, left) && is_safe(inspection, op->right, right);
}

static bool is_safe(struct inspection inspection, const struct tep_print_arg *arg, enum role role)
{
    if (!arg || ++inspection.nesting > MAX_NESTING)
        return !arg && role != ROLE_DIVISOR;
    if (arg->type == TEP_PRINT_ATOM)
        return suits(role, strtoull(arg->atom.atom, NULL, 0));
    if (arg->type == TEP_PRINT_FIELD)
        return field_suits(inspection, arg->field.name, role);
    if (role == ROLE_DIVISOR)
        return false;
    switch (arg->type) {
    case TEP_PRINT_OP:
        return is_safe_operation(inspection, &arg->op, role);
    case TEP_PRINT_TYPE:
        return is_safe(inspection, arg->typecast.item, role);
    case TEP_PRINT_FLAGS:
        return is_safe(inspection, arg->flags.field, ROLE_VALUE);
    case TEP_PRINT_SYMBOL:
        return is_safe(inspection, arg->symbol.field, ROLE_VALUE);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return is_safe(inspection, arg->hex.size, ROLE_EXTENT);
    case TEP_PRINT_INT_ARRAY:
        return is_safe(inspection, arg->int_array.count, ROLE_EXTENT) &&
               is_safe(inspection, arg->int_array.el_size, ROLE_EXTENT);
    case TEP_PRINT_FUNC:
        return are_safe(inspection, arg->func.args);
    default:
        return true;
    }
}

bool tracepoint_guard_passes(struct tep_event *format, struct cursor raw)
{
    return are_safe((struct inspection){.format = format, .raw = &raw}, format->print_fmt.args);
}

/* Gives NULL if the library makes no sense of the part. */
static struct tep_event *parse(struct tep_handle *handle, const struct tracepoint_format *format,
                               enum usable_part part)
{
    struct cursor text = format->text;
    AUTO_FREE struct byte_buffer fields = {0};
    if (part == USE_FIELDS) {
        const uint8_t *end = memmem(text.at, text.left, PRINT_PART, strlen(PRINT_PART));
        buffer_add(&fields, text.at, end ? (size_t)(end - text.at) : text.left);
        buffer_add(&fields, PRINT_PART " \"\"\n", strlen(PRINT_PART " \"\"\n"));
        text = cursor_over(fields.items, fields.count);
    }
    struct tep_event *event = NULL;
    if (fields.failed ||
        tep_parse_format(handle, &event, (const char *)text.at, text.left, format->system) ||
        !event || (event->flags & (int)TEP_EVENT_FL_FAILED))
        return NULL;
    if (part == USE_FIELDS)
        event->flags |= (int)TEP_EVENT_FL_FAILED;
    return event;
}

static bool survives(struct tep_handle *handle, const struct tracepoint_format *format,
                     enum usable_part part)
{
    alarm(TRIAL_SECONDS);
    struct tep_event *event = parse(handle, format, part);
    return event && event->format.common_fields &&
           are_safe((struct inspection){.format = event}, event->print_fmt.args);
}

static _Noreturn void run_trial(struct tep_handle *handle, const struct tracepoint_format *formats,
                                size_t count, struct trial *trial)
{
    static const int deaths[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(deaths); i++)
        signal(deaths[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    close(STDERR_FILENO);
    for (size_t i = trial->current; i < count; trial->current = ++i)
        while (trial->usable[i] < USE_NOTHING && !survives(handle, &formats[i], trial->usable[i]))
            trial->usable[i]++;
    _exit(0);
}

static struct pmuscope_error *try_and_learn(struct tep_handle *handle,
                                            const struct tracepoint_format *formats, size_t count,
                                            struct trial *trial)
{
    while (trial->current < count) {
        pid_t child = fork();
        if (child < 0)
            return error_from_errno("cannot start a process to check the tracepoint formats");
        if (!child)
            run_trial(handle, formats, count, trial);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        if (trial->current < count && ++trial->usable[trial->current] >= USE_NOTHING)
            trial->current++;
    }
    for (size_t i = 0; i < count; i++)
        if (trial->usable[i] < USE_NOTHING)
            parse(handle, &formats[i], trial->usable[i]);
    return NULL;
}

struct pmuscope_error *tracepoint_guard_learn(struct tep_handle *handle,
                                              const struct tracepoint_format *formats, size_t count)
{
    size_t size = sizeof(struct trial) + count;
    struct trial *trial =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        return error_no_memory();
    struct pmuscope_error *error = try_and_learn(handle, formats, count, trial);
    munmap(trial, size);
    return error;
}
