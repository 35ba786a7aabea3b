/* wcwidth and ncurses need the C.UTF-8 locale for text beyond ASCII. glibc reads it from a file
 * that Alpine and bare images lack, and has no call that takes it from memory. So the binary
 * carries the file, and hands it over when glibc's loader opens it. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embed.h"
#include "wrap.h"

#define CTYPE_FILE "/usr/lib/locale/C.utf8/LC_CTYPE"

PP_EMBED(ctype, CTYPE_FILE);

int open_on_disk(const char *path, int flags, mode_t mode) ORIGINAL(__open_nocancel);
int open_for_glibc(const char *path, int flags, mode_t mode) WRAPS(__open_nocancel);
int open_for_glibc(const char *path, int flags, mode_t mode)
{
    int fd = open_on_disk(path, flags, mode);
    if (fd >= 0 || strcmp(path, CTYPE_FILE) != 0)
        return fd;
    fd = memfd_create("LC_CTYPE", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, ctype, ctype_end - ctype, 0) == ctype_end - ctype)
        return fd;
    close(fd);
    return -1;
}
