#include "softpmu/proc.h"

#include "base/file.h"
#include "base/text.h"

/* As proc(5) numbers them. */
enum stat_field {
    FIELD_STATE = 3,
    FIELD_BLOCKED = 32,
    FIELD_CAUGHT = 34,
    FIELD_CPU = 39,
};

/* /proc/TID/stat would sum over the whole process. */
static bool read_thread_file(pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
    return file_read_value(AT_FDCWD, path, text, capacity);
}

bool proc_read_stat(pid_t tid, struct thread_stat *stat)
{
    char text[1024];
    if (!read_thread_file(tid, "stat", text, sizeof(text)))
        return false;
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest)
        return false;
    *rest++ = '\0';
    *stat = (struct thread_stat){0};
    snprintf(stat->name, sizeof(stat->name), "%s", name + 1);
    const char *word;
    for (int field = FIELD_STATE; field <= FIELD_CPU && (word = text_next_piece(&rest, " "));
         field++) {
        if (field == FIELD_STATE) {
            stat->is_runnable = *word == 'R';
            stat->is_dead = *word == 'Z' || *word == 'X';
        } else if (field == FIELD_BLOCKED) {
            stat->blocked_signals = strtoull(word, NULL, 10);
        } else if (field == FIELD_CAUGHT) {
            stat->caught_signals = strtoull(word, NULL, 10);
        } else if (field == FIELD_CPU) {
            stat->cpu = (uint32_t)strtoul(word, NULL, 10);
        }
    }
    return true;
}

bool proc_read_run_time(pid_t tid, uint64_t *ns)
{
    char text[80];
    if (!read_thread_file(tid, "schedstat", text, sizeof(text)))
        return false;
    *ns = strtoull(text, NULL, 10);
    /* Some kernels that do not keep these figures print zeros. */
    return !text_equal(text, "0 0 0");
}

static pid_t status_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
}

bool proc_read_family(pid_t tid, struct thread_family *family)
{
    char text[512];
    if (!read_thread_file(tid, "status", text, sizeof(text)))
        return false;
    *family = (struct thread_family){.pid = status_number(text, "\nTgid:"),
                                     .parent = status_number(text, "\nPPid:"),
                                     .tracer = status_number(text, "\nTracerPid:")};
    return family->pid > 0;
}
