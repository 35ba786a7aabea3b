/* The text files of /proc and of cgroups. An input is given to every parser, as every file. */
#include "base/containers.h"
#include "base/text.h"
#include "proc/containers/container.h"
#include "proc/containers/pod.h"
#include "proc/containers/throttling.h"
#include "proc/maps.h"
#include "proc/procfs.h"
#include "proc/task.h"
#include "python/version.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/process.h"

static void parse_maps(char *text, size_t size)
{
    PP_AUTO(pp_drop_file) FILE *maps = fmemopen(text, size, "r");
    PP_AUTO(pp_drop_images) struct pp_image *images = pp_images_parse(maps);
    PP_EACH (image, images)
        REQUIRE(image->head.start < image->head.end && image->head.path);
}

static void parse_task_files(void)
{
    struct pp_task task = pp_task_of(fuzz_process_directory(), FUZZ_PID);
    pp_task_read_clock(&task, &(struct pp_task_clock){0});
    pp_task_read_stat(&task, &(struct pp_stat){0});
    pp_task_read_call(&task, &(struct pp_task_call){0});
    pp_task_read_switches(&task, &(struct pp_task_switches){0});
    pp_task_count_sleeps(&task);
    pp_task_inner_id(&task, &(bool){false});
    pp_task_close(&task, 0);
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(task.process_directory, "task/1/status");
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

static void parse_pod(void)
{
    struct pp_process process = {
        .pid = FUZZ_PID, .live_thread = FUZZ_PID, .directory = fuzz_process_directory()};
    const struct pp_pod pod = pp_pod_read(&process);
    REQUIRE(!strpbrk(pod.container, "/ \n"));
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
    parse_pod();
    pp_throttling_read(fd);
    pp_version_parse(text, &(struct pp_version){0});
    show(text);
    if (size)
        parse_maps(text, size);
    return 0;
}
