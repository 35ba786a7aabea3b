#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pty.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/resource.h"
#include "support/unit.h"

#define OUTPUT PP_AUTO(pp_output_file_drop) struct pp_output_file *

static struct pp_error failure;

static int enter_new_folder(void **state)
{
    char *folder = *state = pp_strdup("/tmp/pyprof-test-XXXXXX");
    umask(027);
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    PP_AUTO(pp_drop_memory) char *folder = *state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static size_t count_files(void)
{
    glob_t found;
    assert_int_equal(glob("*", GLOB_PERIOD, NULL, &found), 0);
    size_t count = found.gl_pathc - 2; /* Without . and .. */
    globfree(&found);
    return count;
}

static bool write_text(const void *text, FILE *out, struct pp_error *error)
{
    (void)error;
    fputs(text, out);
    return true;
}

static bool save(const char *path, const char *text)
{
    OUTPUT file = pp_output_file_open(path, true, &failure);
    return file && pp_output_file_write(file, write_text, text, &failure);
}

static void assert_yields(int fd, const char *expected)
{
    char text[64] = {0};
    assert_true(read(fd, text, sizeof text - 1) >= 0);
    assert_string_equal(text, expected);
    close(fd);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status.st_mode;
}

TEST(nothing_is_on_disk_until_it_is_written)
{
    OUTPUT file = pp_output_file_open("out", true, &failure);
    assert_int_equal(count_files(), 0);
    assert_true(pp_output_file_write(file, write_text, "new", &failure));
    assert_int_equal(count_files(), 1);
    assert_yields(open(pp_output_file_path(file), O_RDONLY), "new");
    assert_int_equal(mode_of("out"), S_IFREG | 0640);
}

TEST(a_replaced_file_keeps_its_mode_and_its_link)
{
    assert_true(save("out", "old") && !chmod("out", 0604) && !symlink("out", "link"));
    assert_true(save("link", "new"));
    assert_yields(open("out", O_RDONLY), "new");
    assert_int_equal(mode_of("out"), S_IFREG | 0604);
    assert_true(S_ISLNK(mode_of("link")));
}

TEST(a_failed_write_leaves_the_older_file_whole)
{
    assert_true(save("out", "old"));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    bool saved = save("out", "more than four bytes");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(saved);
    assert_contains(failure.message, "cannot write out: File too large");
    assert_yields(open("out", O_RDONLY), "old");
    assert_int_equal(count_files(), 1);
}

TEST(the_content_survives_a_name_that_cannot_be_taken)
{
    OUTPUT file = pp_output_file_open("out", true, &failure);
    mkdir("out", 0700);
    assert_false(pp_output_file_write(file, write_text, "new", &failure));
    assert_yields(open(strstr(failure.message, ".pyprof-"), O_RDONLY), "new");
}

TEST(hopeless_paths_are_refused_on_opening)
{
    static const char *const cases[][2] = {{"absent/out", "create its folder"},
                                           {"absent/", "create its folder"},
                                           {".", "Is a directory"},
                                           {"dangling", "link to a missing file"},
                                           {"/dev/null/out", "Not a directory"},
                                           {"", "empty"}};
    assert_int_equal(symlink("absent", "dangling"), 0);
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        assert_null(pp_output_file_open(cases[i][0], true, &failure));
        assert_contains(failure.message, cases[i][1]);
    }
}

TEST(a_new_file_replaces_none)
{
    OUTPUT first = pp_output_file_open_new("out", ".pb.gz", &failure);
    OUTPUT second = pp_output_file_open_new("out", ".pb.gz", &failure);
    assert_true(pp_output_file_write(first, write_text, "first", &failure));
    assert_true(pp_output_file_write(second, write_text, "second", &failure));
    assert_string_equal(pp_output_file_path(second), "out-2.pb.gz");
    assert_yields(open("out.pb.gz", O_RDONLY), "first");
    assert_yields(open("out-2.pb.gz", O_RDONLY), "second");
}

TEST(a_fifo_is_written_in_place)
{
    assert_int_equal(mkfifo("fifo", 0600), 0);
    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    assert_true(save("fifo", "through"));
    assert_yields(reader, "through");
    assert_true(S_ISFIFO(mode_of("fifo")));
}

TEST(a_terminal_takes_text_only)
{
    int screen, device;
    assert_int_equal(openpty(&screen, &device, NULL, NULL, NULL), 0);
    assert_null(pp_output_file_open(ttyname(device), true, &failure));
    assert_contains(failure.message, "terminal");
    OUTPUT file = pp_output_file_open(ttyname(device), false, &failure);
    assert_true(pp_output_file_write(file, write_text, "text", &failure));
    assert_yields(screen, "text");
    close(device);
}

TEST(redirected_standard_output_is_appended_to)
{
    static const char *const names[] = {"-", "/dev/stdout"};
    assert_true(save("log", "old"));
    fflush(stdout);
    PP_AUTO(pp_drop_fd) int usual = dup(STDOUT_FILENO);
    PP_AUTO(pp_drop_fd) int log = open("log", O_WRONLY | O_APPEND);
    for (size_t i = 0; i < PP_COUNT(names); i++) {
        dup2(log, STDOUT_FILENO);
        bool saved = save(names[i], " new");
        dup2(usual, STDOUT_FILENO);
        assert_true(saved);
    }
    assert_yields(open("log", O_RDONLY), "old new new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(nothing_is_on_disk_until_it_is_written, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_replaced_file_keeps_its_mode_and_its_link,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_failed_write_leaves_the_older_file_whole,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_content_survives_a_name_that_cannot_be_taken,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(hopeless_paths_are_refused_on_opening, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_new_file_replaces_none, enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_fifo_is_written_in_place, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_terminal_takes_text_only, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(redirected_standard_output_is_appended_to, enter_new_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
