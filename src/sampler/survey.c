#include "sampler/survey.h"

#include <pwd.h>
#include <unistd.h>

#include "base/containers.h"
#include "proc/census.h"
#include "proc/containers/container.h"
#include "proc/procfs.h"
#include "python/runtime.h"

enum { MAX_COMMAND_LINE = 4096 };

static char *read_entry(const struct pp_census *census, pid_t pid, const char *name)
{
    PP_AUTO(pp_drop_memory) char *path = pp_format("%d/%s", pid, name);
    char *text = pp_procfs_read(census->proc, path);
    return text ? text : pp_strdup("");
}

/* Names are all there is to go by in a process that we may not read. */
static bool looks_like_python(const char *name, const char *command)
{
    static const char *const NAMES[] = {"python", "pypy", "gunicorn", "uwsgi", "celery"};
    PP_AUTO(pp_drop_memory) char *program = pp_format("%.*s", (int)strcspn(command, " "), command);
    for (size_t i = 0; i < PP_COUNT(NAMES); i++)
        if (strcasestr(name, NAMES[i]) || strcasestr(basename(program), NAMES[i]))
            return true;
    return false;
}

static void add_circumstances(const struct pp_census *census, struct pp_survey_entry *entry)
{
    PP_AUTO(pp_drop_memory) char *status = read_entry(census, entry->pid, "status");
    char *effective;
    (void)strtoul(pp_procfs_value(status, "Uid"), &effective, 10);
    entry->uid = strtoul(effective, NULL, 10);
    const struct passwd *account = getpwuid(entry->uid);
    entry->user = account ? pp_strdup(account->pw_name) : pp_format("%u", entry->uid);

    PP_AUTO(pp_drop_memory) char *cgroups = read_entry(census, entry->pid, "cgroup");
    char container[PP_CONTAINER_NAME_SIZE];
    pp_container_name(cgroups, container);
    entry->container = *container ? pp_strdup(container) : NULL;
}

static bool examine(struct pp_survey *survey, const struct pp_census *census, pid_t pid,
                    struct pp_error *error)
{
    struct pp_runtime runtime = {0};
    struct pp_process *process = pp_process_open(pid, error);
    const bool found = process && pp_runtime_find(process, &runtime, error);
    pp_process_close(process);
    if (!found && error->kind != PP_ERROR_DENIED && error->kind != PP_ERROR_UNSUPPORTED)
        return error->kind != PP_ERROR_SYSTEM;

    const bool denied = !found && error->kind == PP_ERROR_DENIED;
    struct pp_stat stat = {0};
    char command[MAX_COMMAND_LINE] = "";
    pp_census_stat(census, pid, &stat);
    pp_census_command_line(census, pid, command, sizeof command);
    if (denied && !looks_like_python(stat.name, command)) {
        survey->unreadable++;
        return true;
    }
    struct pp_survey_entry entry = {
        .pid = pid,
        .parent = stat.parent,
        .command = pp_strdup(*command ? command : stat.name),
        .python = *runtime.version ? pp_strdup(runtime.version) : NULL,
        .attachable = found ? PP_ATTACHABLE : (denied ? PP_ATTACH_DENIED : PP_ATTACH_UNSUPPORTED),
        .reason = found ? NULL : pp_strdup(error->message),
    };
    add_circumstances(census, &entry);
    arrput(survey->entries, entry);
    return true;
}

bool pp_survey_take(struct pp_survey *survey, struct pp_error *error)
{
    *survey = (struct pp_survey){0};
    PP_AUTO(pp_census_close) struct pp_census census;
    pp_census_open(&census);
    PP_AUTO(pp_drop_array) pid_t *pids = pp_procfs_list_ids(census.proc, ".");
    if (!arrlen(pids))
        return pp_fail(error, PP_ERROR_SYSTEM,
                       "/proc lists no process. Mount it with `mount -t proc proc /proc`");
    PP_EACH (pid, pids)
        if (*pid != getpid() && !examine(survey, &census, *pid, error))
            return false;
    return true;
}

void pp_survey_drop(struct pp_survey *survey)
{
    PP_EACH (entry, survey->entries) {
        free(entry->user);
        free(entry->command);
        free(entry->python);
        free(entry->container);
        free(entry->reason);
    }
    arrfree(survey->entries);
}
