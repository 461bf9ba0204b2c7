/* The limits of the caller's cgroup and of its parents, in version 1 or 2. */
#include "os/cgroup.h"
#include "diag/doctor/scan.h"

/* A host that release 0.1 saved has no mountinfo. */
static bool find_group(struct scan *scan, const char *controller, struct hp_priv_cgroup *group)
{
    const char *mounts = scan_peek(scan, "/proc/self/mountinfo");
    /* The folder goes into a fix, between single quotes. */
    if (hp_priv_cgroup_find(group, controller, scan_read(scan, "/proc/self/cgroup"), mounts) &&
        !strchr(group->folder, '\''))
        return true;
    scan_gap(scan, "cannot find the %s group of /proc/self/cgroup among the mounts", controller);
    return false;
}

/* In version 2 a group has a controller's files only if its parent hands it down. */
static bool has_controller(struct scan *scan, const struct hp_priv_cgroup *group,
                           const char *controller, const char *its_file)
{
    if (group->is_v1 || scan_peek(scan, "%s/%s", group->folder, its_file))
        return true;
    const char *names = scan_read(scan, "%s/cgroup.controllers", group->folder);
    if (!names || names[strspn(names, "abcdefghijklmnopqrstuvwxyz_ ")])
        return scan_garbled(scan);
    return has_word(names, controller);
}

static void examine_quota(struct scan *scan, const struct hp_priv_cgroup *group)
{
    const char *file = group->is_v1 ? "cpu.cfs_quota_us" : "cpu.max";
    /* The top of version 2 has no limit, unless it is a container's. */
    bool may_lack = !group->is_v1 && !group->folder[group->mount_length];
    const char *limit = (may_lack ? scan_peek : scan_read)(scan, "%s/%s", group->folder, file);
    long quota_us;
    if (!limit || !strncmp(limit, "max ", 4) || !scan_first_number(scan, limit, &quota_us) ||
        quota_us < 0)
        return;
    scan_found(scan, "%s/%s is %.40s", group->folder, file, limit);
    scan_warn(scan, "echo %s > '%s/%s'", group->is_v1 ? "-1" : "max", group->folder, file);
    const char *times =
        scan_field(scan, scan_read(scan, "%s/cpu.stat", group->folder), "nr_throttled");
    if (times)
        scan_found(scan, "throttled %.20s times", times);
}

static void cgroup_quota(struct scan *scan)
{
    struct hp_priv_cgroup group;
    if (!find_group(scan, "cpu", &group))
        return;
    do {
        if (has_controller(scan, &group, "cpu", "cpu.max"))
            examine_quota(scan, &group);
    } while (hp_priv_cgroup_to_parent(&group));
    if (!scan->verdict.found && !scan->verdict.gap)
        scan_found(scan, "no quota");
}

static bool read_cpuset(struct scan *scan, struct hp_priv_cgroup *group, struct hp_cpuset *cpus)
{
    if (!find_group(scan, "cpuset", group))
        return false;
    while (!has_controller(scan, group, "cpuset", "cpuset.cpus.effective")) {
        if (!hp_priv_cgroup_to_parent(group)) {
            scan_gap(scan, "there is no cpuset controller");
            return false;
        }
    }
    const char *file = group->is_v1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    return scan_cpus(scan, scan_read(scan, "%s/%s", group->folder, file), cpus);
}

static void cgroup_cpuset(struct scan *scan)
{
    struct hp_priv_cgroup group;
    struct hp_cpuset allowed;
    if (!read_cpuset(scan, &group, &allowed))
        return;
    scan_found(scan, "allowed: %s", scan_list(scan, allowed));
    if (any(without(scan->hot, allowed)))
        scan_fail(scan, "echo %s > '%s/cpuset.cpus' # likewise its parents; systemd: AllowedCPUs=",
                  scan_list(scan, either(allowed, scan->hot)), group.folder);
}

/* Kernels before 6.7 list isolated partitions nowhere but in each one. */
struct hp_cpuset hp_priv_isolated_partition(struct scan *scan)
{
    struct hp_priv_cgroup group;
    struct hp_cpuset cpus;
    if (read_cpuset(scan, &group, &cpus) &&
        is(scan_peek(scan, "%s/cpuset.cpus.partition", group.folder), "isolated"))
        return cpus;
    return (struct hp_cpuset){{0}};
}

const struct probe hp_priv_probes_cgroup[] = {
    {"cgroup_quota", cgroup_quota, 0,
     "A spinner uses up any quota, and then the whole group waits for the next period.", NULL},
    {"cgroup_cpuset", cgroup_cpuset, ON_CPUS, "No thread can be pinned outside its cpuset.", NULL},
    {0},
};
