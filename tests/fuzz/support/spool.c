#include "tests/fuzz/support/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "tests/fuzz/support/fuzz.h"
#include "upload/spool.h"

enum { SLOTS = 2, MAX_ENTRIES = 6 };
enum kind { REGULAR, HUGE_FILE, FOLDER, FIFO, LINK, KINDS };

static int open_slot(int number)
{
    PP_AUTO(pp_drop_memory) char *root = pp_format("%s/pyprof-spool-%u", fuzz_folder(), geteuid());
    PP_AUTO(pp_drop_memory) char *path = pp_format("%s/key-%d", root, number);
    REQUIRE(pp_make_folder(root, 0700) && pp_make_folder(path, 0700));
    return open(path, O_DIRECTORY | O_CLOEXEC);
}

static void create(int slot, const char *name, enum kind kind, uint8_t size)
{
    if (kind == FOLDER) {
        mkdirat(slot, name, 0700);
    } else if (kind == FIFO) {
        mkfifoat(slot, name, 0600);
    } else if (kind == LINK) {
        (void)!symlinkat("..", slot, name);
    } else {
        PP_AUTO(pp_drop_fd)
        int fd = openat(slot, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        REQUIRE(fd < 0 || !ftruncate(fd, kind == HUGE_FILE ? (off_t)size << 24 : size));
    }
}

static void read_spool(void)
{
    PP_AUTO(pp_drop_array) struct pp_spool_file *left = NULL;
    PP_AUTO(pp_drop_fd)
    int spool = pp_spool_open(fuzz_folder(), "key", &left, &(struct pp_error){0});
    REQUIRE(spool >= 0);
    PP_EACH (file, left) {
        REQUIRE(file == left || strcmp(file[-1].name, file->name) <= 0);
        const struct pp_bytes bytes = pp_spool_read(spool, file);
        REQUIRE(bytes.size <= file->size && bytes.size <= PP_MAX_PARCEL_BYTES);
        REQUIRE(!bytes.data || !pp_parcel_unpack(bytes, &(struct pp_parcel){0}));
        free(bytes.data);
        pp_spool_remove(spool, file);
    }
}

void fuzz_spool(char *text)
{
    int slots[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        slots[i] = open_slot(i);
    const char *names[MAX_ENTRIES];
    size_t count = 0;
    for (char *line; count < MAX_ENTRIES && (line = strsep(&text, "\n")) && strlen(line) > 2;) {
        const uint8_t choice = *line;
        char *name = line + 2;
        *strchrnul(name, '/') = '\0';
        create(slots[choice % SLOTS], name, choice / SLOTS % KINDS, line[1]);
        names[count++] = name;
    }
    read_spool();
    for (int i = 0; i < SLOTS; i++) {
        for (size_t entry = 0; entry < count; entry++)
            if (unlinkat(slots[i], names[entry], 0))
                unlinkat(slots[i], names[entry], AT_REMOVEDIR);
        close(slots[i]);
    }
}
