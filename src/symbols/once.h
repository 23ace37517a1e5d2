/* Lazy work: `if (once_begin(&once)) { work; once_end(&once); }`. A zeroed one has not run. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
    atomic_bool done;
    pthread_mutex_t lock;
};

static inline bool once_done(const struct once *once)
{
    return atomic_load_explicit(&once->done, memory_order_acquire);
}

/* True for the one caller that must do the work. The others wait for it. */
static inline bool once_begin(struct once *once)
{
    if (once_done(once))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!once_done(once))
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void once_end(struct once *once)
{
    atomic_store_explicit(&once->done, true, memory_order_release);
    pthread_mutex_unlock(&once->lock);
}

static inline void unlock_indirect(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds a mutex to the end of the scope. */
#define HOLD_LOCK(mutex)                                                                \
    __attribute__((cleanup(unlock_indirect), unused)) pthread_mutex_t *held_ = (mutex); \
    pthread_mutex_lock(held_)
