// SPDX-License-Identifier: MIT OR GPL-2.0
/* Streams arrive compiled (lab/vm/stream.py), through the debugfs file `stream`. */
#include "lab/module/feed.h"
#include "lab/module/lab.h"

#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#define MOST_LINES (1 << 18)
#define ANY_CPU (-1)

enum relocation {
    RELOCATE_IP = 1 << 0,
    RELOCATE_ADDRESS = 1 << 1,
};

/* Addresses to relocate count from the program's first executable segment. */
struct line {
    struct lab_event event;
    char thread[TASK_COMM_LEN]; /* empty for any */
    s32 cpu;
    u32 relocations;
};

struct compiled_stream {
    char program[NAME_MAX + 1];
    u64 count;
    struct line lines[];
};

struct stream {
    struct list_head link;
    struct compiled_stream compiled;
};

static LIST_HEAD(streams);
static DEFINE_MUTEX(streams_lock);

/* A process is known by its program or by its name, which it keeps while it exits. */
static bool current_task_runs(const char *name)
{
    struct file *program = current->mm ? rcu_dereference(current->mm->exe_file) : NULL;

    return (program && !strcmp(name, program->f_path.dentry->d_name.name)) ||
           !strncmp(name, current->group_leader->comm, TASK_COMM_LEN - 1);
}

static const struct compiled_stream *stream_of_current_task(void)
{
    struct stream *stream;

    list_for_each_entry_rcu(stream, &streams, link)
    {
        if (current_task_runs(stream->compiled.program))
            return &stream->compiled;
    }
    return NULL;
}

static bool applies(const struct line *line, unsigned kinds)
{
    return (line->event.kind & kinds) &&
           (line->cpu == ANY_CPU || line->cpu == smp_processor_id()) &&
           (!line->thread[0] || !strncmp(line->thread, current->comm, TASK_COMM_LEN));
}

static bool next_line(const struct compiled_stream *stream, struct lab_feed *feed, unsigned kinds,
                      struct lab_event *event)
{
    u64 base = current->mm ? current->mm->start_code : 0;

    /* Zero while the program is not mapped: early in exec, and late in exit. */
    if (!base)
        return false;
    for (u64 tried = 0; tried < stream->count; tried++) {
        const struct line *line = &stream->lines[feed->position++ % stream->count];

        if (!applies(line, kinds))
            continue;
        *event = line->event;
        event->ip += line->relocations & RELOCATE_IP ? base : 0;
        event->address += line->relocations & RELOCATE_ADDRESS ? base : 0;
        return true;
    }
    return false;
}

bool lab_feed_next(struct lab_feed *feed, unsigned kinds, const struct pt_regs *regs,
                   struct lab_event *event)
{
    const struct compiled_stream *stream;

    guard(rcu)();
    stream = stream_of_current_task();
    if (stream)
        return next_line(stream, feed, kinds, event);
    lab_invent_event(&feed->random, kinds, regs->ip, regs->sp, event);
    return true;
}

void lab_regs_at(const struct pt_regs *interrupted, u64 ip, struct pt_regs *regs)
{
    bool kernel = lab_is_kernel_address(ip);

    *regs = *interrupted;
    if (!kernel && !user_mode(regs) && current->mm)
        *regs = *task_pt_regs(current);
    else if (kernel)
        regs->cs = __KERNEL_CS;
    regs->ip = ip;
}

static void remove_stream(struct stream *stream)
{
    list_del_rcu(&stream->link);
    synchronize_rcu_expedited();
    kvfree(stream);
}

/* A stream with no lines only takes the program's old one away. */
static void replace_stream(struct stream *stream)
{
    struct stream *old, *next;

    guard(mutex)(&streams_lock);
    list_for_each_entry_safe(old, next, &streams, link)
        if (!strcmp(old->compiled.program, stream->compiled.program))
            remove_stream(old);
    if (stream->compiled.count)
        list_add_rcu(&stream->link, &streams);
    else
        kvfree(stream);
}

/* Each write is one whole stream. */
static ssize_t write_stream(struct file *file, const char __user *bytes, size_t size, loff_t *at)
{
    struct stream *stream;

    if (size < sizeof(stream->compiled) || size > struct_size(&stream->compiled, lines, MOST_LINES))
        return -EINVAL;
    stream = kvmalloc(offsetof(struct stream, compiled) + size, GFP_KERNEL);
    if (!stream)
        return -ENOMEM;
    if (copy_from_user(&stream->compiled, bytes, size) ||
        size != struct_size(&stream->compiled, lines, stream->compiled.count)) {
        kvfree(stream);
        return -EINVAL;
    }
    stream->compiled.program[NAME_MAX] = '\0';
    replace_stream(stream);
    return size;
}

static const struct file_operations stream_file = {.owner = THIS_MODULE, .write = write_stream};

void lab_feed_start(void)
{
    debugfs_create_file("stream", 0200, lab_debugfs, NULL, &stream_file);
}

void lab_feed_stop(void)
{
    struct stream *stream, *next;

    list_for_each_entry_safe(stream, next, &streams, link)
        remove_stream(stream);
}
