/* The program that is being recorded, as /proc shows it, and the wait for the recording's end. */
#include "os/text.h"
#include "tool/common/text.h"
#include "tool/flame/record.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    interrupted |= number != SIGHUP;
}

void flame_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

bool flame_interrupted(void)
{
    return interrupted;
}

struct task {
    char name[64];
    char state; /* 0 if there is no such task */
    uint64_t process, threads, switches;
};

static uint64_t count_in(const char *status, const char *key)
{
    const char *value = field_value(status, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

static struct task read_task(uint64_t id)
{
    char status[65536];
    hp_priv_read_text(status, sizeof status, "/proc/%" PRIu64 "/status", id);
    const char *name = field_value(status, "Name"), *state = field_value(status, "State");
    if (!name || !state)
        return (struct task){0};
    struct task task = {.state = *state,
                        .process = count_in(status, "Tgid"),
                        .threads = count_in(status, "Threads"),
                        .switches = count_in(status, "voluntary_ctxt_switches") +
                                    count_in(status, "nonvoluntary_ctxt_switches")};
    snprintf(task.name, sizeof task.name, "%.*s", (int)strcspn(name, "\n"), name);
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

int flame_find_target(struct flame_recording *recording, struct flame_profile *profile,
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

void flame_record_until(struct flame_recording *recording, struct flame_tool *tool,
                        uint64_t deadline_ns)
{
    while (!flame_tool_ended(tool) && !target_ended(recording) && !flame_interrupted() &&
           monotonic_ns() < deadline_ns)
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
                        : flame_interrupted()   ? "interrupted"
                                                : "the tool gave up");
}

json_t *flame_list_sleepers(const struct flame_recording *recording)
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
