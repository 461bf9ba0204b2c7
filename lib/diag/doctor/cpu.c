/* The clock, and whether the hot CPUs are the program's alone. */
#include "diag/doctor/exam.h"

static void cpus(struct exam *exam)
{
    if (!has_layout(exam))
        return;
    exam_found(exam, "hot %s (%s); housekeeping %s", exam_list(exam, exam->hot), exam->how_chosen,
               exam_list(exam, exam->housekeeping));
    struct hp_cpuset absent = without(exam->opts.hot ? *exam->opts.hot : exam->hot, exam->online);
    if (any(absent)) {
        exam_found(exam, "absent or offline: %s", exam_list(exam, absent));
        exam_fail(exam, "choose among CPUs %s", exam_list(exam, exam->online));
    } else if (hp_cpuset_has(&exam->hot, exam->first_cpu)) {
        exam_found(exam, "the first CPU is hot");
        exam_warn(exam, "leave CPU %d to the kernel", exam->first_cpu);
    }
}

/* NULL on Arm, and after a gap. */
static const char *x86_flags(struct exam *exam)
{
    const char *info = exam_read(exam, "/proc/cpuinfo");
    const char *flags = exam_field(exam, info, "flags");
    if (has_word(flags, "fpu") || (flags && strstr(flags, "tsc")))
        return flags;
    if (!exam_field(exam, info, "CPU implementer"))
        exam_garbled(exam);
    return NULL;
}

static void invariant_tsc(struct exam *exam)
{
    const char *flags = x86_flags(exam);
    if (!flags) {
        if (!exam->verdict.gap)
            exam_found(exam, "Arm's counter always is");
        exam_ungraded(exam);
        return;
    }
    bool constant = has_word(flags, "constant_tsc");
    bool nonstop = has_word(flags, "nonstop_tsc");
    exam_found(exam, "%sconstant_tsc, %snonstop_tsc", constant ? "" : "no ", nonstop ? "" : "no ");
    if (!constant || !nonstop) {
        exam_fail(exam, "enable it in the BIOS or the hypervisor (QEMU: -cpu host,+invtsc), or "
                        "set the clock's allow_system");
        exam->verdict.needs_reboot = true;
    }
}

