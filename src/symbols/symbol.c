#include "symbols/symbol.h"

#include <libiberty/demangle.h>
#include <stdatomic.h>

#include "base/text.h"

#define STUB_SUFFIX "@plt"

static char *demangle(const char *name)
{
    if (!text_ends_with(name, STUB_SUFFIX))
        return cplus_demangle(name, DMGL_AUTO);
    AUTO_FREE char *target = strndup(name, strlen(name) - strlen(STUB_SUFFIX));
    AUTO_FREE char *demangled = target ? cplus_demangle(target, DMGL_AUTO) : NULL;
    return demangled ? text_format("%s" STUB_SUFFIX, demangled) : NULL;
}

const char *symbol_name(const struct symbol *symbol)
{
    const char *linkage = symbol->linkage_name;
    if (linkage[0] != '_' || (linkage[1] != 'Z' && linkage[1] != 'R'))
        return linkage;
    char *_Atomic *cached = &((struct symbol *)symbol)->name;
    if (!*cached) {
        char *none = NULL, *demangled = demangle(linkage);
        if (!atomic_compare_exchange_strong(cached, &none, demangled ? demangled : (char *)linkage))
            free(demangled);
    }
    return *cached;
}

void symbol_free(struct symbol *symbol)
{
    char *name = atomic_load_explicit(&symbol->name, memory_order_relaxed);
    if (name && name != symbol->linkage_name)
        free(name);
}
