/* The rules are those of the kernel's __ptrace_may_access and of Yama. */
#include "proc/access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/resource.h"
#include "proc/procfs.h"

#define CONTAINER_FIX                                                                              \
    "start pyprof's container with `--cap-add SYS_PTRACE` (Docker) or with "                       \
    "`securityContext.capabilities.add: [\"SYS_PTRACE\"]` (Kubernetes)"

struct credentials {
    unsigned long uid[3], gid[3]; /* Real, effective, saved. */
    uint64_t effective, permitted, bounding;
};

static void parse_ids(const char *text, unsigned long ids[3])
{
    for (int i = 0; i < 3; i++) {
        char *end;
        ids[i] = strtoul(text, &end, 10);
        text = end;
    }
}

static struct credentials parse_credentials(const char *status)
{
    struct credentials credentials = {
        .effective = strtoull(pp_procfs_value(status, "CapEff"), NULL, 16),
        .permitted = strtoull(pp_procfs_value(status, "CapPrm"), NULL, 16),
        .bounding = strtoull(pp_procfs_value(status, "CapBnd"), NULL, 16),
    };
    parse_ids(pp_procfs_value(status, "Uid"), credentials.uid);
    parse_ids(pp_procfs_value(status, "Gid"), credentials.gid);
    return credentials;
}

static bool has_ptrace(uint64_t capabilities)
{
    return capabilities >> CAP_SYS_PTRACE & 1;
}

/* The first of a target's three ids that is not ours, or ours. */
static unsigned long foreign_id(const unsigned long ids[3], unsigned long own)
{
    return ids[0] != own ? ids[0] : (ids[1] != own ? ids[1] : ids[2]);
}

static bool hides_processes(const char *mounts)
{
    const char *option = mounts ? strstr(mounts, "hidepid=") : NULL;
    return option && option[8] != '0' && strncmp(option + 8, "off", 3) != 0;
}

/* Only the first user namespace maps every id. */
static bool in_user_namespace(const char *uid_map)
{
    return uid_map && !strstr(uid_map, " 4294967295");
}

static bool is_confined(const char *label)
{
    return label && *label && !strstr(label, "unconfined") && strncmp(label, "kernel", 6) != 0;
}

/* For a cause that CAP_SYS_PTRACE overcomes. No sudo or setcap gets past the bounding set. */
static char *capability_fix(const struct pp_access_facts *facts, const struct credentials *own)
{
    if (!has_ptrace(own->bounding))
        return pp_format("pyprof's container or service withholds CAP_SYS_PTRACE: " CONTAINER_FIX
                         "%s",
                         own->uid[1] == 0 ? "" : ", and run it as root there");
    return pp_format("%s `%ssetcap cap_sys_ptrace+ep %s`",
                     own->uid[1] == 0 ? "Give pyprof CAP_SYS_PTRACE with"
                                      : "Run pyprof with sudo, or give it CAP_SYS_PTRACE with",
                     own->uid[1] == 0 ? "" : "sudo ",
                     facts->program ? facts->program : "$(command -v pyprof)");
}

/* What stands in the way of a reader that lacks CAP_SYS_PTRACE, or NULL if nothing does. */
static char *unprivileged_cause(const struct pp_access_facts *facts, const struct credentials *own,
                                long scope)
{
    if (!facts->target_status)
        return hides_processes(facts->mounts)
                   ? pp_strdup("/proc is mounted with hidepid, which hides other users' processes")
                   : NULL;
    const struct credentials target = parse_credentials(facts->target_status);
    const unsigned long uid = foreign_id(target.uid, own->uid[0]);
    const unsigned long gid = foreign_id(target.gid, own->gid[0]);
    if (uid != own->uid[0])
        return pp_format("it belongs to another user (uid %lu), and pyprof runs as uid %lu%s", uid,
                         own->uid[0], own->uid[0] == 0 ? " without CAP_SYS_PTRACE" : "");
    if (gid != own->gid[0])
        return pp_format("it runs in another group (gid %lu) than pyprof (gid %lu)", gid,
                         own->gid[0]);
    if (target.permitted & ~own->permitted)
        return pp_strdup("it has capabilities that pyprof lacks");
    if (!facts->maps_readable)
        return pp_strdup("it is not dumpable, as after a change of user or PR_SET_DUMPABLE");
    if (scope == 1)
        return pp_strdup("Yama's kernel.yama.ptrace_scope is 1, so pyprof may read only what it "
                         "starts itself (`pyprof record -- COMMAND`)");
    if (scope == 2)
        return pp_strdup("Yama's kernel.yama.ptrace_scope is 2, which reserves that for "
                         "CAP_SYS_PTRACE");
    return NULL;
}

