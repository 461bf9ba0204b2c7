/* A process's cgroups, of version 1 or 2. A limit on any ancestor binds it too. */
#include "tool/common/text.h"
#include "tool/use/use.h"

#define MEMORY_STALL_SHARE 0.01

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT_BYTES 4e18

struct cgroup {
    struct survey *survey;
    bool v2;
    const char *mount;
    char *path; /* below the mount: empty, or with a leading slash */
};

static const char *copy_word(struct survey *survey, const char *line, int index)
{
    const char *word = word_at(line, index);
    return word ? survey_text(survey, "%.*s", (int)strcspn(word, " \n"), word) : "";
}

static bool lists(struct survey *survey, const char *list, const char *item)
{
    return strstr(survey_text(survey, ",%s,", list), survey_text(survey, ",%s,", item));
}

/* The process's place in the hierarchy with that controller; "" names the one of version 2. */
static const char *path_in(struct survey *survey, const char *line, const char *controller)
{
    for (; line; line = next_line(line)) {
        char *list = strchr(survey_text(survey, "%.*s", (int)strcspn(line, "\n"), line), ':');
        char *path = list ? strchr(++list, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (lists(survey, list, controller))
            return path;
    }
    return NULL;
}

static bool locate(struct cgroup *cgroup, struct survey *survey, const char *membership,
                   const char *controller)
{
    const char *path = path_in(survey, membership, controller);
    *cgroup = (struct cgroup){.survey = survey, .v2 = !path};
    path = path ? path : path_in(survey, membership, "");
    const char *line =
        path && strncmp(path, "/..", 3) != 0 ? survey_read(survey, "/proc/self/mountinfo") : NULL;
    for (; line; line = next_line(line)) {
        const char *rest = strstr(line, " - ");
        if (strcmp(copy_word(survey, rest, 1), cgroup->v2 ? "cgroup2" : "cgroup") != 0 ||
            (!cgroup->v2 && !lists(survey, copy_word(survey, rest, 3), controller)))
            continue;
        /* A container may have only its own part of the hierarchy mounted. */
        const char *top = copy_word(survey, line, 3);
        size_t length = strcmp(top, "/") ? strlen(top) : 0;
        if (strncmp(path, top, length) != 0 || (path[length] && path[length] != '/'))
            continue;
        cgroup->mount = copy_word(survey, line, 4);
        cgroup->path = survey_text(survey, "%s", strcmp(path, "/") ? path + length : "");
        return true;
    }
    return false;
}

static const char *path_of(const struct cgroup *cgroup, const char *file)
{
    return survey_text(cgroup->survey, "%s%s/%s", cgroup->mount, cgroup->path, file);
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
                      *cgroup->path ? cgroup->path : "/");
}

/* Version 1 keeps it under another controller, which must then have the same group. */
static double used_ns_of(const struct cgroup *cgroup, const struct cgroup *account)
{
    if (cgroup->v2)
        return 1000 * gain_in(cgroup, "cpu.stat", "usage_usec");
    const struct cgroup twin = {cgroup->survey, false, account->mount, cgroup->path};
    size_t length = strlen(cgroup->path);
    bool within = account->path && !strncmp(account->path, cgroup->path, length) &&
                  (!account->path[length] || account->path[length] == '/');
    return within ? gain_in(&twin, "cpuacct.usage", NULL) : NAN;
}

static void examine_cpu(const struct cgroup *cgroup, const struct cgroup *account, bool is_own)
{
    struct survey *survey = cgroup->survey;
    const char *max = read_file(cgroup, "cpu.max");
    double quota = cgroup->v2 ? number_at(max, 0) / number_at(max, 1)
                              : number_in(read_file(cgroup, "cpu.cfs_quota_us")) /
                                    number_in(read_file(cgroup, "cpu.cfs_period_us"));
    if ((!is_own && !(quota > 0)) || !survey_is_new(survey, "%s", path_of(cgroup, "cpu")))
        return;
    double cpus = used_ns_of(cgroup, account) / 1e9 / survey->seconds;
    double throttles = gain_in(cgroup, "cpu.stat", "nr_throttled");
    double periods = gain_in(cgroup, "cpu.stat", "nr_periods");
    double throttled_ns = cgroup->v2 ? 1000 * gain_in(cgroup, "cpu.stat", "throttled_usec")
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
                                cgroup->v2 ? "max" : "-1",
                                path_of(cgroup, cgroup->v2 ? "cpu.max" : "cpu.cfs_quota_us")),
                    "its CPU quota stopped it in %.0f of %.0f periods, for %s in all", throttles,
                    periods, text_duration(throttled_ns).text);
}

static void examine_memory_limit(const struct cgroup *cgroup, bool is_own)
{
    struct survey *survey = cgroup->survey;
    double limit_bytes = cgroup->v2 ? fmin(number_in(read_file(cgroup, "memory.max")),
                                           number_in(read_file(cgroup, "memory.high")))
                                    : number_in(read_file(cgroup, "memory.limit_in_bytes"));
    bool limited = limit_bytes < NO_LIMIT_BYTES;
    if ((!is_own && !limited) || !survey_is_new(survey, "%s", path_of(cgroup, "memory")))
        return;
    double used_bytes =
        number_in(read_file(cgroup, cgroup->v2 ? "memory.current" : "memory.usage_in_bytes"));
    double hits = cgroup->v2 ? gain_in(cgroup, "memory.events", "high") +
                                   gain_in(cgroup, "memory.events", "max")
                             : gain_in(cgroup, "memory.failcnt", NULL);
    double kills = gain_in(cgroup, cgroup->v2 ? "memory.events" : "memory.oom_control", "oom_kill");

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

static bool climb(struct cgroup *cgroup)
{
    char *last = strrchr(cgroup->path, '/');
    if (last)
        *last = '\0';
    return last;
}

void examine_cgroups(struct survey *survey, int pid)
{
    const char *membership = pid ? survey_read(survey, "/proc/%d/cgroup", pid)
                                 : survey_read(survey, "/proc/self/cgroup");
    struct cgroup cpu, account, memory;
    locate(&account, survey, membership, "cpuacct");
    bool has_cpu = locate(&cpu, survey, membership, "cpu");
    bool has_memory = locate(&memory, survey, membership, "memory");
    if (!has_cpu || !has_memory)
        survey_note(survey,
                    "A cgroup is out of sight: run this on the host, with /sys/fs/cgroup mounted.");
    for (bool is_own = true; has_cpu && (is_own || climb(&cpu)); is_own = false)
        examine_cpu(&cpu, &account, is_own);
    for (bool is_own = true; has_memory && (is_own || climb(&memory)); is_own = false)
        examine_memory_limit(&memory, is_own);
}
