/* Lets the library link on processors that the sampler does not know. */
#include "softpmu/processor.h"

#ifndef __x86_64__
bool stopped_thread_read(pid_t tid, struct stopped_thread *thread)
{
    return false;
}

void stopped_thread_set_result(struct stopped_thread *thread, long result)
{
}

void stopped_thread_sample_registers(const struct stopped_thread *thread, uint64_t mask,
                                     uint64_t *values)
{
}

struct pmuscope_error *interpreter_create(struct interpreter **interpreter)
{
    return error_new(ENOTSUP, "the software sampler works only on x86-64");
}

void interpreter_destroy(struct interpreter *interpreter)
{
}

void interpreter_run(struct interpreter *interpreter, const struct stopped_thread *thread,
                     struct run *run)
{
}

void interpreter_confirm(struct interpreter *interpreter, struct run *run)
{
}
#endif
