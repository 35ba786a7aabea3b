#include "base/import.h"

#include <string.h>

bool pp_import(const char *file, const char *names, void *functions)
{
    void *library = dlopen(file, RTLD_LAZY);
    for (const char *name = names; library && *name; name += strlen(name) + 1) {
        void *function = dlsym(library, name);
        if (!function)
            return false;
        functions = mempcpy(functions, &function, sizeof function);
    }
    return library;
}