static void clocksource(struct exam *exam)
{
    const char *source =
        exam_read(exam, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    if (!source || !*source) {
        exam_garbled(exam);
        return;
    }
    exam_found(exam, "%.40s", source);
    if (!is(source, "tsc") && !is(source, "arch_sys_counter")) {
        exam_warn(exam, "find the cause with `dmesg | grep -iE 'tsc|clocksource'`; only if it is a "
                        "false alarm, boot with clocksource=tsc tsc=reliable");
        exam->verdict.needs_reboot = true;
    }
}

static void bare_metal(struct exam *exam)
{
    enum {
        STEAL = 7
    };
    const char *flags = x86_flags(exam);
    bool guest = has_word(flags, "hypervisor");
    if (flags)
        exam_found(exam, guest ? "under a hypervisor" : "no hypervisor");
    else
        exam_gap(exam, "an Arm processor does not tell of a hypervisor");

    long stolen = 0;
    const char *times = exam_field(exam, exam_read(exam, "/proc/stat"), "cpu");
    for (int i = 0; times && i < STEAL; i++)
        times = strchr(times + !!*times, ' ');
    if (exam_first_number(exam, times, &stolen))
        exam_found(exam, "%ld.%02ld s stolen since boot", stolen / 100, stolen % 100);
    if (guest || stolen)
        exam_warn(exam, "use a dedicated host");
}

static void isolation(struct exam *exam)
{
    struct hp_cpuset by_boot;
    if (!exam_cpus(exam, exam_read(exam, CPU_DIR "/isolated"), &by_boot))
        return;
    exam_found(exam, "isolated: %s", exam_list(exam, exam->isolated));
    int first = exam->first_cpu;
    if (hp_cpuset_has(&exam->hot, first))
        exam_warn(exam, "choose hot CPUs other than %d", first);
    if (any(without(both(exam->hot, exam->reserved), exam->isolated)) ||
        hp_cpuset_has(&exam->isolated, first))
        exam_boot_with(exam, "isolcpus",
                       exam_text(exam, "managed_irq,domain,%s", exam_list(exam, exam->reserved)));
}

static void require_at_boot(struct exam *exam, const char *parameter, struct hp_cpuset have)
{
    struct hp_cpuset lacking = without(exam->hot, have);
    if (any(both(lacking, exam->reserved)))
        exam_boot_with(exam, parameter, exam_list(exam, exam->reserved));
    else if (any(lacking))
        exam_warn(exam, "choose hot CPUs other than %s", exam_list(exam, lacking));
}

static void tickless(struct exam *exam)
{
    struct hp_cpuset tickless_cpus;
    if (!exam_cpus(exam, exam_read(exam, CPU_DIR "/nohz_full"), &tickless_cpus))
        return;
    exam_found(exam, "nohz_full: %s", exam_list(exam, tickless_cpus));
    require_at_boot(exam, "nohz_full", tickless_cpus);
}

static void rcu_offload(struct exam *exam)
{
    struct hp_cpuset named = exam->online;
    struct hp_cpuset implied;
    const char *list = exam_boot_value(exam, "rcu_nocbs");
    bool all = is(list, "all");
    if (!all)
        exam_cpus(exam, list ? list : "", &named);
    list = exam_peek(exam, CPU_DIR "/nohz_full");
    exam_cpus(exam, list ? list : "", &implied);
    if (exam->verdict.gap)
        return;
    exam_found(exam, "offloaded: %s", all ? "all" : exam_list(exam, either(named, implied)));
    require_at_boot(exam, "rcu_nocbs", either(named, implied));
}

static void smt(struct exam *exam)
{
    struct hp_cpuset siblings = {{0}};
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        struct hp_cpuset core;
        const char *list = exam_read(exam, CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu);
        if (!exam_cpus(exam, list, &core) || !(hp_cpuset_has(&core, cpu) || exam_garbled(exam)))
            return;
        hp_cpuset_remove(&core, cpu);
        siblings = either(siblings, both(core, exam->online));
    }
    struct hp_cpuset hot = both(siblings, exam->hot);
    struct hp_cpuset in_use = without(siblings, exam->isolated);
    for (size_t i = 0; i < exam->task_count; i++)
        if (hp_cpuset_has(&siblings, exam->tasks[i].cpu))
            hp_cpuset_add(&in_use, exam->tasks[i].cpu);
    in_use = without(in_use, hot);

    if (any(hot)) {
        exam_found(exam, "hot CPUs that share a core: %s", exam_list(exam, hot));
        exam_warn(exam, "choose one CPU of each core in `lscpu --extended`");
    }
    if (any(in_use))
        exam_found(exam, "siblings open to other work: %s", exam_list(exam, in_use));
    if (hp_cpuset_has(&in_use, exam->first_cpu))
        exam_warn(exam, "choose a core other than CPU %d's, which the kernel keeps",
                  exam->first_cpu);
    else if (any(in_use))
        exam_warn(exam, "chcpu --disable %s", exam_list(exam, in_use));
    if (!any(siblings))
        exam_found(exam, "no sibling is online");
    else if (!any(hot) && !any(in_use))
        exam_found(exam, "siblings isolated and idle: %s", exam_list(exam, siblings));
}

static void same_l3(struct exam *exam)
{
    if (!has_layout(exam))
        return;
    const struct hp_topology *topology = &exam->topology;
    const struct hp_cpu *first = hp_topology_cpu(topology, hp_cpuset_next(&exam->hot, -1));
    struct hp_cpuset beside = {{0}};
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (cpu->l3 == HP_UNKNOWN && hp_cpuset_has(&exam->hot, cpu->id)) {
            exam_gap(exam, "the kernel names no L3 for CPU %d", cpu->id);
            return;
        }
        if (cpu->l3 == first->l3 && cpu->node == first->node)
            hp_cpuset_add(&beside, cpu->id);
    }
    exam_found(exam, "CPU %d shares its L3 and node with %s", first->id, exam_list(exam, beside));
    if (any(without(exam->hot, beside)))
        exam_warn(exam, "keep both ends of each ring within CPUs %s, or within another L3",
                  exam_list(exam, beside));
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
