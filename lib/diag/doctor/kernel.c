/* The kernel's periodic work. */
#include "diag/doctor/scan.h"

static void workqueues(struct scan *scan)
{
    static const char *const queues[][2] = {
        {"unbound", "/sys/devices/virtual/workqueue/cpumask"},
        {"writeback", "/sys/bus/workqueue/devices/writeback/cpumask"},
    };
    /* The first mask limits the second. */
    struct hp_cpuset limit = scan->online;
    for (size_t i = 0; i < 2; i++) {
        struct hp_cpuset cpus;
        if (!scan_mask(scan, scan_read(scan, "%s", queues[i][1]), &cpus))
            continue;
        limit = both(limit, any(both(limit, cpus)) ? cpus : limit);
        scan_found(scan, "%s on %s", queues[i][0], scan_list(scan, limit));
        if (any(both(limit, scan->hot)))
            scan_warn(scan, "echo %s > %s", housekeeping_mask(scan), queues[i][1]);
    }
}

static void watchdogs(struct scan *scan)
{
    struct hp_cpuset cpus;
    scan_sysctl(scan, "kernel.nmi_watchdog", 0, 0, 0);
    if (is(scan_peek(scan, "/proc/sys/kernel/watchdog"), "0")) {
        scan_found(scan, "watchdog is 0");
    } else if (scan_cpus(scan, scan_read(scan, "/proc/sys/kernel/watchdog_cpumask"), &cpus)) {
        scan_found(scan, "watchdog on %s", scan_list(scan, both(cpus, scan->online)));
        if (any(both(cpus, scan->hot)))
            scan_warn(scan, "sysctl kernel.watchdog_cpumask=%s", housekeeping_list(scan));
    }
}

static void vmstat_timer(struct scan *scan)
{
    scan_sysctl(scan, "vm.stat_interval", 10, LONG_MAX, 120);
}

static void timer_migration(struct scan *scan)
{
    scan_sysctl(scan, "kernel.timer_migration", LONG_MIN, LONG_MAX, 0);
    scan_ungraded(scan);
}

static void machine_checks(struct scan *scan)
{
    long ignored;
    const char *text = scan_read(scan, "/sys/devices/system/machinecheck/machinecheck0/ignore_ce");
    if (scan_number(scan, text, &ignored))
        scan_found(scan, "ignore_ce is %ld", ignored);
    scan_ungraded(scan);
}

static void console(struct scan *scan)
{
    long level;
    if (!scan_first_number(scan, scan_read(scan, "/proc/sys/kernel/printk"), &level))
        return;
    scan_found(scan, "log level %ld", level);
    if (level > 4)
        scan_warn(scan, "dmesg -n 4");
}

static void mitigations(struct scan *scan)
{
    static const char folder[] = CPU_DIR "/vulnerabilities";
    const char *const *name = scan_folder(scan, folder, "");
    if (!*name) {
        scan_gap(scan, "there is no %s", folder);
        return;
    }
    size_t mitigated = 0, open = 0, total = 0;
    for (; *name; name++, total++) {
        const char *state = scan_read(scan, "%s/%s", folder, *name);
        mitigated += state && strstr(state, "Mitigation");
        open += state && !strncmp(state, "Vulnerable", strlen("Vulnerable"));
    }
    scan_found(scan, "of %zu flaws, %zu mitigated and %zu open", total, mitigated, open);
    scan_ungraded(scan);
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
