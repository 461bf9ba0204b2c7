/* The clock, and whether the hot CPUs are the program's alone. */
#include "diag/doctor/scan.h"

static void cpus(struct scan *scan)
{
    if (!has_layout(scan))
        return;
    scan_found(scan, "hot %s (%s); housekeeping %s", scan_list(scan, scan->hot), scan->how_chosen,
               scan_list(scan, scan->housekeeping));
    struct hp_cpuset absent = without(scan->opts.hot ? *scan->opts.hot : scan->hot, scan->online);
    if (any(absent)) {
        scan_found(scan, "absent or offline: %s", scan_list(scan, absent));
        scan_fail(scan, "choose among CPUs %s", scan_list(scan, scan->online));
    } else if (hp_cpuset_has(&scan->hot, scan->first_cpu)) {
        scan_found(scan, "the first CPU is hot");
        scan_warn(scan, "leave CPU %d to the kernel", scan->first_cpu);
    }
}

/* NULL on Arm, and after a gap. */
static const char *x86_flags(struct scan *scan)
{
    const char *info = scan_read(scan, "/proc/cpuinfo");
    const char *flags = scan_field(scan, info, "flags");
    if (has_word(flags, "fpu") || (flags && strstr(flags, "tsc")))
        return flags;
    if (!scan_field(scan, info, "CPU implementer"))
        scan_garbled(scan);
    return NULL;
}

static void invariant_tsc(struct scan *scan)
{
    const char *flags = x86_flags(scan);
    if (!flags) {
        if (!scan->verdict.gap)
            scan_found(scan, "Arm's counter always is");
        scan_ungraded(scan);
        return;
    }
    bool constant = has_word(flags, "constant_tsc");
    bool nonstop = has_word(flags, "nonstop_tsc");
    scan_found(scan, "%sconstant_tsc, %snonstop_tsc", constant ? "" : "no ", nonstop ? "" : "no ");
    if (!constant || !nonstop) {
        scan_fail(scan, "enable it in the BIOS or the hypervisor (QEMU: -cpu host,+invtsc), or "
                        "set the clock's allow_system");
        scan->verdict.needs_reboot = true;
    }
}

static void clocksource(struct scan *scan)
{
    const char *source =
        scan_read(scan, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    if (!source || !*source) {
        scan_garbled(scan);
        return;
    }
    scan_found(scan, "%.40s", source);
    if (!is(source, "tsc") && !is(source, "arch_sys_counter")) {
        scan_warn(scan, "find the cause with `dmesg | grep -iE 'tsc|clocksource'`; only if it is a "
                        "false alarm, boot with clocksource=tsc tsc=reliable");
        scan->verdict.needs_reboot = true;
    }
}

static void bare_metal(struct scan *scan)
{
    enum {
        STEAL = 7
    };
    const char *flags = x86_flags(scan);
    bool guest = has_word(flags, "hypervisor");
    if (flags)
        scan_found(scan, guest ? "under a hypervisor" : "no hypervisor");
    else
        scan_gap(scan, "an Arm processor does not tell of a hypervisor");

    long stolen = 0;
    const char *times = scan_field(scan, scan_read(scan, "/proc/stat"), "cpu");
    for (int i = 0; times && i < STEAL; i++)
        times = strchr(times + !!*times, ' ');
    if (scan_first_number(scan, times, &stolen))
        scan_found(scan, "%ld.%02ld s stolen since boot", stolen / 100, stolen % 100);
    if (guest || stolen)
        scan_warn(scan, "use a dedicated host");
}

static void isolation(struct scan *scan)
{
    struct hp_cpuset by_boot;
    if (!scan_cpus(scan, scan_read(scan, CPU_DIR "/isolated"), &by_boot))
        return;
    scan_found(scan, "isolated: %s", scan_list(scan, scan->isolated));
    int first = scan->first_cpu;
    if (hp_cpuset_has(&scan->hot, first))
        scan_warn(scan, "choose hot CPUs other than %d", first);
    if (any(without(both(scan->hot, scan->reserved), scan->isolated)) ||
        hp_cpuset_has(&scan->isolated, first))
        scan_boot_with(scan, "isolcpus",
                       scan_text(scan, "managed_irq,domain,%s", scan_list(scan, scan->reserved)));
}

static void require_at_boot(struct scan *scan, const char *parameter, struct hp_cpuset have)
{
    struct hp_cpuset lacking = without(scan->hot, have);
    if (any(both(lacking, scan->reserved)))
        scan_boot_with(scan, parameter, scan_list(scan, scan->reserved));
    else if (any(lacking))
        scan_warn(scan, "choose hot CPUs other than %s", scan_list(scan, lacking));
}

static void tickless(struct scan *scan)
{
    struct hp_cpuset tickless_cpus;
    if (!scan_cpus(scan, scan_read(scan, CPU_DIR "/nohz_full"), &tickless_cpus))
        return;
    scan_found(scan, "nohz_full: %s", scan_list(scan, tickless_cpus));
    require_at_boot(scan, "nohz_full", tickless_cpus);
}

static void rcu_offload(struct scan *scan)
{
    struct hp_cpuset named;
    struct hp_cpuset implied;
    scan_boot_cpus(scan, "rcu_nocbs", &named);
    const char *list = scan_peek(scan, CPU_DIR "/nohz_full");
    scan_cpus(scan, list ? list : "", &implied);
    if (scan->verdict.gap)
        return;
    scan_found(scan, "offloaded: %s", scan_list(scan, either(named, implied)));
    require_at_boot(scan, "rcu_nocbs", either(named, implied));
}

static void smt(struct scan *scan)
{
    struct hp_cpuset siblings = {{0}};
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        struct hp_cpuset core;
        const char *list = scan_read(scan, CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu);
        if (!scan_cpus(scan, list, &core) || !(hp_cpuset_has(&core, cpu) || scan_garbled(scan)))
            return;
        hp_cpuset_remove(&core, cpu);
        siblings = either(siblings, both(core, scan->online));
    }
    struct hp_cpuset hot = both(siblings, scan->hot);
    struct hp_cpuset in_use = without(siblings, scan->isolated);
    for (size_t i = 0; i < scan->task_count; i++)
        if (hp_cpuset_has(&siblings, scan->tasks[i].cpu))
            hp_cpuset_add(&in_use, scan->tasks[i].cpu);
    in_use = without(in_use, hot);

    if (any(hot)) {
        scan_found(scan, "hot CPUs that share a core: %s", scan_list(scan, hot));
        scan_warn(scan, "choose one CPU of each core in `lscpu --extended`");
    }
    if (any(in_use))
        scan_found(scan, "siblings open to other work: %s", scan_list(scan, in_use));
    if (hp_cpuset_has(&in_use, scan->first_cpu))
        scan_warn(scan, "choose a core other than CPU %d's, which the kernel keeps",
                  scan->first_cpu);
    else if (any(in_use))
        scan_warn(scan, "chcpu --disable %s", scan_list(scan, in_use));
    if (!any(siblings))
        scan_found(scan, "no sibling is online");
    else if (!any(hot) && !any(in_use))
        scan_found(scan, "siblings isolated and idle: %s", scan_list(scan, siblings));
}

