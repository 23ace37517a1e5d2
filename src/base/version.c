#include <pmuscope/api.h>

const char *pmuscope_version(void)
{
    return PMUSCOPE_VERSION;
}
