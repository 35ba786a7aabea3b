/* Usage: load_late LIBPYTHON CODE. It is no Python until a byte arrives on its input.
 * After the code it idles in C until that input ends, as a uWSGI worker does between requests. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    if (count < 3 || getchar() == EOF)
        return 1;
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    ((void (*)(void))dlsym(library, "Py_Initialize"))();
    int status = ((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(arguments[2]);
    while (getchar() != EOF)
        continue;
    return status;
}
