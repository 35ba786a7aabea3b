/* The text files of /proc and of cgroups, and a target's own: its pod's and its source. An input is
 * given to every parser, as every file. */
#include <sys/param.h>
#include <sys/stat.h>

#include "agent/publisher.h"
#include "base/containers.h"
#include "base/text.h"
#include "proc/access.h"
#include "proc/containers/container.h"
#include "proc/containers/pod.h"
#include "proc/containers/throttling.h"
#include "proc/maps.h"
#include "proc/os_thread.h"
#include "proc/procfs.h"
#include "proc/target_file.h"
#include "python/source.h"
#include "python/version.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/process.h"
#include "view/html/source.h"

static void parse_maps(char *text, size_t size)
{
    PP_AUTO(pp_drop_file) FILE *maps = fmemopen(text, size, "r");
    PP_AUTO(pp_drop_images) struct pp_image *images = pp_images_parse(maps);
    PP_EACH (image, images)
        REQUIRE(image->head.start < image->head.end && image->head.path);
}

static void parse_task_files(void)
{
    struct pp_os_thread os = pp_os_thread_of(fuzz_process_directory(), FUZZ_PID);
    pp_os_thread_read_clock(&os, &(struct pp_os_thread_clock){0});
    pp_os_thread_read_stat(&os, &(struct pp_stat){0});
    pp_os_thread_read_call(&os, &(struct pp_os_thread_call){0});
    pp_os_thread_read_switches(&os, &(struct pp_os_thread_switches){0});
    pp_os_thread_count_sleeps(&os);
    pp_os_thread_inner_id(&os, &(bool){false});
    pp_os_thread_close(&os, 0);
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(os.process_directory, "task/1/status");
    REQUIRE(strlen(pp_procfs_value(status, "Tgid")) <= strlen(status));
}

/* The input's last line also stands for one of `mountinfo`. */
static void parse_cgroups(const char *text)
{
    char name[PP_CONTAINER_NAME_SIZE];
    pp_container_name(text, name);
    REQUIRE(!strpbrk(name, "/\n"));
    const struct pp_cpu_cgroup group = pp_cpu_cgroup_parse(text);
    const char *last_line = strrchr(text, '\n');
    free(pp_cpu_cgroup_folder(&group, last_line ? last_line + 1 : text));
    free(group.path);
}

static void parse_pod(const struct pp_process *process)
{
    const struct pp_pod pod = pp_pod_read(process);
    PP_AUTO(pp_drop_memory) char *workload = pp_workload_name(pod.host);
    REQUIRE(!strncmp(pod.host, workload, strlen(workload)));
    REQUIRE(!strpbrk(pod.container, "/ \n") && !strpbrk(pod.namespace, "/ \n") &&
            !strpbrk(pod.host, "/ \n"));
}

/* The target's `status` is the input's second half. */
static void explain_refusal(const char *text)
{
    const struct pp_access_facts facts = {.own_status = text,
                                          .target_status =
                                              strlen(text) % 8 ? text + strlen(text) / 2 : NULL,
                                          .own_label = text,
                                          .own_uid_map = text,
                                          .mounts = text,
                                          .ptrace_scope = text,
                                          .maps_readable = strlen(text) % 2};
    struct pp_error error;
    REQUIRE(!pp_access_explain(&facts, &error) && error.kind == PP_ERROR_DENIED);
}

/* Each of the input's first bytes picks a step. No path may lead out of the root. */
static void follow_path(const struct pp_process *process, int only_file, const uint8_t *data,
                        size_t size)
{
    static const char *const STEPS[] = {"",    ".",    "..",   "app",    "up",
                                        "top", "loop", "link", "main.py"};
    enum { MAX_STEPS = 8 };
    char path[MAX_STEPS * sizeof "main.py/"] = "", *end = path;
    for (size_t i = 1; i < MIN(size, 1 + *data % MAX_STEPS); i++)
        end += sprintf(end, "%s%s", i > 1 ? "/" : "", STEPS[data[i] % PP_COUNT(STEPS)]);
    PP_AUTO(pp_drop_fd) int fd = pp_target_file_open(process, path);
    struct stat opened, expected;
    REQUIRE(fd < 0 || (!fstat(fd, &opened) && !fstat(only_file, &expected) &&
                       opened.st_ino == expected.st_ino));
}

static char *read_line(void *sources, const char *file, int64_t number)
{
    char *line = pp_source_indented_line(sources, file, (int32_t)number);
    REQUIRE(!line || (strlen(line) < 512 && !strpbrk(line, "\r\n")));
    return line;
}

/* As the page does, for a function `f` that should start on the first line. */
static void quote_source(const struct pp_process *process, const char *file)
{
    PP_AUTO(pp_sources_drop) struct pp_sources sources = {.process = process, .python_only = true};
    PP_AUTO(pp_profile_drop) struct pp_profile *profile = pp_profile_new();
    const pp_id function = pp_profile_function(profile, "C.f", file, 1);
    pp_profile_location(profile, (struct pp_location){.function = function, .line = 3});
    const struct pp_view view = {.read_source = read_line, .source_context = &sources};
    PP_AUTO(pp_drop_memory) json_object **lines = pp_html_sources(&view, profile);
    REQUIRE(pp_text_is_utf8(json_object_to_json_string(lines[function])));
    json_object_put(lines[function]);
    const int32_t last = (int32_t)arrlen(sources.files->line_starts);
    free(read_line(&sources, file, last));
    REQUIRE(!read_line(&sources, file, 0) && !read_line(&sources, file, last + 1));
}

/* Names from these files end up on a terminal. */
static void show(const char *text)
{
    enum { COLUMNS = 20 };
    PP_AUTO(pp_drop_memory) char *fitted = pp_text_fit(text, COLUMNS);
    REQUIRE(pp_text_is_utf8(fitted) && !strpbrk(fitted, "\033\r\n"));
    REQUIRE(pp_text_width(fitted) <= COLUMNS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory) char *text = fuzz_text(data, size);
    const int fd = fuzz_file(data, size);
    parse_task_files();
    parse_cgroups(text);
    explain_refusal(text);
    const int file = fuzz_process_files(data, size);
    const struct pp_process process = {
        .pid = FUZZ_PID, .live_thread = FUZZ_PID, .directory = fuzz_process_directory()};
    parse_pod(&process);
    quote_source(&process, *text == '#' ? "script" : "/app/main.py");
    pp_throttling_read(fd);
    pp_version_parse(text, &(struct pp_version){0});
    show(text);
    if (size) {
        parse_maps(text, size);
        follow_path(&process, file, data, size);
    }
    return 0;
}
