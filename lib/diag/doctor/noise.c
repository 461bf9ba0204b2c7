/* The interrupts and stalls that were observed on the hot CPUs. */
#include "diag/doctor/scan.h"

/* A tickless CPU still takes an occasional interrupt, and the observer causes a few. */
#define QUIET_PER_S 10
#define MAX_NAMED_SOURCES 3

struct moment {
    long time; /* in hundredths of a second, like /proc/stat */
    const char *stat;
    struct interrupts interrupts;
};

static bool read_moment(struct scan *scan, const char *when, struct moment *moment)
{
    long seconds, hundredths;
    const char *uptime = scan_read(scan, "%s/proc/uptime", when);
    if (!scan_first_number(scan, uptime, &seconds))
        return false;
    const char *point = strchr(uptime, '.');
    if (!scan_first_number(scan, point ? point + 1 : NULL, &hundredths))
        return false;
    moment->time = seconds * 100 + hundredths;
    const char *table = scan_read(scan, "%s/proc/interrupts", when);
    return hp_priv_parse_interrupts(scan, table, &moment->interrupts) &&
           (moment->stat = scan_read(scan, "%s/proc/stat", when));
}

static void advise(struct scan *scan, const char *source, const char *description)
{
    const char *elsewhere = housekeeping_list(scan);
    if (*source <= '9' && is_plain_name(source))
        scan_warn(scan, "echo %s > /proc/irq/%s/smp_affinity_list", elsewhere, source);
    else
        scan_warn(scan, "%s: %s", source, description);
}

static const char *remedy(const char *source)
{
    static const char *const remedies[][2] = {
        {"LOC", "see tickless and other_tasks"},
        {"RES", "see isolation and other_tasks"},
        {"TLB", "stop munmap, mprotect and madvise in the process, and see numa_balancing"},
        {"CAL", "stop what polls the hot CPUs' registers or counters, and munmap in the process"},
        {"NMI", "see watchdogs, and stop perf"},
    };
    for (size_t i = 0; i < sizeof remedies / sizeof *remedies; i++)
        if (is(source, remedies[i][0]))
            return remedies[i][1];
    return "see its line in /proc/interrupts";
}

/* Turns the later counts into differences. Both lists are in the kernel's order. */
static void subtract(struct interrupts *after, const struct interrupts *before)
{
    for (size_t i = 0, from = 0; i < after->source_count; i++) {
        struct interrupt_source *source = &after->sources[i];
        for (size_t j = from; j < before->source_count && j < from + 1024; j++) {
            if (is(before->sources[j].name, source->name)) {
                source->on_hot = (uint32_t)(source->on_hot - before->sources[j].on_hot);
                from = j + 1;
                break;
            }
        }
    }
}

static void name_sources(struct scan *scan, struct interrupts *change, uint64_t window)
{
    for (int named = 0; named < MAX_NAMED_SOURCES; named++) {
        struct interrupt_source *most = change->sources;
        for (size_t i = 1; i < change->source_count; i++)
            most = change->sources[i].on_hot > most->on_hot ? &change->sources[i] : most;
        uint64_t per_s = most->on_hot * 100 / window;
        if (named && per_s <= QUIET_PER_S)
            return;
        scan_found(scan, "%s %llu", most->name, (unsigned long long)per_s);
        advise(scan, most->name, remedy(most->name));
        most->on_hot = 0;
    }
}

static void interrupt_rate(struct scan *scan)
{
    struct moment before, after;
    if (!read_moment(scan, BEFORE, &before) || !read_moment(scan, AFTER, &after))
        return;
    long window = after.time - before.time;
    if (window < 50) {
        scan_gap(scan, "the two samples are less than half a second apart");
        return;
    }

    uint64_t most_per_s = 0;
    int worst = hp_cpuset_next(&scan->hot, -1);
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        /* The kernel's counters wrap at 32 bits. */
        uint64_t count = (uint32_t)(after.interrupts.by_cpu[cpu] - before.interrupts.by_cpu[cpu]);
        uint64_t per_s = count * 100 / (uint64_t)window;
        worst = per_s > most_per_s ? cpu : worst;
        most_per_s = per_s > most_per_s ? per_s : most_per_s;
        long idle_before, idle_after;
        if (hp_priv_parse_idle(scan, before.stat, cpu, &idle_before) &&
            hp_priv_parse_idle(scan, after.stat, cpu, &idle_after) &&
            idle_after - idle_before > window / 2 && per_s <= QUIET_PER_S)
            scan_gap(scan, "CPU %d was idle, which hides its tick", cpu);
    }
    scan_found(scan, "%llu a second on CPU %d", (unsigned long long)most_per_s, worst);
    if (most_per_s > QUIET_PER_S) {
        subtract(&after.interrupts, &before.interrupts);
        name_sources(scan, &after.interrupts, (uint64_t)window);
    }
}

static void smi(struct scan *scan)
{
    long before, after;
    if (!scan_is_intel(scan) || !scan_number(scan, scan_read(scan, BEFORE "/smi_count"), &before) ||
        !scan_number(scan, scan_read(scan, AFTER "/smi_count"), &after))
        return;
    scan_found(scan, "%ld while observed, and %ld since boot", after - before, after);
    if (after != before) {
        scan_warn(scan, "choose the BIOS's low-latency profile, and turn off its power and memory "
                        "monitoring and USB legacy support");
        scan->verdict.needs_reboot = true;
    }
}

const struct probe hp_priv_probes_noise[] = {
    {"interrupt_rate", interrupt_rate, ON_CPUS,
     "Each one costs the hot thread microseconds, and part of its caches.",
     "observe or save the host while the hot CPUs are busy"},
    {"smi", smi, 0, "Firmware stops every core at once, unseen by the kernel.",
     "modprobe msr, and observe as root"},
    {0},
};
