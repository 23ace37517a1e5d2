/*
 * A function that can fail returns NULL on success, and otherwise an error that the caller frees.
 * Results leave through trailing pointers, and are set on success only.
 */
#ifndef PMUSCOPE_ERROR_H
#define PMUSCOPE_ERROR_H

#include <pmuscope/api.h>

PMUSCOPE_BEGIN_DECLS

struct pmuscope_error;

/* An errno value: EINVAL for a wrong argument, EBADMSG for bad data, else the system's. */
PMUSCOPE_API int pmuscope_error_code(const struct pmuscope_error *error);

/* What failed and why. The string lives as long as the error. */
PMUSCOPE_API const char *pmuscope_error_message(const struct pmuscope_error *error);

/* What to do about it, or NULL. The string lives as long as the error. */
PMUSCOPE_API const char *pmuscope_error_remedy(const struct pmuscope_error *error);

/* Accepts NULL. */
PMUSCOPE_API void pmuscope_error_free(struct pmuscope_error *error);

PMUSCOPE_END_DECLS

#endif
