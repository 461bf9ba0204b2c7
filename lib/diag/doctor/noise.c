/* What did reach the hot CPUs, whatever the settings promise. */
#include "diag/doctor/exam.h"

/* A tickless CPU still takes one now and then, and the observer causes a few. */
#define QUIET_PER_S 10
#define MAX_NAMED_SOURCES 3

struct moment {
    long time; /* in hundredths of a second, like /proc/stat */
    const char *stat;
    struct interrupts interrupts;
};

static bool read_moment(struct exam *exam, const char *when, struct moment *moment)
{
    long seconds, hundredths;
    const char *uptime = exam_read(exam, "%s/proc/uptime", when);
    if (!exam_first_number(exam, uptime, &seconds))
        return false;
    const char *point = strchr(uptime, '.');
    if (!exam_first_number(exam, point ? point + 1 : NULL, &hundredths))
        return false;
    moment->time = seconds * 100 + hundredths;
    const char *table = exam_read(exam, "%s/proc/interrupts", when);
    return hp_priv_parse_interrupts(exam, table, &moment->interrupts) &&
           (moment->stat = exam_read(exam, "%s/proc/stat", when));
}

static void advise(struct exam *exam, const char *source, const char *description)
{
    const char *elsewhere = housekeeping_list(exam);
    if (*source <= '9' && is_plain_name(source))
        exam_warn(exam, "echo %s > /proc/irq/%s/smp_affinity_list", elsewhere, source);
    else
        exam_warn(exam, "%s: %s", source, description);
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

static void name_sources(struct exam *exam, struct interrupts *change, uint64_t window)
{
    for (int named = 0; named < MAX_NAMED_SOURCES; named++) {
        struct interrupt_source *most = change->sources;
        for (size_t i = 1; i < change->source_count; i++)
            most = change->sources[i].on_hot > most->on_hot ? &change->sources[i] : most;
        uint64_t per_s = most->on_hot * 100 / window;
        if (named && per_s <= QUIET_PER_S)
            return;
        exam_found(exam, "%s %llu", most->name, (unsigned long long)per_s);
        advise(exam, most->name, remedy(most->name));
        most->on_hot = 0;
    }
}

static void interrupt_rate(struct exam *exam)
{
    struct moment before, after;
    if (!read_moment(exam, BEFORE, &before) || !read_moment(exam, AFTER, &after))
        return;
    long window = after.time - before.time;
    if (window < 50) {
        exam_gap(exam, "the two samples are less than half a second apart");
        return;
    }

    uint64_t most_per_s = 0;
    int worst = hp_cpuset_next(&exam->hot, -1);
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        /* The kernel's counters wrap at 32 bits. */
        uint64_t count = (uint32_t)(after.interrupts.by_cpu[cpu] - before.interrupts.by_cpu[cpu]);
        uint64_t per_s = count * 100 / (uint64_t)window;
        worst = per_s > most_per_s ? cpu : worst;
        most_per_s = per_s > most_per_s ? per_s : most_per_s;
        long idle_before, idle_after;
        if (hp_priv_parse_idle(exam, before.stat, cpu, &idle_before) &&
            hp_priv_parse_idle(exam, after.stat, cpu, &idle_after) &&
            idle_after - idle_before > window / 2 && per_s <= QUIET_PER_S)
            exam_gap(exam, "CPU %d was idle, which hides its tick", cpu);
    }
    exam_found(exam, "%llu a second on CPU %d", (unsigned long long)most_per_s, worst);
    if (most_per_s > QUIET_PER_S) {
        subtract(&after.interrupts, &before.interrupts);
        name_sources(exam, &after.interrupts, (uint64_t)window);
    }
}

static void smi(struct exam *exam)
{
    long before, after;
    if (!exam_is_intel(exam) || !exam_number(exam, exam_read(exam, BEFORE "/smi_count"), &before) ||
        !exam_number(exam, exam_read(exam, AFTER "/smi_count"), &after))
        return;
    exam_found(exam, "%ld while observed, and %ld since boot", after - before, after);
    if (after != before) {
        exam_warn(exam, "choose the BIOS's low-latency profile, and turn off its power and memory "
                        "monitoring and USB legacy support");
        exam->verdict.needs_reboot = true;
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
