#include "tool/flame/record.h"
#include "base/units.h"
#include "tool/common/cli.h"
#include "tool/common/text.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct task {
    char name[64];
    char state; /* 0 if there is no such task */
    uint64_t process, threads, switches;
};

static struct task read_task(uint64_t id)
{
    struct task task = {0};
    char line[256];
    snprintf(line, sizeof line, "/proc/%" PRIu64 "/status", id);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *value = line;
        const char *key = strsep(&value, "\t");
        if (!value)
            continue;
        if (!strcmp(key, "Name:"))
            snprintf(task.name, sizeof task.name, "%.*s", (int)strcspn(value, "\n"), value);
        else if (!strcmp(key, "State:"))
            task.state = *value;
        else if (!strcmp(key, "Tgid:"))
            task.process = strtoull(value, NULL, 10);
        else if (!strcmp(key, "Threads:"))
            task.threads = strtoull(value, NULL, 10);
        else if (strstr(key, "ctxt_switches:"))
            task.switches += strtoull(value, NULL, 10);
    }
    if (file)
        fclose(file);
    return task;
}

static bool target_ended(struct flame_recording *recording)
{
    struct task task = read_task(recording->tid ? recording->tid : recording->pid);
    /* A process goes on after its first thread has ended. */
    bool dead = (task.state == 'Z' || task.state == 'X') && (recording->tid || task.threads < 2);
    recording->target_ended |= !task.state || dead;
    return recording->target_ended;
}

static int find_target(struct flame_recording *recording, struct flame_profile *profile,
                       struct hp_error *err)
{
    char self[24] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return hp_error_set(err, -ESRCH, HP_CAUSE_UNSUPPORTED, "mount this one's own /proc",
                            "/proc is not that of this pid namespace");
    uint64_t id = recording->tid ? recording->tid : recording->pid;
    const char *kind = recording->tid ? "thread" : "process";
    struct task task = read_task(id);
    if (target_ended(recording))
        return hp_error_set(err, -ESRCH, HP_CAUSE_NOT_FOUND,
                            "for one in a container, give the id that it has out here",
                            "there is no running %s %" PRIu64, kind, id);
    if (!recording->tid && task.process != id)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, "give it as --tid",
                            "%" PRIu64 " is a thread of process %" PRIu64, id, task.process);
    recording->pid = task.process;
    snprintf(profile->subject, sizeof profile->subject, "%s (%s %" PRIu64 ")", task.name, kind, id);
    return 0;
}

uint64_t flame_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void flame_record_until(struct flame_recording *recording, struct flame_tool *tool,
                        uint64_t deadline_ns)
{
    while (!flame_tool_ended(tool) && !target_ended(recording) && !cli_interrupted() &&
           flame_now_ns() < deadline_ns)
        usleep(20000);
    flame_tool_stop(tool);
    target_ended(recording);
    /* Folding can take long, and another Ctrl-C gives it up. */
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

int flame_never_began(struct flame_recording *recording, struct hp_error *err)
{
    return hp_error_set(err, -ECANCELED, HP_CAUSE_SYSTEM, NULL, "%s before the recording began",
                        target_ended(recording) ? "the target ended"
                        : cli_interrupted()     ? "interrupted"
                                                : "the tool gave up");
}

/* For each thread that is not runnable, by its id: how often it has been switched. */
static json_t *list_sleepers(const struct flame_recording *recording)
{
    json_t *sleepers = allocated(json_object());
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/task", recording->pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t id = strtoull(entry->d_name, NULL, 10);
        struct task task = read_task(id);
        if (task.state && !strchr("RZX", task.state) && (!recording->tid || id == recording->tid))
            json_object_set_new(sleepers, entry->d_name, json_integer((json_int_t)task.switches));
    }
    if (folder)
        closedir(folder);
    return sleepers;
}

/* No tool sees a thread that is never switched, and its absence must not read as health. */
static size_t count_unseen(const struct flame_recording *recording, json_t *sleepers_before,
                           bool empty)
{
    json_t *sleepers = list_sleepers(recording), *switches;
    const char *id;
    size_t unseen = 0;
    json_object_foreach(sleepers_before, id, switches)
        unseen += json_equal(switches, json_object_get(sleepers, id)) != 0;
    /* Those that fell asleep while the tool was starting count too. */
    unseen = empty && recording->off_cpu ? json_object_size(sleepers) : unseen;
    json_decref(sleepers);
    return unseen;
}

static void add_notes(const struct flame_recording *recording, struct flame_profile *profile,
                      size_t unseen)
{
    double broken = flame_share(&profile->tree, AFTER, recording->broken_weight);
    if (recording->target_ended || cli_interrupted())
        flame_note(profile, "Cut short: %s.",
                   recording->target_ended ? "the target ended" : "interrupted");
    if (unseen)
        flame_note(profile, "Not shown: %zu thread%s that slept from start to end.", unseen,
                   unseen == 1 ? "" : "s");
    else if (!profile->tree.root.total[AFTER])
        flame_note(profile, recording->off_cpu ? "It was not seen to leave its CPU."
                                               : "No sample found it on a CPU.");
    if (broken >= 1)
        flame_note(profile, "%.0f%% is in stacks that break off at [unknown]%s.", broken,
                   recording->dwarf ? "" : ": some code has no frame pointers, so try --dwarf");
    if (profile->tree.overflowed)
        flame_note(profile, "Past %d different frames, the rest were counted in their callers.",
                   FLAME_MAX_FRAMES);
}

int flame_record(struct flame_recording *recording, struct flame_profile *profile,
                 struct hp_error *err)
{
    int rc = find_target(recording, profile, err);
    if (rc)
        return rc;
    cli_catch_signals();
    profile->tree.off_cpu = recording->off_cpu;
    json_t *sleepers = list_sleepers(recording);
    rc = recording->off_cpu && !recording->dwarf ? flame_record_bpftrace(recording, profile, err)
                                                 : flame_record_perf(recording, profile, err);
    if (!rc) {
        size_t used = strlen(profile->subject);
        snprintf(profile->subject + used, sizeof profile->subject - used, " for %s",
                 text_duration((double)recording->length_ns).text);
        add_notes(recording, profile,
                  count_unseen(recording, sleepers, !profile->tree.root.total[AFTER]));
    }
    json_decref(sleepers);
    return rc;
}
