/* CPUs, memory and disks. A busy CPU is no suspect, since a hot thread spins; a contended one is.
 */
#include "tool/common/text.h"
#include "tool/use/use.h"

#include <hotpath/cpuset.h>

#include <glob.h>
#include <stdlib.h>

/* Shares of the interval from which each is worth blaming. /proc/stat counts in hundredths of a
 * second, so its shares need some ticks behind them too.
 */
#define QUEUED_SHARE 0.2
#define STOLEN_SHARE 0.05
#define INTERRUPT_SHARE 0.3
#define MIN_TICKS 3
#define MEMORY_STALL_SHARE 0.01
#define DISK_STALL_SHARE 0.1

enum {
    USER = 1,
    NICE,
    SYSTEM,
    IDLE,
    IO_WAIT,
    IRQ,
    SOFT_IRQ,
    STEAL,
    STAT_WORDS
};

struct cpu {
    double queued_ns, backlog_drops, squeezes;
};

static struct cpu *cpu_at(struct cpu *cpus, double id)
{
    return id >= 0 && id < HP_MAX_CPUS ? &cpus[(size_t)id] : NULL;
}

/* For a kernel without /proc/schedstat: each thread's waiting, charged to the CPU that it last
 * used.
 */
static void add_up_threads(struct survey *survey, struct cpu *cpus)
{
    glob_t found;
    if (glob(survey_text(survey, "%s/proc/[1-9]*/task/*", survey->root), GLOB_NOSORT, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *task = found.gl_pathv[i] + strlen(survey->root);
        double total_ns = number_at(survey_read(survey, "%s/schedstat", task), 1);
        double queued_ns = survey_gain(survey, total_ns, "%s", task);
        const char *stat = isnan(queued_ns) ? NULL : survey_read(survey, "%s/stat", task);
        struct cpu *cpu = cpu_at(cpus, number_at(stat ? strrchr(stat, ')') : NULL, 37));
        if (cpu)
            cpu->queued_ns = fmax(0, cpu->queued_ns) + queued_ns;
    }
    globfree(&found);
}

static void read_run_queues(struct survey *survey, struct cpu *cpus)
{
    const char *line = survey_read(survey, "/proc/schedstat");
    if (!line)
        add_up_threads(survey, cpus);
    for (; line; line = next_line(line)) {
        struct cpu *cpu = strncmp(line, "cpu", 3) ? NULL : cpu_at(cpus, number_in(line + 3));
        if (cpu)
            cpu->queued_ns = survey_gain(survey, number_at(line, 8), "queued %td", cpu - cpus);
    }
}

static void read_backlogs(struct survey *survey, struct cpu *cpus)
{
    const char *line = survey_read(survey, "/proc/net/softnet_stat");
    for (int index = 0; line; line = next_line(line), index++) {
        /* Lines name their CPU since Linux 5.10. */
        struct cpu *cpu = cpu_at(cpus, word_at(line, 12) ? hex_at(line, 12) : index);
        if (cpu) {
            cpu->backlog_drops = survey_gain(survey, hex_at(line, 1), "backlog %td", cpu - cpus);
            cpu->squeezes = survey_gain(survey, hex_at(line, 2), "squeezes %td", cpu - cpus);
        }
    }
}

/* Sets the row's utilisation, and ticks to what each state gained. Returns their sum. */
static double read_ticks(struct survey *survey, struct row *row, const char *line,
                         double ticks[STAT_WORDS])
{
    double all = 0;
    for (int word = USER; word < STAT_WORDS; word++)
        all += ticks[word] = survey_gain(survey, number_at(line, word), "%s %d", row->name, word);
    double busy = all - ticks[IDLE] - ticks[IO_WAIT] - ticks[STEAL];
    if (all > 0)
        row_load(row, busy / all, "system %.0f%%, irq %.0f%%", 100 * ticks[SYSTEM] / all,
                 100 * (ticks[IRQ] + ticks[SOFT_IRQ]) / all);
    return all;
}

static void examine_cpu(struct survey *survey, const char *line, int id, const struct cpu *cpu)
{
    struct row *row = survey_add(survey, "cpu", "%d", id);
    double ticks[STAT_WORDS];
    double all = read_ticks(survey, row, line, ticks);
    double queued = cpu->queued_ns / 1e9 / survey->seconds;
    double interrupts = ticks[IRQ] + ticks[SOFT_IRQ];
    const char *heat = survey_read(
        survey, "/sys/devices/system/cpu/cpu%d/thermal_throttle/core_throttle_count", id);
    double overheats = survey_gain(survey, number_in(heat), "heat %d", id);
    row_wait(row, queued, "queued");
    row_wait(row, ticks[STEAL] / all, "stolen");
    row_queue(row, cpu->squeezes > 0 ? cpu->squeezes : NAN, "softirq squeezes");
    row_fail(row, cpu->backlog_drops, "backlog drops");
    row_fail(row, overheats, "thermal throttles");

    if (queued >= QUEUED_SHARE)
        row_suspect(row, SUSPECT_CPU, queued, "give each hot thread a CPU of its own",
                    "threads waited %s in all for it", text_duration(cpu->queued_ns).text);
    if (ticks[STEAL] >= MIN_TICKS && ticks[STEAL] / all >= STOLEN_SHARE)
        row_suspect(row, SUSPECT_CPU, 1 + ticks[STEAL] / all, "use dedicated vCPUs, or bare metal",
                    "the hypervisor took %.0f%% of its time", 100 * ticks[STEAL] / all);
    if (interrupts >= MIN_TICKS && interrupts / all >= INTERRUPT_SHARE)
        row_suspect(row, SUSPECT_CPU, interrupts / all,
                    "if a hot thread runs there, steer them away in /proc/irq/*/smp_affinity_list",
                    "interrupts took %.0f%% of its time", 100 * interrupts / all);
    if (overheats > 0)
        row_suspect(row, SUSPECT_THREAD, overheats, "check the cooling and the power limits",
                    "it was slowed down for heat");
    if (cpu->backlog_drops > 0)
        row_suspect(row, SUSPECT_LINK, cpu->backlog_drops, "raise net.core.netdev_max_backlog",
                    "its backlog of received packets dropped %.0f", cpu->backlog_drops);
}

void examine_cpus(struct survey *survey)
{
    const char *stat = survey_read(survey, "/proc/stat");
    struct cpu *cpus = allocated(calloc(HP_MAX_CPUS, sizeof *cpus));
    for (size_t i = 0; i < HP_MAX_CPUS; i++)
        cpus[i] = (struct cpu){NAN, NAN, NAN};
    read_run_queues(survey, cpus);
    read_backlogs(survey, cpus);

    struct row *row = survey_add(survey, "cpu", "all");
    double ticks[STAT_WORDS];
    read_ticks(survey, row, stat, ticks);
    if (isnan(survey_pressure(survey, row, "/proc/pressure/cpu")))
        survey_note(
            survey,
            "PSI is off, so stalls are unknown: boot with psi=1, on a kernel with CONFIG_PSI.");
    for (const char *line = next_line(stat); line && !strncmp(line, "cpu", 3);
         line = next_line(line)) {
        const struct cpu *cpu = cpu_at(cpus, number_in(line + 3));
        if (cpu)
            examine_cpu(survey, line, (int)(cpu - cpus), cpu);
    }
    free(cpus);
}

/* The gain of all the lines that begin so. */
static double gain_of_all(struct survey *survey, const char *vmstat, const char *start)
{
    double sum = NAN;
    for (const char *line = vmstat; line; line = next_line(line))
        if (!strncmp(line, start, strlen(start)))
            sum = fmax(0, sum) + number_at(line, 1);
    return survey_gain(survey, sum, "vmstat %s", start);
}

void examine_memory(struct survey *survey)
{
    const char *meminfo = survey_read(survey, "/proc/meminfo");
    const char *vmstat = survey_read(survey, "/proc/vmstat");
    double total_bytes = 1024 * number_after(meminfo, "MemTotal");
    double used_bytes = total_bytes - 1024 * number_after(meminfo, "MemAvailable");
    double stalls = gain_of_all(survey, vmstat, "allocstall") +
                    fmax(0, gain_of_all(survey, vmstat, "compact_stall"));
    double swapped = gain_of_all(survey, vmstat, "pswp");
    double kills = gain_of_all(survey, vmstat, "oom_kill");

    struct row *row = survey_add(survey, "memory", "all");
    if (isfinite(used_bytes))
        row_load(row, used_bytes / total_bytes, "%s of %s", size_text(used_bytes).text,
                 size_text(total_bytes).text);
    double pressure = survey_pressure(survey, row, "/proc/pressure/memory");
    row_queue(row, stalls, "stalls");
    row_queue(row, swapped, "pages swapped");
    row_fail(row, kills, "OOM kills");
    if (stalls > 0 || swapped > 0 || pressure >= MEMORY_STALL_SHARE)
        row_suspect(row, SUSPECT_MEMORY, fmax(0, pressure),
                    "free some memory, and keep the hot path's in an arena",
                    "tasks waited for memory (%s)", row->waiting);
    if (kills > 0)
        row_suspect(row, SUSPECT_HALTED, 0, "dmesg names the victim",
                    "a process was killed for lack of it");
}

static void examine_disk(struct survey *survey, const char *line, const char *name)
{
    double interval_ms = 1000 * survey->seconds;
    double requests =
        survey_gain(survey, number_at(line, 3) + number_at(line, 7), "%s requests", name);
    double busy_ms = survey_gain(survey, number_at(line, 12), "%s busy", name);
    double queued_ms = survey_gain(survey, number_at(line, 13), "%s queued", name);
    const char *errors = survey_read(survey, "/sys/block/%s/device/ioerr_cnt", name);

    struct row *row = survey_add(survey, "disk", "%s", name);
    if (isfinite(requests))
        row_load(row, busy_ms / interval_ms, "%.0f requests/s", requests / survey->seconds);
    row_queue(row, round(queued_ms / interval_ms), "in the queue");
    row_fail(row, survey_gain(survey, hex_at(errors, 0), "%s errors", name), "failed requests");
    if (row->utilisation >= 0.9)
        row_suspect(row, SUSPECT_DISK, queued_ms / interval_ms,
                    "find the writer with iotop, and keep files off the hot thread",
                    "it was busy %.0f%% of the time", 100 * row->utilisation);
    if (row->errors > 0)
        row_suspect(row, SUSPECT_MEMORY, row->errors, "see dmesg and smartctl", "%s",
                    row->failures);
}

void examine_disks(struct survey *survey)
{
    struct row *row = survey_add(survey, "disk", "all");
    double pressure = survey_pressure(survey, row, "/proc/pressure/io");
    if (pressure >= DISK_STALL_SHARE)
        row_suspect(row, SUSPECT_DISK, pressure,
                    "find them with iotop, and keep files off the hot thread",
                    "tasks waited for I/O %.0f%% of the time", 100 * pressure);

    for (const char *line = survey_read(survey, "/proc/diskstats"); line; line = next_line(line)) {
        const char *word = word_at(line, 2);
        if (!word || !(number_at(line, 3) + number_at(line, 7) > 0))
            continue;
        const char *name = survey_text(survey, "%.*s", (int)strcspn(word, " \n"), word);
        if (!survey_read(survey, "/sys/class/block/%s/partition", name))
            examine_disk(survey, line, name);
    }
}
