#include "tests/fuzz/support/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/resource.h"
#include "tests/fuzz/support/fuzz.h"

struct pp_region fuzz_image(void)
{
    struct stat status;
    REQUIRE(!fstat(fuzz_file_descriptor(), &status));
    return (struct pp_region){
        .start = 0x400000, .end = 0x500000, .inode = status.st_ino, .path = "/bin/python3"};
}

static int create_directory(void)
{
    static const char *const FILES[] = {"stat",    "status",    "sched", "schedstat",
                                        "syscall", "mountinfo", "exe"};
    const int directory = open(fuzz_folder(), O_DIRECTORY | O_CLOEXEC);
    REQUIRE(!mkdirat(directory, "task", 0700) && !mkdirat(directory, "task/1", 0700));
    PP_AUTO(pp_drop_fd) int thread = openat(directory, "task/1", O_DIRECTORY | O_CLOEXEC);
    PP_AUTO(pp_drop_memory) char *input = pp_format("/proc/self/fd/%d", fuzz_file_descriptor());
    for (size_t i = 0; i < PP_COUNT(FILES); i++)
        REQUIRE(!symlinkat(input, thread, FILES[i]));
    REQUIRE(!symlinkat(input, directory, "status"));
    const struct pp_region image = fuzz_image();
    PP_AUTO(pp_drop_fd) int maps = openat(thread, "maps", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(dprintf(maps, "%" PRIx64 "-%" PRIx64 " r-xp 0 0:0 %ju %s\n", image.start, image.end,
                    (uintmax_t)image.inode, image.path) > 0);
    return directory;
}

int fuzz_process_directory(void)
{
    static int directory = -1;
    if (directory < 0)
        directory = create_directory();
    return directory;
}

/* Returns the one file that has all the names. */
static int create_root(int directory)
{
    static const char *const FOLDERS[] = {"etc", "app",
                                          "var/run/secrets/kubernetes.io/serviceaccount"};
    static const char *const NAMES[] = {"etc/hosts", "etc/hostname", "etc/resolv.conf",
                                        "app/script",
                                        "var/run/secrets/kubernetes.io/serviceaccount/namespace"};
    static const char *const LINKS[][2] = {{"app/up", ".."},
                                           {"app/top", "/"},
                                           {"app/loop", "loop/loop"},
                                           {"app/link", "/app/main.py"}};
    for (size_t i = 0; i < PP_COUNT(FOLDERS); i++) {
        PP_AUTO(pp_drop_memory)
        char *path = pp_format("%s/task/1/root/%s", fuzz_folder(), FOLDERS[i]);
        REQUIRE(pp_make_folder(path, 0755));
    }
    PP_AUTO(pp_drop_fd) int root = openat(directory, "task/1/root", O_DIRECTORY | O_CLOEXEC);
    const int file = openat(root, "app/main.py", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    for (size_t i = 0; i < PP_COUNT(NAMES); i++)
        REQUIRE(!linkat(root, "app/main.py", root, NAMES[i], 0));
    for (size_t i = 0; i < PP_COUNT(LINKS); i++)
        REQUIRE(!symlinkat(LINKS[i][1], root, LINKS[i][0]));
    REQUIRE(!symlinkat("root/app", directory, "task/1/cwd"));
    /* Another file of that name, just outside the root. */
    REQUIRE(!linkat(directory, "task/1/maps", directory, "task/1/main.py", 0));
    return file;
}

int fuzz_process_files(const void *data, size_t size)
{
    static int file = -1;
    if (file < 0)
        file = create_root(fuzz_process_directory());
    return fuzz_overwrite(file, data, size);
}
