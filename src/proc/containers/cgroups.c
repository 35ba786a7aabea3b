#include "proc/containers/cgroups.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "proc/containers/throttling.h"
#include "proc/procfs.h"

struct group {
    struct pp_cpu_cgroup cpu;
    struct pp_container container;
    int stat;
    int64_t throttled_at_start;
    int members;
};

struct member {
    pid_t key;
    struct group *group;
    int64_t left_at;
};

struct pp_cgroups {
    pthread_mutex_t lock;
    bool remembers, own_is_shared;
    struct group own;
    struct group **groups;
    struct member *members;
    int64_t longest_throttled;
};

static bool describe(struct group *group, const char *file)
{
    PP_AUTO(pp_drop_memory) char *text = pp_procfs_read(AT_FDCWD, file);
    *group = (struct group){.cpu = pp_cpu_cgroup_parse(text ? text : ""), .stat = -1};
    pp_container_name(text ? text : "", group->container.name);
    return text;
}

static void begin_watching(struct group *group, pid_t pid)
{
    group->stat = pp_throttling_open(&group->cpu, pid);
    group->throttled_at_start = pp_throttling_read(group->stat);
    if (group->throttled_at_start < 0)
        pp_drop_fd(&group->stat);
}

static int64_t throttled_since_start(const struct group *group)
{
    int64_t total = pp_throttling_read(group->stat);
    return MAX(total - group->throttled_at_start, 0);
}

struct pp_cgroups *pp_cgroups_new(bool remembers)
{
    struct pp_cgroups *cgroups = pp_alloc(sizeof *cgroups);
    pthread_mutex_init(&cgroups->lock, NULL);
    cgroups->remembers = remembers;
    describe(&cgroups->own, "/proc/self/cgroup");
    begin_watching(&cgroups->own, getpid());
    return cgroups;
}

static void note_throttling(struct pp_cgroups *cgroups, const struct group *group)
{
    int64_t throttled = throttled_since_start(group);
    cgroups->longest_throttled = MAX(cgroups->longest_throttled, throttled);
}

static void remove_member(struct pp_cgroups *cgroups, pid_t pid)
{
    const struct member *member = hmgetp_null(cgroups->members, pid);
    if (!member)
        return;
    struct group *group = member->group;
    (void)hmdel(cgroups->members, pid);
    if (--group->members)
        return;
    note_throttling(cgroups, group);
    PP_REMOVE(cgroups->groups, group);
    pp_drop_fd(&group->stat);
    free(group->cpu.path);
    free(group);
}

void pp_cgroups_drop(struct pp_cgroups **pointer)
{
    struct pp_cgroups *cgroups = *pointer;
    if (!cgroups)
        return;
    while (hmlen(cgroups->members))
        remove_member(cgroups, cgroups->members[0].key);
    hmfree(cgroups->members);
    arrfree(cgroups->groups);
    pp_drop_fd(&cgroups->own.stat);
    free(cgroups->own.cpu.path);
    free(cgroups);
}

/* Takes over the description's path. */
static struct group *find_or_add_group(struct pp_cgroups *cgroups, struct group *wanted,
                                       const struct pp_process *process)
{
    if (!strcmp(wanted->container.name, cgroups->own.container.name))
        wanted->container = (struct pp_container){0};
    PP_EACH (known, cgroups->groups) {
        if (!strcmp((*known)->cpu.path, wanted->cpu.path) &&
            !strcmp((*known)->container.name, wanted->container.name)) {
            free(wanted->cpu.path);
            return *known;
        }
    }
    struct group *group = pp_alloc(sizeof *group);
    *group = *wanted;
    begin_watching(group, process->pid);
    if (*group->container.name && cgroups->remembers)
        group->container.pod = pp_pod_read(process);
    cgroups->own_is_shared |= !strcmp(group->cpu.path, cgroups->own.cpu.path);
    arrput(cgroups->groups, group);
    return group;
}

void pp_cgroups_enter(struct pp_cgroups *cgroups, const struct pp_process *process)
{
    pid_t pid = process->pid;
    PP_AUTO(pp_drop_memory) char *file = pp_format("/proc/%d/cgroup", pid);
    struct group wanted;
    /* Where we have no group either, the kernel keeps none. */
    if (!describe(&wanted, file) && cgroups->own.cpu.version) {
        free(wanted.cpu.path);
        return;
    }
    pthread_mutex_lock(&cgroups->lock);
    struct member member = {pid, find_or_add_group(cgroups, &wanted, process), INT64_MAX};
    member.group->members++;
    remove_member(cgroups, pid);
    hmputs(cgroups->members, member);
    pthread_mutex_unlock(&cgroups->lock);
}

void pp_cgroups_leave(struct pp_cgroups *cgroups, pid_t pid)
{
    pthread_mutex_lock(&cgroups->lock);
    struct member *member = hmgetp_null(cgroups->members, pid);
    if (member && cgroups->remembers)
        member->left_at = pp_now();
    else
        remove_member(cgroups, pid);
    pthread_mutex_unlock(&cgroups->lock);
}

void pp_cgroups_forget(struct pp_cgroups *cgroups, int64_t left_before)
{
    pthread_mutex_lock(&cgroups->lock);
    for (ptrdiff_t i = hmlen(cgroups->members); i--;)
        if (cgroups->members[i].left_at < left_before)
            remove_member(cgroups, cgroups->members[i].key);
    pthread_mutex_unlock(&cgroups->lock);
}

bool pp_cgroups_container(struct pp_cgroups *cgroups, pid_t pid, struct pp_container *container)
{
    pthread_mutex_lock(&cgroups->lock);
    const struct member *member = hmgetp_null(cgroups->members, pid);
    bool known = member;
    if (member) {
        *container = member->group->container;
    } else if (!pid && arrlen(cgroups->groups)) {
        *container = cgroups->groups[0]->container;
        known = true;
        PP_EACH (group, cgroups->groups)
            known &= !strcmp((*group)->container.name, container->name);
    }
    pthread_mutex_unlock(&cgroups->lock);
    return known;
}

struct pp_container *pp_cgroups_containers(struct pp_cgroups *cgroups)
{
    struct pp_container *containers = NULL;
    pthread_mutex_lock(&cgroups->lock);
    PP_EACH (group, cgroups->groups)
        arrput(containers, (*group)->container);
    pthread_mutex_unlock(&cgroups->lock);
    return containers;
}

struct pp_throttled pp_cgroups_throttled(struct pp_cgroups *cgroups)
{
    pthread_mutex_lock(&cgroups->lock);
    PP_EACH (group, cgroups->groups)
        note_throttling(cgroups, *group);
    struct pp_throttled throttled = {cgroups->longest_throttled,
                                     cgroups->own_is_shared ? 0
                                                            : throttled_since_start(&cgroups->own)};
    pthread_mutex_unlock(&cgroups->lock);
    return throttled;
}

int64_t pp_cgroups_own_total(struct pp_cgroups *cgroups)
{
    return pp_throttling_read(cgroups->own.stat);
}

void pp_cgroups_each_total(struct pp_cgroups *cgroups,
                           void (*visit)(void *context, const char *path, const char *container,
                                         int64_t throttled),
                           void *context)
{
    pthread_mutex_lock(&cgroups->lock);
    PP_EACH (group, cgroups->groups) {
        int64_t total = pp_throttling_read((*group)->stat);
        if (total >= 0)
            visit(context, (*group)->cpu.path, (*group)->container.name, total);
    }
    pthread_mutex_unlock(&cgroups->lock);
}
