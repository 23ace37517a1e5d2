/* What every public header shares. */
#ifndef PMUSCOPE_API_H
#define PMUSCOPE_API_H

#define PMUSCOPE_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define PMUSCOPE_BEGIN_DECLS extern "C" {
#define PMUSCOPE_END_DECLS }
#else
#define PMUSCOPE_BEGIN_DECLS
#define PMUSCOPE_END_DECLS
#endif

PMUSCOPE_BEGIN_DECLS

/* The version of the library that is running, such as "0.1.0". */
PMUSCOPE_API const char *pmuscope_version(void);

PMUSCOPE_END_DECLS

#endif
