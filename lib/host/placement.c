#include <hotpath/placement.h>

#include "base/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct site {
    struct hp_topology topology;
    int node; /* where the hot threads must be, or HP_UNKNOWN */
};

static int read_site(struct site *site, const char *iface, const struct hp_placement_opts *opts,
                     struct hp_error *err)
{
    const struct hp_placement_opts chosen = opts ? *opts : (struct hp_placement_opts){0};
    const struct hp_topology_opts where = {.root = chosen.root};
    site->node = chosen.on_node ? chosen.node : HP_UNKNOWN;
    if (chosen.on_node ? iface || chosen.node < 0 : chosen.node)
        return hp_priv_invalid(err, "name either a NIC, or a node from 0 along with opts.on_node");
    int rc = iface ? hp_topology_nic_node(iface, &site->node, &where, err) : 0;
    return rc ? rc : hp_topology_read(&site->topology, &where, err);
}

static bool same_cache(const struct hp_cpu *a, const struct hp_cpu *b)
{
    return a->node == b->node && a->l3 == b->l3;
}

struct candidate {
    struct hp_placement placement;
    size_t count;
    size_t merit;
};

/* The first CPU takes the most interrupts and timers, and cannot be isolated. */
static size_t merit_of(const struct hp_topology *topology, const struct hp_cpu *cpu)
{
    return cpu->isolated ? 2 : cpu->core != topology->cpus[0].core;
}

/* Takes up to hot_count cores under one cache, the best first. */
static struct candidate pick_beside(const struct hp_topology *topology, const struct hp_cpu *anchor,
                                    size_t hot_count)
{
    struct candidate pick = {.count = 0};
    struct hp_cpuset hot_cores = {{0}};
    for (size_t merit = 3; merit--;) {
        for (size_t i = topology->cpu_count; i-- && pick.count < hot_count;) {
            const struct hp_cpu *cpu = &topology->cpus[i];
            if (!cpu->allowed || !same_cache(cpu, anchor) || merit_of(topology, cpu) != merit ||
                hp_cpuset_has(&hot_cores, cpu->core))
                continue;
            hp_cpuset_add(&hot_cores, cpu->core);
            hp_cpuset_add(&pick.placement.hot, cpu->id);
            pick.count++;
            pick.merit += merit;
        }
    }
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (cpu->allowed && !cpu->isolated && !hp_cpuset_has(&hot_cores, cpu->core))
            hp_cpuset_add(&pick.placement.housekeeping, cpu->id);
    }
    return pick;
}

static int propose(struct hp_placement *placement, const struct site *site, size_t hot_count,
                   struct hp_error *err)
{
    const struct hp_topology *topology = &site->topology;
    struct candidate best = {.count = 0};
    size_t most_cores = 0;
    for (size_t i = topology->cpu_count; i--;) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if ((site->node != HP_UNKNOWN && cpu->node != site->node) ||
            (i + 1 < topology->cpu_count && same_cache(cpu, cpu + 1)))
            continue;
        struct candidate pick = pick_beside(topology, cpu, hot_count);
        most_cores = pick.count > most_cores ? pick.count : most_cores;
        if (pick.count == hot_count && hp_cpuset_count(&pick.placement.housekeeping) &&
            (!best.count || pick.merit > best.merit))
            best = pick;
    }
    if (best.count) {
        *placement = best.placement;
        return 0;
    }

    static const char fix[] = "use fewer hot threads, widen the cpuset, or choose the CPUs by hand";
    char where[32] = "";
    if (site->node != HP_UNKNOWN)
        snprintf(where, sizeof where, " on node %d", site->node);
    if (most_cores == hot_count)
        return hp_priv_fail(err, -ENOSPC, HP_CAUSE_CPU, fix,
                            "%zu hot threads would leave no core for housekeeping", hot_count);
    return hp_priv_fail(err, -ENOSPC, HP_CAUSE_CPU, fix,
                        "%zu hot threads need as many cores under one L3%s, and the most is %zu",
                        hot_count, where, most_cores);
}

