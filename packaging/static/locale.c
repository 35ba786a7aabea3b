/* wcwidth and ncurses need the C.UTF-8 locale for text beyond ASCII. glibc reads it from a file
 * that Alpine and bare images lack, and has no call that takes it from memory. So the binary
 * carries the file, and hands it over when glibc's loader opens it. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wrap.h"

#define CTYPE_FILE "/usr/lib/locale/C.utf8/LC_CTYPE"

__asm__(".pushsection .rodata.ctype, \"a\"\n"
        "ctype_start: .incbin \"" CTYPE_FILE "\"\n"
        "ctype_end: .popsection");
extern const char ctype_start[] __attribute__((visibility("hidden")));
extern const char ctype_end[] __attribute__((visibility("hidden")));

int open_on_disk(const char *path, int flags, mode_t mode) ORIGINAL(__open_nocancel);
int open_for_glibc(const char *path, int flags, mode_t mode) WRAPS(__open_nocancel);
int open_for_glibc(const char *path, int flags, mode_t mode)
{
    int fd = open_on_disk(path, flags, mode);
    if (fd >= 0 || strcmp(path, CTYPE_FILE) != 0)
        return fd;
    fd = memfd_create("LC_CTYPE", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, ctype_start, ctype_end - ctype_start, 0) == ctype_end - ctype_start)
        return fd;
    close(fd);
    return -1;
}
