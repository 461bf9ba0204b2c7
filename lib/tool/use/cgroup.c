/* A process's cgroups, of version 1 or 2. A limit on any ancestor binds it too. */
#include "os/cgroup.h"
#include "tool/common/text.h"
#include "tool/use/use.h"

#define MEMORY_STALL_SHARE 0.01

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT_BYTES 4e18

struct cgroup {
    struct survey *survey;
    struct hp_priv_cgroup at;
};

static bool is_v2(const struct cgroup *cgroup)
{
    return !cgroup->at.is_v1;
}

static const char *name_of(const struct cgroup *cgroup)
{
    return cgroup->at.folder + cgroup->at.mount_length;
}

static const char *path_of(const struct cgroup *cgroup, const char *file)
{
    return survey_text(cgroup->survey, "%s/%s", cgroup->at.folder, file);
}

static const char *read_file(const struct cgroup *cgroup, const char *file)
{
    return survey_read(cgroup->survey, "%s", path_of(cgroup, file));
}

/* Of a line of a file, or of the whole file if key is NULL. */
static double gain_in(const struct cgroup *cgroup, const char *file, const char *key)
{
    const char *text = read_file(cgroup, file);
    return survey_gain(cgroup->survey, key ? number_after(text, key) : number_in(text), "%s %s",
                       path_of(cgroup, file), key ? key : "");
}

static struct row *add_row(const struct cgroup *cgroup, const char *controller)
{
    return survey_add(cgroup->survey, "cgroup", "%s %s", controller,
                      *name_of(cgroup) ? name_of(cgroup) : "/");
}

/* Version 1 keeps it under another controller, which must then have the same group. */
static double used_ns_of(const struct cgroup *cgroup, const struct cgroup *account)
{
    if (is_v2(cgroup))
        return 1000 * gain_in(cgroup, "cpu.stat", "usage_usec");
    struct cgroup same = *account;
    while (strcmp(name_of(&same), name_of(cgroup)) != 0)
        if (!hp_priv_cgroup_to_parent(&same.at))
            return NAN;
    return *same.at.folder ? gain_in(&same, "cpuacct.usage", NULL) : NAN;
}

static void examine_cpu(const struct cgroup *cgroup, const struct cgroup *account, bool is_own)
{
    struct survey *survey = cgroup->survey;
    const char *max = read_file(cgroup, "cpu.max");
    double quota = is_v2(cgroup) ? number_at(max, 0) / number_at(max, 1)
                                 : number_in(read_file(cgroup, "cpu.cfs_quota_us")) /
                                       number_in(read_file(cgroup, "cpu.cfs_period_us"));
    if ((!is_own && !(quota > 0)) || !survey_is_new(survey, "%s", path_of(cgroup, "cpu")))
        return;
    double cpus = used_ns_of(cgroup, account) / 1e9 / survey->seconds;
    double throttles = gain_in(cgroup, "cpu.stat", "nr_throttled");
    double periods = gain_in(cgroup, "cpu.stat", "nr_periods");
    double throttled_ns = is_v2(cgroup) ? 1000 * gain_in(cgroup, "cpu.stat", "throttled_usec")
                                        : gain_in(cgroup, "cpu.stat", "throttled_time");

    struct row *row = add_row(cgroup, "cpu");
    if (quota > 0)
        row_load(row, cpus / quota, "quota of %.3g CPUs", quota);
    else if (isfinite(cpus))
        row_load(row, NAN, "%.2f CPUs, no quota", cpus);
    else
        row_load(row, NAN, "no quota");
    row_wait(row, throttled_ns / 1e9 / survey->seconds, "throttled");
    survey_pressure(survey, row, path_of(cgroup, "cpu.pressure"));
    if (throttles > 0)
        row_suspect(row, SUSPECT_QUOTA, throttled_ns,
                    survey_text(survey, "lift the quota where it is set, or: echo %s > %s",
                                is_v2(cgroup) ? "max" : "-1",
                                path_of(cgroup, is_v2(cgroup) ? "cpu.max" : "cpu.cfs_quota_us")),
                    "its CPU quota stopped it in %.0f of %.0f periods, for %s in all", throttles,
                    periods, text_duration(throttled_ns).text);
}

static void examine_memory_limit(const struct cgroup *cgroup, bool is_own)
{
    struct survey *survey = cgroup->survey;
    double limit_bytes = is_v2(cgroup) ? fmin(number_in(read_file(cgroup, "memory.max")),
                                              number_in(read_file(cgroup, "memory.high")))
                                       : number_in(read_file(cgroup, "memory.limit_in_bytes"));
    bool limited = limit_bytes < NO_LIMIT_BYTES;
    if ((!is_own && !limited) || !survey_is_new(survey, "%s", path_of(cgroup, "memory")))
        return;
    double used_bytes =
        number_in(read_file(cgroup, is_v2(cgroup) ? "memory.current" : "memory.usage_in_bytes"));
    double hits = is_v2(cgroup) ? gain_in(cgroup, "memory.events", "high") +
                                      gain_in(cgroup, "memory.events", "max")
                                : gain_in(cgroup, "memory.failcnt", NULL);
    double kills =
        gain_in(cgroup, is_v2(cgroup) ? "memory.events" : "memory.oom_control", "oom_kill");

    struct row *row = add_row(cgroup, "memory");
    if (limited)
        row_load(row, used_bytes / limit_bytes, "%s of %s", size_text(used_bytes).text,
                 size_text(limit_bytes).text);
    else if (isfinite(used_bytes))
        row_load(row, NAN, "%s, no limit", size_text(used_bytes).text);
    double pressure = survey_pressure(survey, row, path_of(cgroup, "memory.pressure"));
    row_queue(row, hits, "times at the limit");
    row_fail(row, kills, "OOM kills");
    const char *fix = "raise its limit, or use less; files that it reads and writes count too";
    if (hits > 0 || pressure >= MEMORY_STALL_SHARE)
        row_suspect(row, SUSPECT_MEMORY, 1 + fmax(0, pressure), fix, "it waited for memory (%s)",
                    row->waiting);
    if (kills > 0)
        row_suspect(row, SUSPECT_HALTED, 1, fix, "a process in it was killed for lack of memory");
}

void examine_cgroups(struct survey *survey, int pid)
{
    const char *membership = pid ? survey_read(survey, "/proc/%d/cgroup", pid)
                                 : survey_read(survey, "/proc/self/cgroup");
    const char *mounts = survey_read(survey, "/proc/self/mountinfo");
    struct cgroup cpu = {.survey = survey}, account = cpu, memory = cpu;
    hp_priv_cgroup_find(&account.at, "cpuacct", membership, mounts);
    bool has_cpu = mounts && hp_priv_cgroup_find(&cpu.at, "cpu", membership, mounts);
    bool has_memory = mounts && hp_priv_cgroup_find(&memory.at, "memory", membership, mounts);
    if (!has_cpu || !has_memory)
        survey_note(survey,
                    "A cgroup is out of sight: run this on the host, with /sys/fs/cgroup mounted.");
    for (bool is_own = true; has_cpu && (is_own || hp_priv_cgroup_to_parent(&cpu.at));
         is_own = false)
        examine_cpu(&cpu, &account, is_own);
    for (bool is_own = true; has_memory && (is_own || hp_priv_cgroup_to_parent(&memory.at));
         is_own = false)
        examine_memory_limit(&memory, is_own);
}
