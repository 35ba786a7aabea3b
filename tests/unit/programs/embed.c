/* Runs Python code in an embedded interpreter: `embed CODE [LIBPYTHON]`. Built by shipped.py. */
#include <dlfcn.h>
#include <stddef.h>

#ifdef LOAD_LATE
int main(int count, char **arguments)
{
    void *library = count > 2 ? dlopen(arguments[2], RTLD_NOW | RTLD_GLOBAL) : NULL;
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    return ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[1]);
}
#else
void Py_Initialize(void);
int PyRun_SimpleStringFlags(const char *code, void *flags);
extern char PyCode_Type[], _PyRuntime[]; // NOLINT(bugprone-reserved-identifier)

int main(int count, char **arguments)
{
    /* Without PIC, naming these makes the linker copy them out of a shared library. */
    char *volatile copied[] = {PyCode_Type, _PyRuntime};
    Py_Initialize();
    return count < 2 || !copied[0] || PyRun_SimpleStringFlags(arguments[1], NULL);
}
#endif