static void same_l3(struct scan *scan)
{
    if (!has_layout(scan))
        return;
    const struct hp_topology *topology = &scan->topology;
    const struct hp_cpu *first = hp_topology_cpu(topology, hp_cpuset_next(&scan->hot, -1));
    struct hp_cpuset beside = {{0}};
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (cpu->l3 == HP_UNKNOWN && hp_cpuset_has(&scan->hot, cpu->id)) {
            scan_gap(scan, "the kernel names no L3 for CPU %d", cpu->id);
            return;
        }
        if (cpu->l3 == first->l3 && cpu->node == first->node)
            hp_cpuset_add(&beside, cpu->id);
    }
    scan_found(scan, "CPU %d shares its L3 and node with %s", first->id, scan_list(scan, beside));
    if (any(without(scan->hot, beside)))
        scan_warn(scan, "keep both ends of each ring within CPUs %s, or within another L3",
                  scan_list(scan, beside));
}

const struct probe hp_priv_probes_cpu[] = {
    {"cpus", cpus, 0, "A hot thread needs a CPU that exists and that the kernel can spare.", NULL},
    {"invariant_tsc", invariant_tsc, 0,
     "Ticks are time only if the counter neither changes pace nor stops.", NULL},
    {"clocksource", clocksource, 0,
     "The kernel keeps to the counter only while it trusts the cores to agree.", NULL},
    {"bare_metal", bare_metal, 0, "A hypervisor can take the CPU away at any moment.", NULL},
    {"isolation", isolation, ON_CPUS, "The scheduler puts other tasks on any CPU not isolated.",
     NULL},
    {"tickless", tickless, ON_CPUS,
     "The tick interrupts up to 1,000 times a second. Stopping it makes system calls dearer, so "
     "measure both ways with sockets or AF_XDP.",
     "use a kernel built with CONFIG_NO_HZ_FULL"},
    {"rcu_offload", rcu_offload, ON_CPUS, "RCU callbacks run in bursts on the CPU that made them.",
     NULL},
    {"smt", smt, ON_CPUS, "A busy sibling takes half of the core and of its caches.", NULL},
    {"same_l3", same_l3, ON_CPUS, "A cache line takes several times longer to reach another L3.",
     NULL},
    {0},
};
