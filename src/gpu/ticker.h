/* A thread that calls a function on a steady beat, under a lock that its owner can also take. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/*
 * 1% short of 5 ms. A beat of exactly 5 ms would meet a load that repeats every 30 ms at the same
 * six points for ever; this one drifts evenly over common periods and frame rates.
 */
#define TICKER_FINE_PERIOD_NS (4951 * NS_PER_US)

/* Runs under the lock, and returns the period of the next beat. */
typedef uint64_t ticker_function(void *context);

struct ticker {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    bool running;
    ticker_function *tick;
    void *context;
};

#define TICKER_INITIALIZER \
    ((struct ticker){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER})

/* The first call comes at once. Starting a running ticker or stopping a still one does nothing. */
MUST_CHECK struct pmuscope_error *ticker_start(struct ticker *ticker, ticker_function *tick,
                                               void *context);
void ticker_stop(struct ticker *ticker);

static inline void ticker_unlock(struct ticker **ticker)
{
    pthread_mutex_unlock(&(*ticker)->lock);
}

/* Keeps the function from running until the end of the scope. */
#define TICKER_HOLD(ticker_) \
    CLEANUP(ticker_unlock)   \
    __attribute__((unused)) struct ticker *held_ = (pthread_mutex_lock(&(ticker_)->lock), (ticker_))
