/* The maps parser, and the files and ELF images behind mappings. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/containers.h"
#include "proc/elf_file.h"
#include "proc/elf_image.h"
#include "proc/file_memory.h"
#include "proc/mapped_file.h"
#include "proc/memory_search.h"
#include "support/fake_memory.h"
#include "support/unit.h"

static struct pp_image *images_of(const char *text)
{
    PP_AUTO(pp_drop_file) FILE *maps = fmemopen((char *)text, strlen(text), "r");
    return pp_images_parse(maps);
}

TEST(parses_a_line)
{
    char line[] = "7f10-7f2a r-xp 0002b000 103:0f 4294967296     /a b/new\\012line (deleted)\n";
    struct pp_region mapping;
    assert_true(pp_region_parse(line, &mapping));
    assert_true(mapping.start == 0x7f10 && mapping.end == 0x7f2a && mapping.offset == 0x2b000);
    assert_true(mapping.device == makedev(0x103, 0xf) && mapping.inode == 4294967296);
    assert_true(!mapping.writable && mapping.executable && mapping.deleted);
    assert_string_equal(mapping.path, "/a b/new\nline");

    char anonymous[] = "1000-2000 rw-p 00000000 00:00 0 \n";
    assert_true(pp_region_parse(anonymous, &mapping));
    assert_string_equal(mapping.path, "");
}

TEST(groups_mappings_into_images)
{
    PP_AUTO(pp_drop_images)
    struct pp_image *images = images_of("10000-20000 r--p 00000000 08:01 1 /data\n"
                                        "20000-30000 r--p 00000000 08:01 2 /mapped as data too\n"
                                        "30000-38000 r--p 00000000 08:01 2 /mapped as data too\n"
                                        "38000-39000 r-xp 00008000 08:01 2 /mapped as data too\n"
                                        "39000-3a000 rw-p 00000000 00:00 0\n"
                                        "3a000-3b000 rw-p 00009000 08:01 2 /mapped as data too\n"
                                        "40000-41000 r--p 00000000 08:01 3 /tiny\n"
                                        "41000-42000 r-xp 00000000 08:01 3 /tiny\n"
                                        "42000-43000 rw-p 00000000 08:01 3 /tiny\n"
                                        "43000-44000 r-xp 00000000 08:01 3 /tiny\n"
                                        "50000-51000 r-xp 00000000 00:00 0 [vdso]\n");
    const uint64_t expected[][2] = {{0x30000, 0x3b000}, {0x40000, 0x43000}, {0x43000, 0x44000}};
    assert_int_equal(arrlen(images), PP_COUNT(expected));
    for (size_t i = 0; i < PP_COUNT(expected); i++) {
        assert_int_equal(images[i].head.start, expected[i][0]);
        assert_int_equal(images[i].end, expected[i][1]);
    }
}

TEST(any_path_survives_and_any_damage_is_harmless)
{
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char path[24] = "/", escaped[96] = "", line[160];
        for (size_t i = 1, size = 1 + random_below(&seed, 22); i < size; i++)
            path[i] = " \n\t()a:-\xff"[random_below(&seed, 9)];
        for (size_t i = 0, size = 0; path[i]; i++)
            size += sprintf(escaped + size, path[i] == '\n' ? "\\012" : "%c", path[i]);
        const size_t size = sprintf(line, "1000-2000 r-xp 00000000 08:01 7    %s\n", escaped);
        struct pp_image *images = images_of(line);
        assert_int_equal(arrlen(images), 1);
        assert_string_equal(images[0].head.path, path);
        pp_drop_images(&images);

        line[random_below(&seed, size)] = (char)random_below(&seed, 256);
        PP_AUTO(pp_drop_memory) char *cut = strndup(line, random_below(&seed, size + 1));
        struct pp_region mapping;
        if (pp_region_parse(cut, &mapping))
            assert_true(mapping.start < mapping.end);
    }
}

TEST(a_search_finds_matches_across_its_buffers)
{
    enum { SIZE = 10 * PP_PAGE };
    struct fake_memory *fake = fake_memory_new();
    const uint64_t start = fake_alloc(fake, SIZE);
    for (uint64_t at = 3; at + 5 <= SIZE; at += 7)
        fake_write(fake, start + at, "match", 5);
    struct pp_search search = {
        .memory = &fake->memory, .range = {start, SIZE}, .needle = "match", .needle_size = 5};
    uint64_t found;
    for (uint64_t at = 3; at + 5 <= SIZE; at += 7) {
        assert_true(pp_search_next(&search, &found));
        assert_int_equal(found, start + at);
    }
    assert_false(pp_search_next(&search, &found));

    char text[64];
    fake_write(fake, start + SIZE - 4, "end", 4);
    assert_true(pp_read_c_string(&fake->memory, start + SIZE - 4, text, sizeof text));
    assert_string_equal(text, "end");
    fake_memory_free(fake);
}

static int open_as_mapped(const struct pp_process *process, const char *path, const char *real)
{
    struct stat status;
    assert_int_equal(stat(real, &status), 0);
    const struct pp_region mapping = {.inode = status.st_ino, .path = (char *)path};
    PP_AUTO(pp_drop_fd) int fd = pp_mapped_file_open(process, &mapping);
    return fd;
}

TEST(opens_only_the_regular_file_that_is_mapped)
{
    char folder[] = "/tmp/pyprof-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    enum { FILE_, OTHER, FIFO, LINK, FOLDER_LINK, THROUGH_LINK, THROUGH_PARENT, COUNT };
    const char *names[COUNT] = {"file", "other", "fifo", "link", "here", "here/file"};
    char *paths[COUNT];
    for (int i = 0; i < THROUGH_PARENT; i++)
        paths[i] = pp_format("%s/%s", folder, names[i]);
    paths[THROUGH_PARENT] = pp_format("/..%s", paths[FILE_]);
    close(creat(paths[FILE_], 0600));
    close(creat(paths[OTHER], 0600));
    assert_int_equal(mkfifo(paths[FIFO], 0600) | symlink(paths[FILE_], paths[LINK]) |
                         symlink(folder, paths[FOLDER_LINK]),
                     0);

    struct pp_process *process = pp_process_open(getpid(), &(struct pp_error){0});
    assert_true(open_as_mapped(process, paths[FILE_], paths[FILE_]) >= 0);
    assert_true(open_as_mapped(process, "/gone", "/proc/self/exe") >= 0);
    for (int i = OTHER; i < COUNT; i++)
        assert_int_equal(open_as_mapped(process, paths[i], paths[i == FIFO ? FIFO : FILE_]), -1);
    assert_int_equal(open_as_mapped(process, "/dev/null", "/dev/null"), -1);
    pp_process_close(process);
    for (int i = 0; i < COUNT; i++) {
        unlink(paths[i]);
        free(paths[i]);
    }
    assert_int_equal(rmdir(folder), 0);
}

static int unexported_variable;

TEST(finds_symbols_where_the_loader_does)
{
    struct pp_error error;
    struct pp_process *process = pp_process_open(getpid(), &error);
    PP_AUTO(pp_drop_images) struct pp_image *images = NULL;
    assert_true(pp_images_read(process, &images, &error));
    uint64_t exported = 0, unexported = 0;
    PP_EACH (image, images) {
        struct pp_elf_image elf;
        assert_true(pp_elf_image_open(&process->heap, image->head.start, &elf));
        assert_int_equal(pp_elf_image_symbol(&elf, "gnu_get_libc_versio"), 0);
        exported += pp_elf_image_symbol(&elf, "gnu_get_libc_version");
        if (!elf.is_program)
            continue;
        PP_AUTO(pp_drop_fd) int fd = pp_mapped_file_open(process, &image->head);
        const struct pp_memory contents = pp_file_memory(fd);
        struct pp_elf_file file;
        assert_true(pp_elf_file_open(&contents, &file));
        assert_in_range(elf.bias + pp_elf_file_section(&file, ".data"), elf.data.address,
                        elf.zeroed.address);
        unexported += elf.bias + pp_elf_file_symbol(&file, "unexported_variable");
    }
    assert_int_equal(exported, (uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
    assert_int_equal(unexported, (uintptr_t)&unexported_variable);
    pp_process_close(process);
}

TEST(a_damaged_elf_file_costs_a_bounded_number_of_reads)
{
    PP_AUTO(pp_drop_fd) int fd = open("/bin/true", O_RDONLY | O_CLOEXEC);
    static uint8_t original[1 << 16];
    const ssize_t size = read(fd, original, sizeof original);
    assert_true(size > PP_PAGE);
    unsigned seed = 2;
    for (int round = 0; round < 2000; round++) {
        struct fake_memory *fake = fake_memory_new();
        fake_map(fake, 0, sizeof original);
        fake_write(fake, 0, original, size);
        for (int i = 0; i < 30; i++) { /* The headers are at both ends. */
            const uint32_t distance = random_below(&seed, 1200);
            fake_write_u8(fake, i % 2 ? distance : size - 1 - distance, random_below(&seed, 256));
        }
        struct pp_elf_image image;
        struct pp_elf_file file;
        if (pp_elf_image_open(&fake->memory, 0, &image))
            assert_int_equal(pp_elf_image_symbol(&image, "_PyRuntime"), 0);
        if (pp_elf_file_open(&fake->memory, &file))
            assert_int_equal(pp_elf_file_symbol(&file, "_PyRuntime") |
                                 pp_elf_file_section(&file, ".PyRuntime"),
                             0);
        assert_in_range(fake->gathers, 1, 4000);
        fake_memory_free(fake);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_a_line),
        cmocka_unit_test(groups_mappings_into_images),
        cmocka_unit_test(any_path_survives_and_any_damage_is_harmless),
        cmocka_unit_test(a_search_finds_matches_across_its_buffers),
        cmocka_unit_test(opens_only_the_regular_file_that_is_mapped),
        cmocka_unit_test(finds_symbols_where_the_loader_does),
        cmocka_unit_test(a_damaged_elf_file_costs_a_bounded_number_of_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
