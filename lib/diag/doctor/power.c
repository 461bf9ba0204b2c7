/* Frequency and sleep states. */
#include "diag/doctor/scan.h"

/* C1 wakes within this. */
#define SHALLOW_US 2

/* The hot CPUs on which a file has another value. Those that have it at all are added to seen. */
static struct hp_cpuset differing(struct scan *scan, const char *file, const char *wanted,
                                  struct hp_cpuset *seen)
{
    struct hp_cpuset wrong = {{0}};
    const char *shown = NULL;
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        const char *value = scan_peek(scan, CPU_DIR "/cpu%d/%s", cpu, file);
        if (!value)
            continue;
        hp_cpuset_add(seen, cpu);
        shown = any(wrong) ? shown : value;
        if (!is(value, wanted))
            hp_cpuset_add(&wrong, cpu);
    }
    if (shown)
        scan_found(scan, "%s is %.40s on %s", strchr(file, '/') + 1, shown,
                   scan_list(scan, any(wrong) ? wrong : *seen));
    return wrong;
}

static void require_on_all(struct scan *scan, struct hp_cpuset seen, const char *file)
{
    struct hp_cpuset unseen = without(scan->hot, seen);
    if (any(unseen))
        scan_gap(scan, "there is no " CPU_DIR "/cpu%d/%s", hp_cpuset_next(&unseen, -1), file);
}

static void governor(struct scan *scan)
{
    static const char file[] = "cpufreq/scaling_governor";
    struct hp_cpuset seen = {{0}};
    struct hp_cpuset wrong = differing(scan, file, "performance", &seen);
    if (any(wrong))
        scan_warn(scan, "cpupower -c %s frequency-set -g performance", scan_list(scan, wrong));
    require_on_all(scan, seen, file);
}

static void energy_bias(struct scan *scan)
{
    static const char bias[] = "power/energy_perf_bias";
    static const char preference[] = "cpufreq/energy_performance_preference";
    struct hp_cpuset seen = {{0}};
    struct hp_cpuset wrong = differing(scan, bias, "0", &seen);
    if (any(wrong))
        scan_warn(scan, "cpupower -c %s set -b 0", scan_list(scan, wrong));
    wrong = differing(scan, preference, "performance", &seen);
    HP_CPUSET_FOR_EACH(cpu, &wrong)
        scan_warn(scan, "echo performance > " CPU_DIR "/cpu%d/%s", cpu, preference);
    require_on_all(scan, seen, bias);
}

/* The longest wake-up of the states that a CPU may enter. */
static long slowest_state_us(struct scan *scan, int cpu, long limit_us)
{
    const char *folder = scan_text(scan, CPU_DIR "/cpu%d/cpuidle", cpu);
    const char *const *state = scan_folder(scan, folder, "state");
    if (!*state)
        scan_gap(scan, "there is no %s", folder);
    long slowest_us = 0;
    for (long wake_us, off; *state; state++)
        if (scan_number(scan, scan_read(scan, "%s/%s/latency", folder, *state), &wake_us) &&
            scan_number(scan, scan_read(scan, "%s/%s/disable", folder, *state), &off) && !off &&
            wake_us <= limit_us && wake_us > slowest_us)
            slowest_us = wake_us;
    return slowest_us;
}

static void c_states(struct scan *scan)
{
    /* These two only refine the answer, and an ordinary user cannot read the first. */
    long limit_us;
    if (!scan_number(scan, scan_peek(scan, SAMPLED "/cpu_dma_latency"), &limit_us) || limit_us < 0)
        limit_us = LONG_MAX;
    struct hp_cpuset woken = either(scan->hot, both(hp_priv_nic_irq_cpus(scan), scan->online));
    bool polls = is(scan_boot_value(scan, "idle"), "poll");
    scan->verdict = (struct verdict){.status = HP_CHECK_OK};
    if (polls) {
        scan_found(scan, "idle=poll");
        return;
    }

    struct hp_cpuset deep = {{0}};
    long slowest_us = 0;
    HP_CPUSET_FOR_EACH(cpu, &woken) {
        long wake_us = slowest_state_us(scan, cpu, limit_us);
        slowest_us = wake_us > slowest_us ? wake_us : slowest_us;
        if (wake_us > SHALLOW_US)
            hp_cpuset_add(&deep, cpu);
    }
    if (any(deep) || !scan->verdict.gap)
        scan_found(scan, "up to %ld us to wake %s", slowest_us,
                   scan_list(scan, any(deep) ? deep : woken));
    if (any(deep))
        scan_warn(scan, "cpupower -c %s idle-set -D %d", scan_list(scan, deep), SHALLOW_US + 1);
}