static bool explain(const struct pp_access_facts *facts, struct pp_error *error)
{
    const long scope = facts->ptrace_scope ? strtol(facts->ptrace_scope, NULL, 10) : 0;
    if (scope >= 3)
        return pp_fail(error, PP_ERROR_DENIED,
                       "Yama's kernel.yama.ptrace_scope is 3, which lets nobody read another "
                       "process. Lower it in /etc/sysctl.d and reboot");
    if (facts->call_filtered)
        return pp_fail(error, PP_ERROR_DENIED,
                       "a seccomp filter forbids process_vm_readv. Allow that call in the profile "
                       "(systemd: `SystemCallFilter=process_vm_readv`), or " CONTAINER_FIX);

    const struct credentials own = parse_credentials(facts->own_status ? facts->own_status : "");
    if (!has_ptrace(own.effective)) {
        PP_AUTO(pp_drop_memory) char *cause = unprivileged_cause(facts, &own, scope);
        PP_AUTO(pp_drop_memory) char *fix = capability_fix(facts, &own);
        if (cause)
            return pp_fail(error, PP_ERROR_DENIED, "%s. %s", cause, fix);
    } else if (in_user_namespace(facts->own_uid_map)) {
        return pp_fail(error, PP_ERROR_DENIED,
                       "pyprof's CAP_SYS_PTRACE counts only inside its own user namespace. Run it "
                       "on the host, or with `--userns=host` (Docker) or `hostUsers: true` "
                       "(Kubernetes)");
    }
    if (is_confined(facts->own_label))
        return pp_fail(error, PP_ERROR_DENIED,
                       "AppArmor or SELinux confines pyprof to \"%.*s\". Lift that with "
                       "`--security-opt apparmor=unconfined` or `label=disable` (Docker), or "
                       "`securityContext.appArmorProfile.type: Unconfined` (Kubernetes)",
                       (int)strcspn(facts->own_label, "\n"), facts->own_label);
    return pp_fail(error, PP_ERROR_DENIED,
                   "pyprof's user and capabilities suffice, so a security module or a sandbox "
                   "refuses. Look for a denial in the kernel's log (`dmesg`)");
}

bool pp_access_explain(const struct pp_access_facts *facts, struct pp_error *error)
{
    explain(facts, error);
    return pp_error_wrap(error, "no permission to read process %d", facts->pid);
}

int pp_access_probe(pid_t thread)
{
    /* Permission is checked before the address, and nothing is mapped at 0. */
    char byte;
    const ssize_t count =
        process_vm_readv(thread, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0);
    return count >= 0 || errno == EFAULT ? 0 : errno;
}

bool pp_access_refused(pid_t pid, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *status_path = pp_format("/proc/%d/status", pid);
    PP_AUTO(pp_drop_memory) char *maps_path = pp_format("/proc/%d/maps", pid);
    PP_AUTO(pp_drop_fd) int maps = open(maps_path, O_RDONLY | O_CLOEXEC);
    PP_AUTO(pp_drop_memory) char *target_status = pp_procfs_read(AT_FDCWD, status_path);
    PP_AUTO(pp_drop_memory) char *status = pp_procfs_read(AT_FDCWD, "/proc/self/status");
    PP_AUTO(pp_drop_memory) char *label = pp_procfs_read(AT_FDCWD, "/proc/self/attr/current");
    PP_AUTO(pp_drop_memory) char *uid_map = pp_procfs_read(AT_FDCWD, "/proc/self/uid_map");
    PP_AUTO(pp_drop_memory) char *mounts = pp_procfs_read(AT_FDCWD, "/proc/self/mounts");
    PP_AUTO(pp_drop_memory)
    char *scope = pp_procfs_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope");
    PP_AUTO(pp_drop_memory) char *program = realpath("/proc/self/exe", NULL);
    const struct pp_access_facts facts = {
        .pid = pid,
        .own_status = status,
        .target_status = target_status,
        .own_label = label,
        .own_uid_map = uid_map,
        .mounts = mounts,
        .ptrace_scope = scope,
        .program = program,
        .maps_readable = maps >= 0,
        .call_filtered = pp_access_probe(getpid()) != 0,
    };
    return pp_access_explain(&facts, error);
}
