#include "tests/fuzz/support/process.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/resource.h"
#include "tests/fuzz/support/fuzz.h"

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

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
    folder = pp_format("%s/pyprof-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    REQUIRE(mkdtemp(folder) && !atexit(remove_folder));
    const int directory = open(folder, O_DIRECTORY | O_CLOEXEC);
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
