/* The kernel's own chores. */
#include "diag/doctor/exam.h"

static void workqueues(struct exam *exam)
{
    static const char *const queues[][2] = {
        {"unbound", "/sys/devices/virtual/workqueue/cpumask"},
        {"writeback", "/sys/bus/workqueue/devices/writeback/cpumask"},
    };
    /* The first mask limits the second. */
    struct hp_cpuset limit = exam->online;
    for (size_t i = 0; i < 2; i++) {
        struct hp_cpuset cpus;
        if (!exam_mask(exam, exam_read(exam, "%s", queues[i][1]), &cpus))
            continue;
        limit = both(limit, any(both(limit, cpus)) ? cpus : limit);
        exam_found(exam, "%s on %s", queues[i][0], exam_list(exam, limit));
        if (any(both(limit, exam->hot)))
            exam_warn(exam, "echo %s > %s", housekeeping_mask(exam), queues[i][1]);
    }
}

static void watchdogs(struct exam *exam)
{
    struct hp_cpuset cpus;
    exam_sysctl(exam, "kernel.nmi_watchdog", 0, 0, 0);
    if (is(exam_peek(exam, "/proc/sys/kernel/watchdog"), "0")) {
        exam_found(exam, "watchdog is 0");
    } else if (exam_cpus(exam, exam_read(exam, "/proc/sys/kernel/watchdog_cpumask"), &cpus)) {
        exam_found(exam, "watchdog on %s", exam_list(exam, both(cpus, exam->online)));
        if (any(both(cpus, exam->hot)))
            exam_warn(exam, "sysctl kernel.watchdog_cpumask=%s", housekeeping_list(exam));
    }
}

static void vmstat_timer(struct exam *exam)
{
    exam_sysctl(exam, "vm.stat_interval", 10, LONG_MAX, 120);
}

static void timer_migration(struct exam *exam)
{
    exam_sysctl(exam, "kernel.timer_migration", LONG_MIN, LONG_MAX, 0);
    exam_ungraded(exam);
}

static void machine_checks(struct exam *exam)
{
    long ignored;
    const char *text = exam_read(exam, "/sys/devices/system/machinecheck/machinecheck0/ignore_ce");
    if (exam_number(exam, text, &ignored))
        exam_found(exam, "ignore_ce is %ld", ignored);
    exam_ungraded(exam);
}

static void console(struct exam *exam)
{
    long level;
    if (!exam_first_number(exam, exam_read(exam, "/proc/sys/kernel/printk"), &level))
        return;
    exam_found(exam, "log level %ld", level);
    if (level > 4)
        exam_warn(exam, "dmesg -n 4");
}

static void mitigations(struct exam *exam)
{
    static const char folder[] = CPU_DIR "/vulnerabilities";
    const char *const *name = exam_folder(exam, folder, "");
    if (!*name) {
        exam_gap(exam, "there is no %s", folder);
        return;
    }
    size_t mitigated = 0, open = 0, total = 0;
    for (; *name; name++, total++) {
        const char *state = exam_read(exam, "%s/%s", folder, *name);
        mitigated += state && strstr(state, "Mitigation");
        open += state && !strncmp(state, "Vulnerable", strlen("Vulnerable"));
    }
    exam_found(exam, "of %zu flaws, %zu mitigated and %zu open", total, mitigated, open);
    exam_ungraded(exam);
}

const struct probe hp_priv_probes_kernel[] = {
    {"workqueues", workqueues, ON_CPUS, "A kernel worker can hold a CPU for milliseconds.", NULL},
    {"watchdogs", watchdogs, ON_CPUS, "The lockup detectors interrupt each CPU that they watch.",
     NULL},
    {"vmstat_timer", vmstat_timer, 0, "Each CPU stops this often to fold its memory counters.",
     NULL},
    {"timer_migration", timer_migration, 0, "Advice differs on this, so measure both ways.", NULL},
    {"machine_checks", machine_checks, 0,
     "Polling for corrected errors interrupts each CPU; ignore_ce=1 stops it and loses the "
     "reports.",
     NULL},
    {"console", console, 0, "The CPU that logs a message waits while the console prints it.", NULL},
    {"mitigations", mitigations, 0,
     "They make system calls dearer. Whether to keep them is a decision about security.", NULL},
    {0},
};
