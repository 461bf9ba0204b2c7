/* Where the devices' interrupts go. */
#include "diag/doctor/scan.h"

#define MAX_NAMED_IRQS 1024

static bool target_of(struct scan *scan, const char *irq, struct hp_cpuset *cpus)
{
    const char *list = scan_peek(scan, "/proc/irq/%s/effective_affinity_list", irq);
    return scan_cpus(scan, list ? list : scan_read(scan, "/proc/irq/%s/smp_affinity_list", irq),
                     cpus);
}

/* Appends to a list of numbers for the shell. */
static void add_irq(struct scan *scan, const char **list, const char *irq)
{
    *list = *list ? scan_text(scan, "%s %s", *list, irq) : irq;
}

static void advise_move(struct scan *scan, const char *irqs, const char *to)
{
    scan_warn(scan, "for n in %s; do echo %s > /proc/irq/$n/smp_affinity_list; done", irqs, to);
}

static bool never_fired(const struct interrupts *table, const char *irq)
{
    for (size_t i = 0; i < table->source_count; i++)
        if (is(table->sources[i].name, irq))
            return !table->sources[i].on_hot;
    return false;
}

/* A disk's queue for each CPU cannot be moved. Under managed_irq it is silent unless that CPU uses
 * the disk, so one that has never fired there is accepted.
 */
static void irq_placement(struct scan *scan)
{
    struct interrupts table = {0};
    bool managed = has_word(scan_boot_value(scan, "isolcpus"), "managed_irq");
    if (managed && !hp_priv_parse_interrupts(scan, scan_read(scan, "/proc/interrupts"), &table))
        table.source_count = 0;
    /* These two files are optional: without them, every interrupt on a hot CPU counts. */
    scan->verdict = (struct verdict){.status = HP_CHECK_OK};

    const char *movers = NULL;
    size_t total = 0, on_hot = 0, silent = 0;
    for (const char *const *irq = scan_folder(scan, "/proc/irq", ""); *irq; irq++) {
        struct hp_cpuset cpus;
        if (**irq > '9' || !target_of(scan, *irq, &cpus))
            continue;
        total++;
        if (!any(both(cpus, scan->hot)))
            continue;
        if (never_fired(&table, *irq))
            silent++;
        else if (++on_hot <= MAX_NAMED_IRQS)
            add_irq(scan, &movers, *irq);
    }
    if (!total) {
        scan_gap(scan, "there is no interrupt in /proc/irq");
        return;
    }
    scan_found(scan, "%zu of %zu interrupts on hot CPUs", on_hot, total);
    if (silent)
        scan_found(scan, "%zu more there never fired", silent);
    if (movers)
        advise_move(scan, movers, housekeeping_list(scan));
}

static void irq_default(struct scan *scan)
{
    struct hp_cpuset cpus;
    if (!scan_mask(scan, scan_read(scan, "/proc/irq/default_smp_affinity"), &cpus))
        return;
    scan_found(scan, "new interrupts go to %s", scan_list(scan, both(cpus, scan->online)));
    if (any(both(cpus, scan->hot)))
        scan_warn(scan, "echo %s > /proc/irq/default_smp_affinity # to last: irqaffinity=%s",
                  housekeeping_mask(scan), housekeeping_list(scan));
}

static const char *unquoted(struct scan *scan, const char *value)
{
    if (!value)
        return NULL;
    value += strspn(value, "\"'");
    return *value ? scan_text(scan, "%.*s", (int)strcspn(value, "\"'#"), value) : NULL;
}

static void irqbalance(struct scan *scan)
{
    bool running = false;
    for (size_t i = 0; i < scan->task_count; i++)
        running |= is(scan->tasks[i].name, "irqbalance");
    if (!running) {
        if (scan->sees_all_tasks)
            scan_found(scan, "not running");
        else
            scan_gap(scan, "some processes cannot be seen");
        return;
    }

    const char *path = "/etc/sysconfig/irqbalance";
    const char *settings = scan_peek(scan, "%s", path);
    if (!settings)
        settings = scan_read(scan, "%s", path = "/etc/default/irqbalance");
    const char *list = unquoted(scan, scan_field(scan, settings, "IRQBALANCE_BANNED_CPULIST"));
    const char *mask = unquoted(scan, scan_field(scan, settings, "IRQBALANCE_BANNED_CPUS"));
    /* By default irqbalance avoids the CPUs that were isolated at boot, and the tickless ones. */
    struct hp_cpuset banned;
    if (mask)
        scan_mask(scan, mask, &banned);
    else
        scan_cpus(scan, list ? list : scan_read(scan, CPU_DIR "/isolated"), &banned);
    const char *nohz_full = mask || list ? NULL : scan_peek(scan, CPU_DIR "/nohz_full");
    struct hp_cpuset tickless;
    if (nohz_full && scan_cpus(scan, nohz_full, &tickless))
        banned = either(banned, tickless);
    scan_found(scan, "running; banned CPUs: %s", scan_list(scan, banned));
    if (any(without(scan->hot, banned)))
        scan_warn(scan, "set IRQBALANCE_BANNED_CPULIST=%s%s in %s; systemctl restart irqbalance",
                  scan_list(scan, either(scan->hot, scan->reserved)),
                  mask ? " in place of IRQBALANCE_BANNED_CPUS" : "", path);
}

static const char *const *nic_irq_numbers(struct scan *scan)
{
    const char *folder = scan_text(scan, "%s/msi_irqs", hp_priv_pci_dir(scan));
    const char *const *irqs = scan_folder(scan, folder, "");
    if (!*irqs)
        scan_gap(scan, "there is no %s", folder);
    return irqs;
}

struct hp_cpuset hp_priv_nic_irq_cpus(struct scan *scan)
{
    struct hp_cpuset all = {{0}};
    struct hp_cpuset cpus;
    if (scan->port_dir)
        for (const char *const *irq = nic_irq_numbers(scan); *irq; irq++)
            if (target_of(scan, *irq, &cpus))
                all = either(all, cpus);
    return all;
}

static void nic_irqs(struct scan *scan)
{
    struct hp_cpuset near;
    const char *list = scan_read(scan, "%s/local_cpulist", hp_priv_pci_dir(scan));
    if (!scan_cpus(scan, list, &near))
        return;
    const char *movers = NULL;
    size_t total = 0, far = 0;
    for (const char *const *irq = nic_irq_numbers(scan); *irq; irq++, total++) {
        struct hp_cpuset cpus;
        if (target_of(scan, *irq, &cpus) && any(without(cpus, near)) && ++far <= MAX_NAMED_IRQS)
            add_irq(scan, &movers, *irq);
    }
    if (total)
        scan_found(scan, "%zu of %s's %zu interrupts off its node", far, scan->port, total);
    if (movers && any(both(near, scan->housekeeping)))
        advise_move(scan, movers, scan_list(scan, both(near, scan->housekeeping)));
    else if (movers)
        scan_warn(scan, "leave one of CPUs %s to housekeeping", scan_list(scan, near));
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
