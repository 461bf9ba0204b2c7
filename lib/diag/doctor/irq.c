/* Where the devices' interrupts go. */
#include "diag/doctor/exam.h"

#define MAX_NAMED_IRQS 1024

static bool target_of(struct exam *exam, const char *irq, struct hp_cpuset *cpus)
{
    const char *list = exam_peek(exam, "/proc/irq/%s/effective_affinity_list", irq);
    return exam_cpus(exam, list ? list : exam_read(exam, "/proc/irq/%s/smp_affinity_list", irq),
                     cpus);
}

/* Appends to a list of numbers for the shell. */
static void add_irq(struct exam *exam, const char **list, const char *irq)
{
    *list = *list ? exam_text(exam, "%s %s", *list, irq) : irq;
}

static void advise_move(struct exam *exam, const char *irqs, const char *to)
{
    exam_warn(exam, "for n in %s; do echo %s > /proc/irq/$n/smp_affinity_list; done", irqs, to);
}

static bool never_fired(const struct interrupts *table, const char *irq)
{
    for (size_t i = 0; i < table->source_count; i++)
        if (is(table->sources[i].name, irq))
            return !table->sources[i].on_hot;
    return false;
}

/* A disk's queue for each CPU cannot be moved. Under managed_irq it is silent unless that CPU uses
 * the disk, so one that has never fired there is let be.
 */
static void irq_placement(struct exam *exam)
{
    struct interrupts table = {0};
    bool managed = has_word(exam_boot_value(exam, "isolcpus"), "managed_irq");
    if (managed && !hp_priv_parse_interrupts(exam, exam_read(exam, "/proc/interrupts"), &table))
        table.source_count = 0;
    /* Those two files can only excuse an interrupt, so without them none is excused. */
    exam->verdict = (struct verdict){.status = HP_CHECK_OK};

    const char *movers = NULL;
    size_t total = 0, on_hot = 0, silent = 0;
    for (const char *const *irq = exam_folder(exam, "/proc/irq", ""); *irq; irq++) {
        struct hp_cpuset cpus;
        if (**irq > '9' || !target_of(exam, *irq, &cpus))
            continue;
        total++;
        if (!any(both(cpus, exam->hot)))
            continue;
        if (never_fired(&table, *irq))
            silent++;
        else if (++on_hot <= MAX_NAMED_IRQS)
            add_irq(exam, &movers, *irq);
    }
    if (!total) {
        exam_gap(exam, "there is no interrupt in /proc/irq");
        return;
    }
    exam_found(exam, "%zu of %zu interrupts on hot CPUs", on_hot, total);
    if (silent)
        exam_found(exam, "%zu more there never fired", silent);
    if (movers)
        advise_move(exam, movers, housekeeping_list(exam));
}

static void irq_default(struct exam *exam)
{
    struct hp_cpuset cpus;
    if (!exam_mask(exam, exam_read(exam, "/proc/irq/default_smp_affinity"), &cpus))
        return;
    exam_found(exam, "new interrupts go to %s", exam_list(exam, both(cpus, exam->online)));
    if (any(both(cpus, exam->hot)))
        exam_warn(exam, "echo %s > /proc/irq/default_smp_affinity # to last: irqaffinity=%s",
                  housekeeping_mask(exam), housekeeping_list(exam));
}

static const char *unquoted(struct exam *exam, const char *value)
{
    if (!value)
        return NULL;
    value += strspn(value, "\"'");
    return *value ? exam_text(exam, "%.*s", (int)strcspn(value, "\"'#"), value) : NULL;
}

static void irqbalance(struct exam *exam)
{
    bool running = false;
    for (size_t i = 0; i < exam->task_count; i++)
        running |= is(exam->tasks[i].name, "irqbalance");
    if (!running) {
        if (exam->sees_all_tasks)
            exam_found(exam, "not running");
        else
            exam_gap(exam, "some processes cannot be seen");
        return;
    }

    const char *path = "/etc/sysconfig/irqbalance";
    const char *settings = exam_peek(exam, "%s", path);
    if (!settings)
        settings = exam_read(exam, "%s", path = "/etc/default/irqbalance");
    const char *list = unquoted(exam, exam_field(exam, settings, "IRQBALANCE_BANNED_CPULIST"));
    const char *mask = unquoted(exam, exam_field(exam, settings, "IRQBALANCE_BANNED_CPUS"));
    /* Left to itself, it spares the CPUs that were isolated at boot. */
    struct hp_cpuset banned;
    if (mask)
        exam_mask(exam, mask, &banned);
    else
        exam_cpus(exam, list ? list : exam_read(exam, CPU_DIR "/isolated"), &banned);
    exam_found(exam, "running; banned CPUs: %s", exam_list(exam, banned));
    if (any(without(exam->hot, banned)))
        exam_warn(exam, "set IRQBALANCE_BANNED_CPULIST=%s%s in %s; systemctl restart irqbalance",
                  exam_list(exam, either(exam->hot, exam->reserved)),
                  mask ? " in place of IRQBALANCE_BANNED_CPUS" : "", path);
}

static const char *const *nic_irq_numbers(struct exam *exam)
{
    const char *folder = exam_text(exam, "%s/msi_irqs", hp_priv_pci_dir(exam));
    const char *const *irqs = exam_folder(exam, folder, "");
    if (!*irqs)
        exam_gap(exam, "there is no %s", folder);
    return irqs;
}

struct hp_cpuset hp_priv_nic_irq_cpus(struct exam *exam)
{
    struct hp_cpuset all = {{0}};
    struct hp_cpuset cpus;
    if (exam->port_dir)
        for (const char *const *irq = nic_irq_numbers(exam); *irq; irq++)
            if (target_of(exam, *irq, &cpus))
                all = either(all, cpus);
    return all;
}

static void nic_irqs(struct exam *exam)
{
    struct hp_cpuset near;
    const char *list = exam_read(exam, "%s/local_cpulist", hp_priv_pci_dir(exam));
    if (!exam_cpus(exam, list, &near))
        return;
    const char *movers = NULL;
    size_t total = 0, far = 0;
    for (const char *const *irq = nic_irq_numbers(exam); *irq; irq++, total++) {
        struct hp_cpuset cpus;
        if (target_of(exam, *irq, &cpus) && any(without(cpus, near)) && ++far <= MAX_NAMED_IRQS)
            add_irq(exam, &movers, *irq);
    }
    if (total)
        exam_found(exam, "%zu of %s's %zu interrupts off its node", far, exam->port, total);
    if (movers && any(both(near, exam->housekeeping)))
        advise_move(exam, movers, exam_list(exam, both(near, exam->housekeeping)));
    else if (movers)
        exam_warn(exam, "leave one of CPUs %s to housekeeping", exam_list(exam, near));
}

const struct probe hp_priv_probes_irq[] = {
    {"irq_placement", irq_placement, ON_CPUS,
     "Each interrupt stops the hot thread. One that refuses to move needs isolcpus=managed_irq.",
     NULL},
    {"irq_default", irq_default, ON_CPUS, "A driver makes new interrupts when its link resets.",
     NULL},
    {"irqbalance", irqbalance, ON_CPUS, "It moves interrupts back to the hot CPUs.",
     "run as root, outside any container"},
    {"nic_irqs", nic_irqs, ON_CPUS | ON_DEVICE,
     "An interrupt on another node reads each packet across the sockets.",
     "name a physical interface"},
    {0},
};