int hp_placement_propose(struct hp_placement *placement, const char *iface, size_t hot_count,
                         const struct hp_placement_opts *opts, struct hp_error *err)
{
    if (!hot_count)
        return hp_priv_invalid(err, "a placement needs at least one hot thread");
    struct site site;
    int rc = read_site(&site, iface, opts, err);
    if (rc)
        return rc;
    rc = propose(placement, &site, hot_count, err);
    hp_topology_destroy(&site.topology);
    return rc;
}

struct findings {
    unsigned faults;
    char text[sizeof(struct hp_error){0}.what];
};

/* One example of each kind is enough to act on, and keeps room for the other kinds. */
HP_PRINTF(3, 4) static void find(struct findings *findings, unsigned fault, const char *format, ...)
{
    if (findings->faults & fault)
        return;
    size_t used = strlen(findings->text);
    if (used && used + 2 < sizeof findings->text)
        used += (size_t)snprintf(findings->text + used, 3, "; ");
    va_list args;
    va_start(args, format);
    vsnprintf(findings->text + used, sizeof findings->text - used, format, args);
    va_end(args);
    findings->faults |= fault;
}

static const struct hp_cpu *usable(struct findings *findings, const struct site *site, int id)
{
    const struct hp_cpu *cpu = hp_topology_cpu(&site->topology, id);
    if (!cpu || !cpu->allowed)
        find(findings, HP_PLACEMENT_UNUSABLE, "CPU %d is %s", id,
             cpu ? "outside this process's cpuset" : "absent or offline");
    return cpu;
}

/* The lowest hot CPU on that core. */
static int hot_on_core(const struct site *site, const struct hp_cpuset *hot, int core)
{
    for (size_t i = 0; i < site->topology.cpu_count; i++)
        if (site->topology.cpus[i].core == core && hp_cpuset_has(hot, site->topology.cpus[i].id))
            return site->topology.cpus[i].id;
    return -1;
}

static void examine(struct findings *findings, const struct site *site,
                    const struct hp_placement *placement)
{
    const struct hp_cpu *first = NULL;
    if (!hp_cpuset_count(&placement->hot) || !hp_cpuset_count(&placement->housekeeping))
        find(findings, HP_PLACEMENT_EMPTY, "there is no %s CPU",
             hp_cpuset_count(&placement->hot) ? "housekeeping" : "hot");

    HP_CPUSET_FOR_EACH(id, &placement->hot) {
        const struct hp_cpu *cpu = usable(findings, site, id);
        if (!cpu)
            continue;
        first = first ? first : cpu;
        int sibling = hot_on_core(site, &placement->hot, cpu->core);
        if (sibling != id)
            find(findings, HP_PLACEMENT_SHARED_CORE, "hot CPUs %d and %d share a core", sibling,
                 id);
        if (!same_cache(first, cpu))
            find(findings, HP_PLACEMENT_SPLIT_L3, "hot CPUs %d and %d share no L3", first->id, id);
        if (site->node != HP_UNKNOWN && cpu->node != site->node)
            find(findings, HP_PLACEMENT_FAR_NODE, "hot CPU %d is on node %d, not %d", id, cpu->node,
                 site->node);
    }
    HP_CPUSET_FOR_EACH(id, &placement->housekeeping) {
        const struct hp_cpu *cpu = usable(findings, site, id);
        int hot = cpu ? hot_on_core(site, &placement->hot, cpu->core) : -1;
        if (hot >= 0)
            find(findings, HP_PLACEMENT_HOUSEKEEPING_HOT,
                 "housekeeping CPU %d is on the core of hot CPU %d", id, hot);
    }
}

int hp_placement_check(const struct hp_placement *placement, const char *iface, unsigned *faults,
                       const struct hp_placement_opts *opts, struct hp_error *err)
{
    struct site site;
    struct findings findings = {0};
    int rc = read_site(&site, iface, opts, err);
    if (!rc) {
        examine(&findings, &site, placement);
        hp_topology_destroy(&site.topology);
    }
    if (faults)
        *faults = findings.faults;
    if (findings.faults)
        rc = hp_priv_fail(err, -EXDEV, HP_CAUSE_CPU, "`lscpu --extended` shows the layout", "%s",
                          findings.text);
    return rc;
}
