#include "host/placement.h"
#include "base/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* More than the CPUs of any pick can cost. */
#define NO_HOUSEKEEPING_COST 1e6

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

struct candidate {
    struct hp_placement placement;
    size_t count;
    double cost;
};

/* Each term outweighs all those after it. The first core takes the most interrupts and timers. */
static double cost_of(const struct hp_topology *topology, const double *costs,
                      const struct hp_cpu *cpu)
{
    if (costs)
        return costs[cpu - topology->cpus];
    return 16 * !cpu->quiet + 8 * (cpu->core == topology->cpus[0].core) + 4 * !cpu->isolated +
           2 * !cpu->tickless + !cpu->rcu_offloaded;
}

/* What the cpuset and the inherited mask hold. */
struct limits {
    bool allows_ordinary;
    bool mask_has_ordinary, mask_has_quiet;
    bool mask_is_chosen; /* it is not the kernel's default: every CPU that is not isolated */
};

static struct limits limits_of(const struct hp_topology *topology)
{
    struct limits limits = {0};
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (!cpu->allowed)
            continue;
        limits.allows_ordinary |= !cpu->quiet;
        limits.mask_has_ordinary |= cpu->inherited && !cpu->quiet;
        limits.mask_has_quiet |= cpu->inherited && cpu->quiet;
        limits.mask_is_chosen |= cpu->inherited == cpu->isolated;
    }
    return limits;
}

/* Every CPU that could take each role, by the rules in hotpath/placement.h. */
static struct hp_placement eligible_cpus(const struct hp_topology *topology)
{
    const struct limits limits = limits_of(topology);
    bool has_mask = limits.mask_has_ordinary || limits.mask_has_quiet;
    bool any_quiet_will_do = !(limits.mask_is_chosen && limits.mask_has_quiet);
    struct hp_placement eligible = {{{0}}, {{0}}};
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (!cpu->allowed)
            continue;
        if (cpu->inherited || !has_mask || (cpu->quiet && any_quiet_will_do))
            hp_cpuset_add(&eligible.hot, cpu->id);
        if (limits.allows_ordinary ? !cpu->quiet && (cpu->inherited || !limits.mask_has_ordinary)
                                   : !cpu->isolated)
            hp_cpuset_add(&eligible.housekeeping, cpu->id);
    }
    return eligible;
}

static struct hp_cpuset cpus_beside(const struct hp_topology *topology,
                                    const struct hp_placement *eligible,
                                    const struct hp_cpuset *hot_cores)
{
    struct hp_cpuset cpus = {{0}};
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct hp_cpu *cpu = &topology->cpus[i];
        if (hp_cpuset_has(&eligible->housekeeping, cpu->id) && !hp_cpuset_has(hot_cores, cpu->core))
            hp_cpuset_add(&cpus, cpu->id);
    }
    return cpus;
}

/* Takes up to hot_count cores under the anchor's cache, the cheapest first. */
static struct candidate pick_beside(const struct hp_topology *topology, const double *costs,
                                    const struct hp_placement *eligible,
                                    const struct hp_cpu *anchor, size_t hot_count)
{
    const struct hp_cpu *end = topology->cpus + topology->cpu_count;
    struct candidate pick = {.count = 0};
    struct hp_cpuset hot_cores = {{0}};
    for (; pick.count < hot_count; pick.count++) {
        const struct hp_cpu *best = NULL;
        for (const struct hp_cpu *cpu = topology->cpus; cpu < end; cpu++)
            if (same_cache(cpu, anchor) && hp_cpuset_has(&eligible->hot, cpu->id) &&
                !hp_cpuset_has(&hot_cores, cpu->core) &&
                (!best || cost_of(topology, costs, cpu) <= cost_of(topology, costs, best)))
                best = cpu;
        if (!best)
            break;
        hp_cpuset_add(&hot_cores, best->core);
        hp_cpuset_add(&pick.placement.hot, best->id);
        pick.cost += cost_of(topology, costs, best);
    }
    pick.placement.housekeeping = cpus_beside(topology, eligible, &hot_cores);
    if (!hp_cpuset_count(&pick.placement.housekeeping))
        pick.cost += NO_HOUSEKEEPING_COST;
    return pick;
}

static bool is_last_of_cache(const struct hp_topology *topology, size_t index)
{
    for (size_t i = index + 1; i < topology->cpu_count; i++)
        if (same_cache(&topology->cpus[i], &topology->cpus[index]))
            return false;
    return true;
}

size_t hp_priv_placement_pick(struct hp_placement *placement, const struct hp_topology *topology,
                              const double *costs, size_t hot_count, int node)
{
    const struct hp_placement eligible = eligible_cpus(topology);
    struct candidate best = {.count = 0};
    for (size_t i = topology->cpu_count; i--;) {
        if ((node != HP_UNKNOWN && topology->cpus[i].node != node) ||
            !is_last_of_cache(topology, i))
            continue;
        struct candidate pick =
            pick_beside(topology, costs, &eligible, &topology->cpus[i], hot_count);
        if (pick.count > best.count || (pick.count == best.count && pick.cost < best.cost))
            best = pick;
    }
    *placement = best.placement;
    return best.count;
}

static int propose(struct hp_placement *placement, const struct site *site, size_t hot_count,
                   struct hp_error *err)
{
    struct hp_placement best;
    size_t most_cores = hp_priv_placement_pick(&best, &site->topology, NULL, hot_count, site->node);
    if (most_cores == hot_count && hp_cpuset_count(&best.housekeeping)) {
        *placement = best;
        return 0;
    }

    static const char fix[] =
        "use fewer hot threads, widen the cpuset or taskset's mask, or choose the CPUs by hand";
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

int hp_placement_complete(struct hp_placement *placement, const struct hp_placement_opts *opts,
                          struct hp_error *err)
{
    struct site site;
    struct hp_cpuset hot_cores = {{0}};
    int rc = read_site(&site, NULL, opts, err);
    if (rc)
        return rc;
    for (size_t i = 0; i < site.topology.cpu_count; i++)
        if (hp_cpuset_has(&placement->hot, site.topology.cpus[i].id))
            hp_cpuset_add(&hot_cores, site.topology.cpus[i].core);
    const struct hp_placement eligible = eligible_cpus(&site.topology);
    struct hp_cpuset housekeeping = cpus_beside(&site.topology, &eligible, &hot_cores);
    hp_topology_destroy(&site.topology);
    if (!hp_cpuset_count(&housekeeping))
        return hp_priv_fail(err, -ENOSPC, HP_CAUSE_CPU,
                            "widen the cpuset or taskset's mask, or choose fewer",
                            "the hot CPUs leave no core for housekeeping");
    placement->housekeeping = housekeeping;
    return 0;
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
