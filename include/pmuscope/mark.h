/*
 * Markers put a program's own phases on the time line of `pmuscope record`.
 *
 *     pmuscope_mark_begin("parse");
 *     parse(request);
 *     pmuscope_mark_end();
 *
 * They need no set-up and cannot fail. Only a thread's first marker makes system calls, and any but
 * that one may be in a signal handler. A name is copied, up to its first 127 bytes.
 */
#ifndef PMUSCOPE_MARK_H
#define PMUSCOPE_MARK_H

#include <pmuscope/api.h>

/* Saves a jump on every call. */
#if defined(__GNUC__) && !defined(__clang__)
#define PMUSCOPE_MARK_API PMUSCOPE_API __attribute__((noplt))
#else
#define PMUSCOPE_MARK_API PMUSCOPE_API
#endif

PMUSCOPE_BEGIN_DECLS

/* Regions belong to a thread, and nest up to 64 deep. */
PMUSCOPE_MARK_API void pmuscope_mark_begin(const char *name);

/* Ends the calling thread's innermost region, if it has one. */
PMUSCOPE_MARK_API void pmuscope_mark_end(void);

PMUSCOPE_MARK_API void pmuscope_mark_instant(const char *name);

/* A quantity at this moment, such as the length of a queue. */
PMUSCOPE_MARK_API void pmuscope_mark_value(const char *name, double value);

PMUSCOPE_END_DECLS

#undef PMUSCOPE_MARK_API

#endif
