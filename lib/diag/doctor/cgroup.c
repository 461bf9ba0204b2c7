/* The limits of the caller's cgroup and of its parents, in version 1 or 2. */
#include "diag/doctor/exam.h"

#include <stdio.h>

#define MOUNT "/sys/fs/cgroup"

struct group {
    char path[1024];
    size_t top_length;
    bool is_v1;
};

static bool find_group(struct exam *exam, const char *controller, struct group *group)
{
    const char *mount = NULL;
    const char *path = NULL;
    for (const char *line = exam_read(exam, "/proc/self/cgroup"); line; line = next_line(line)) {
        const char *names = line + strspn(line, "0123456789");
        if (*names++ != ':')
            break;
        int length = (int)strcspn(names, ":\n");
        if (strncmp(names + length, ":/", 2) != 0)
            break;
        const char *list = exam_text(exam, "%.*s", length, names);
        if (length && !has_word(list, controller))
            continue;
        group->is_v1 = length;
        mount = length ? exam_text(exam, MOUNT "/%s", list) : MOUNT;
        path = names + length + 1;
        if (group->is_v1)
            break;
    }
    if (!path)
        return exam_garbled(exam);
    int length = (int)strcspn(path, "\n");
    group->top_length = strlen(mount);
    int whole =
        snprintf(group->path, sizeof group->path, "%s%.*s", mount, length > 1 ? length : 0, path);
    /* The path goes into a fix, between single quotes. */
    return (whole < (int)sizeof group->path && !strchr(group->path, '\'')) || exam_garbled(exam);
}

static bool to_parent(struct group *group)
{
    char *slash = strrchr(group->path + group->top_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

/* In version 2 a group has a controller's files only if its parent hands it down. */
static bool has_controller(struct exam *exam, const struct group *group, const char *controller,
                           const char *its_file)
{
    if (group->is_v1 || exam_peek(exam, "%s/%s", group->path, its_file))
        return true;
    const char *names = exam_read(exam, "%s/cgroup.controllers", group->path);
    if (!names || names[strspn(names, "abcdefghijklmnopqrstuvwxyz_ ")])
        return exam_garbled(exam);
    return has_word(names, controller);
}

static void examine_quota(struct exam *exam, const struct group *group)
{
    const char *file = group->is_v1 ? "cpu.cfs_quota_us" : "cpu.max";
    /* The top of version 2 has no limit, unless it is a container's. */
    bool may_lack = !group->is_v1 && !group->path[group->top_length];
    const char *limit = (may_lack ? exam_peek : exam_read)(exam, "%s/%s", group->path, file);
    long quota_us;
    if (!limit || !strncmp(limit, "max ", 4) || !exam_first_number(exam, limit, &quota_us) ||
        quota_us < 0)
        return;
    exam_found(exam, "%s/%s is %.40s", group->path, file, limit);
    exam_warn(exam, "echo %s > '%s/%s'", group->is_v1 ? "-1" : "max", group->path, file);
    const char *times =
        exam_field(exam, exam_read(exam, "%s/cpu.stat", group->path), "nr_throttled");
    if (times)
        exam_found(exam, "throttled %.20s times", times);
}

static void cgroup_quota(struct exam *exam)
{
    struct group group;
    if (!find_group(exam, "cpu", &group))
        return;
    do {
        if (has_controller(exam, &group, "cpu", "cpu.max"))
            examine_quota(exam, &group);
    } while (to_parent(&group));
    if (!exam->verdict.found && !exam->verdict.gap)
        exam_found(exam, "no quota");
}

static bool read_cpuset(struct exam *exam, struct group *group, struct hp_cpuset *cpus)
{
    if (!find_group(exam, "cpuset", group))
        return false;
    while (!has_controller(exam, group, "cpuset", "cpuset.cpus.effective")) {
        if (!to_parent(group)) {
            exam_gap(exam, "there is no cpuset controller");
            return false;
        }
    }
    const char *file = group->is_v1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    return exam_cpus(exam, exam_read(exam, "%s/%s", group->path, file), cpus);
}

static void cgroup_cpuset(struct exam *exam)
{
    struct group group;
    struct hp_cpuset allowed;
    if (!read_cpuset(exam, &group, &allowed))
        return;
    exam_found(exam, "allowed: %s", exam_list(exam, allowed));
    if (any(without(exam->hot, allowed)))
        exam_fail(exam, "echo %s > '%s/cpuset.cpus' # likewise its parents; systemd: AllowedCPUs=",
                  exam_list(exam, either(allowed, exam->hot)), group.path);
}

/* Kernels before 6.7 list isolated partitions nowhere but in each one. */
struct hp_cpuset hp_priv_isolated_partition(struct exam *exam)
{
    struct group group;
    struct hp_cpuset cpus;
    if (read_cpuset(exam, &group, &cpus) &&
        is(exam_peek(exam, "%s/cpuset.cpus.partition", group.path), "isolated"))
        return cpus;
    return (struct hp_cpuset){{0}};
}

const struct probe hp_priv_probes_cgroup[] = {
    {"cgroup_quota", cgroup_quota, 0,
     "A spinner uses up any quota, and then the whole group waits for the next period.", NULL},
    {"cgroup_cpuset", cgroup_cpuset, ON_CPUS, "No thread can be pinned outside its cpuset.", NULL},
    {0},
};