static void turbo(struct scan *scan)
{
    long value;
    const char *off = scan_peek(scan, CPU_DIR "/intel_pstate/no_turbo");
    if (scan_number(scan, off ? off : scan_read(scan, CPU_DIR "/cpufreq/boost"), &value))
        scan_found(scan, (off ? !value : value) ? "on" : "off");
    scan_ungraded(scan);
}

static void frequency_driver(struct scan *scan)
{
    const char *driver =
        scan_read(scan, CPU_DIR "/cpu%d/cpufreq/scaling_driver", hp_cpuset_next(&scan->hot, -1));
    if (driver && *driver)
        scan_found(scan, "%.40s", driver);
    else
        scan_garbled(scan);
    scan_ungraded(scan);
}

static void throttling(struct scan *scan)
{
    static const char *const kinds[] = {"core", "package"};
    struct hp_cpuset rising = {{0}};
    long most = 0;
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        for (size_t i = 0; i < 2; i++) {
            const char *file =
                scan_text(scan, CPU_DIR "/cpu%d/thermal_throttle/%s_throttle_count", cpu, kinds[i]);
            long count, before, after;
            if (!scan_number(scan, scan_read(scan, "%s", file), &count))
                return;
            most = count > most ? count : most;
            if (count && scan_number(scan, scan_read(scan, BEFORE "%s", file), &before) &&
                scan_number(scan, scan_read(scan, AFTER "%s", file), &after) && after != before)
                hp_cpuset_add(&rising, cpu);
        }
    }
    scan_found(scan, "%ld times since boot", most);
    if (any(rising)) {
        scan_found(scan, "rising on %s", scan_list(scan, rising));
        scan_warn(scan, "improve the cooling, or turn turbo off in the BIOS");
    }
}

static void uncore(struct scan *scan)
{
    static const char folder[] = CPU_DIR "/intel_uncore_frequency";
    const char *const *die = scan_folder(scan, folder, "");
    if (!*die && scan_is_intel(scan))
        scan_gap(scan, "there is no %s", folder);
    for (long least, most; *die; die++) {
        if (!scan_number(scan, scan_read(scan, "%s/%s/min_freq_khz", folder, *die), &least) ||
            !scan_number(scan, scan_read(scan, "%s/%s/max_freq_khz", folder, *die), &most))
            continue;
        scan_found(scan, "%ld to %ld MHz", least / 1000, most / 1000);
        if (least != most)
            scan_warn(scan, "echo %ld > %s/%s/min_freq_khz", most, folder, *die);
    }
}

static const char firmware[] = "look in the BIOS or the hypervisor, which keeps this from Linux";

const struct probe hp_priv_probes_power[] = {
    {"governor", governor, ON_CPUS, "Other governors speed up only after the burst has come.",
     firmware},
    {"energy_bias", energy_bias, ON_CPUS, "The processor can save power despite the governor.",
     firmware},
    {"c_states", c_states, ON_CPUS,
     "A core that sleeps below C1 is slow to wake, for a thread or for the NIC's interrupt.",
     firmware},
    {"turbo", turbo, 0, "Turbo is faster on the whole, and each step of frequency is a stall.",
     firmware},
    {"frequency_driver", frequency_driver, ON_CPUS,
     "Advice differs on intel_pstate=disable, so measure both ways.", firmware},
    {"throttling", throttling, ON_CPUS, "An overheated core slows down or pauses.", firmware},
    {"uncore", uncore, 0,
     "The L3 and PCIe slow down with the uncore. On AMD, fix the fabric's P-state in the BIOS.",
     "modprobe intel-uncore-frequency"},
    {0},
};
