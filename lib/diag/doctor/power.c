/* Frequency and sleep states. */
#include "diag/doctor/exam.h"

/* C1 wakes within this. */
#define SHALLOW_US 2

/* The hot CPUs on which a file has another value. Those that have it at all are added to seen. */
static struct hp_cpuset differing(struct exam *exam, const char *file, const char *wanted,
                                  struct hp_cpuset *seen)
{
    struct hp_cpuset wrong = {{0}};
    const char *shown = NULL;
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        const char *value = exam_peek(exam, CPU_DIR "/cpu%d/%s", cpu, file);
        if (!value)
            continue;
        hp_cpuset_add(seen, cpu);
        shown = any(wrong) ? shown : value;
        if (!is(value, wanted))
            hp_cpuset_add(&wrong, cpu);
    }
    if (shown)
        exam_found(exam, "%s is %.40s on %s", strchr(file, '/') + 1, shown,
                   exam_list(exam, any(wrong) ? wrong : *seen));
    return wrong;
}

static void require_on_all(struct exam *exam, struct hp_cpuset seen, const char *file)
{
    struct hp_cpuset unseen = without(exam->hot, seen);
    if (any(unseen))
        exam_gap(exam, "there is no " CPU_DIR "/cpu%d/%s", hp_cpuset_next(&unseen, -1), file);
}

static void governor(struct exam *exam)
{
    static const char file[] = "cpufreq/scaling_governor";
    struct hp_cpuset seen = {{0}};
    struct hp_cpuset wrong = differing(exam, file, "performance", &seen);
    if (any(wrong))
        exam_warn(exam, "cpupower -c %s frequency-set -g performance", exam_list(exam, wrong));
    require_on_all(exam, seen, file);
}

static void energy_bias(struct exam *exam)
{
    static const char bias[] = "power/energy_perf_bias";
    static const char preference[] = "cpufreq/energy_performance_preference";
    struct hp_cpuset seen = {{0}};
    struct hp_cpuset wrong = differing(exam, bias, "0", &seen);
    if (any(wrong))
        exam_warn(exam, "cpupower -c %s set -b 0", exam_list(exam, wrong));
    wrong = differing(exam, preference, "performance", &seen);
    HP_CPUSET_FOR_EACH(cpu, &wrong)
        exam_warn(exam, "echo performance > " CPU_DIR "/cpu%d/%s", cpu, preference);
    require_on_all(exam, seen, bias);
}

/* The longest wake-up of the states that a CPU may enter. */
static long slowest_state_us(struct exam *exam, int cpu, long limit_us)
{
    const char *folder = exam_text(exam, CPU_DIR "/cpu%d/cpuidle", cpu);
    const char *const *state = exam_folder(exam, folder, "state");
    if (!*state)
        exam_gap(exam, "there is no %s", folder);
    long slowest_us = 0;
    for (long wake_us, off; *state; state++)
        if (exam_number(exam, exam_read(exam, "%s/%s/latency", folder, *state), &wake_us) &&
            exam_number(exam, exam_read(exam, "%s/%s/disable", folder, *state), &off) && !off &&
            wake_us <= limit_us && wake_us > slowest_us)
            slowest_us = wake_us;
    return slowest_us;
}

static void c_states(struct exam *exam)
{
    /* These two only refine the answer, and an ordinary user cannot read the first. */
    long limit_us;
    if (!exam_number(exam, exam_peek(exam, SAMPLED "/cpu_dma_latency"), &limit_us) || limit_us < 0)
        limit_us = LONG_MAX;
    struct hp_cpuset woken = either(exam->hot, both(hp_priv_nic_irq_cpus(exam), exam->online));
    bool polls = is(exam_boot_value(exam, "idle"), "poll");
    exam->verdict = (struct verdict){.status = HP_CHECK_OK};
    if (polls) {
        exam_found(exam, "idle=poll");
        return;
    }

    struct hp_cpuset deep = {{0}};
    long slowest_us = 0;
    HP_CPUSET_FOR_EACH(cpu, &woken) {
        long wake_us = slowest_state_us(exam, cpu, limit_us);
        slowest_us = wake_us > slowest_us ? wake_us : slowest_us;
        if (wake_us > SHALLOW_US)
            hp_cpuset_add(&deep, cpu);
    }
    if (any(deep) || !exam->verdict.gap)
        exam_found(exam, "up to %ld us to wake %s", slowest_us,
                   exam_list(exam, any(deep) ? deep : woken));
    if (any(deep))
        exam_warn(exam, "cpupower -c %s idle-set -D %d", exam_list(exam, deep), SHALLOW_US + 1);
}

static void turbo(struct exam *exam)
{
    long value;
    const char *off = exam_peek(exam, CPU_DIR "/intel_pstate/no_turbo");
    if (exam_number(exam, off ? off : exam_read(exam, CPU_DIR "/cpufreq/boost"), &value))
        exam_found(exam, (off ? !value : value) ? "on" : "off");
    exam_ungraded(exam);
}

static void frequency_driver(struct exam *exam)
{
    const char *driver =
        exam_read(exam, CPU_DIR "/cpu%d/cpufreq/scaling_driver", hp_cpuset_next(&exam->hot, -1));
    if (driver && *driver)
        exam_found(exam, "%.40s", driver);
    else
        exam_garbled(exam);
    exam_ungraded(exam);
}

static void throttling(struct exam *exam)
{
    static const char *const kinds[] = {"core", "package"};
    struct hp_cpuset rising = {{0}};
    long most = 0;
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        for (size_t i = 0; i < 2; i++) {
            const char *file =
                exam_text(exam, CPU_DIR "/cpu%d/thermal_throttle/%s_throttle_count", cpu, kinds[i]);
            long count, before, after;
            if (!exam_number(exam, exam_read(exam, "%s", file), &count))
                return;
            most = count > most ? count : most;
            if (count && exam_number(exam, exam_read(exam, BEFORE "%s", file), &before) &&
                exam_number(exam, exam_read(exam, AFTER "%s", file), &after) && after != before)
                hp_cpuset_add(&rising, cpu);
        }
    }
    exam_found(exam, "%ld times since boot", most);
    if (any(rising)) {
        exam_found(exam, "rising on %s", exam_list(exam, rising));
        exam_warn(exam, "improve the cooling, or turn turbo off in the BIOS");
    }
}

static void uncore(struct exam *exam)
{
    static const char folder[] = CPU_DIR "/intel_uncore_frequency";
    const char *const *die = exam_folder(exam, folder, "");
    if (!*die && exam_is_intel(exam))
        exam_gap(exam, "there is no %s", folder);
    for (long least, most; *die; die++) {
        if (!exam_number(exam, exam_read(exam, "%s/%s/min_freq_khz", folder, *die), &least) ||
            !exam_number(exam, exam_read(exam, "%s/%s/max_freq_khz", folder, *die), &most))
            continue;
        exam_found(exam, "%ld to %ld MHz", least / 1000, most / 1000);
        if (least != most)
            exam_warn(exam, "echo %ld > %s/%s/min_freq_khz", most, folder, *die);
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
