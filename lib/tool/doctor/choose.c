/* From the measurements to a choice of CPUs. */
#include "tool/doctor/doctor.h"

#include <math.h>

/* Shares of time lost are at most 1, so each of these outweighs all that come after it. */
#define SKEWED 8.0
#define FIRST_CORE 4.0
#define NOT_ISOLATED 2.0

struct pick {
    struct hp_cpuset cpus;
    size_t count;
    double cost;
};

bool doctor_is_skewed(const struct core *core)
{
    return fabs(core->offset_ns) > core->offset_error_ns;
}

static bool same_cache(const struct hp_cpu *a, const struct hp_cpu *b)
{
    return a->node == b->node && a->l3 == b->l3;
}

static double cost_of(const struct core *core)
{
    return SKEWED * doctor_is_skewed(core) + FIRST_CORE * !core->cpu.core +
           NOT_ISOLATED * !core->cpu.isolated + core->lost_share;
}

static struct pick pick_beside(const struct measures *measures, const struct hp_cpu *anchor,
                               size_t wanted)
{
    struct pick pick = {.count = 0};
    struct hp_cpuset taken = {{0}};
    for (; pick.count < wanted; pick.count++) {
        const struct core *best = NULL;
        for (size_t i = 0; i < measures->core_count; i++) {
            const struct core *core = &measures->cores[i];
            if (same_cache(&core->cpu, anchor) && !hp_cpuset_has(&taken, core->cpu.core) &&
                (!best || cost_of(core) < cost_of(best)))
                best = core;
        }
        if (!best)
            break;
        hp_cpuset_add(&taken, best->cpu.core);
        hp_cpuset_add(&pick.cpus, best->cpu.id);
        pick.cost += cost_of(best);
    }
    return pick;
}

static bool leads_its_cache(const struct measures *measures, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (same_cache(&measures->cores[i].cpu, &measures->cores[index].cpu))
            return false;
    return true;
}

static struct pick pick_on(const struct measures *measures, size_t wanted, int node)
{
    struct pick best = {.count = 0};
    for (size_t i = 0; i < measures->core_count; i++) {
        const struct hp_cpu *cpu = &measures->cores[i].cpu;
        if ((node != HP_UNKNOWN && cpu->node != node) || !leads_its_cache(measures, i))
            continue;
        struct pick pick = pick_beside(measures, cpu, wanted);
        if (pick.count > best.count || (pick.count == best.count && pick.cost < best.cost))
            best = pick;
    }
    return best;
}

/* The recommended CPUs come first, then one of each L3, then any. */
static void choose_matrix(struct measures *measures)
{
    struct hp_cpuset chosen = {{0}};
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < measures->core_count; i++) {
            int cpu = measures->cores[i].cpu.id;
            bool wanted = pass == 0   ? hp_cpuset_has(&measures->recommended, cpu)
                          : pass == 1 ? leads_its_cache(measures, i)
                                      : true;
            if (wanted && hp_cpuset_count(&chosen) < MAX_MATRIX_CPUS)
                hp_cpuset_add(&chosen, cpu);
        }
    }
    measures->matrix_count = 0;
    HP_CPUSET_FOR_EACH(cpu, &chosen)
        measures->matrix_cpus[measures->matrix_count++] = cpu;
}

void doctor_choose(struct measures *measures, size_t hot_count, int nic_node)
{
    struct hp_cpuset cores = {{0}};
    for (size_t i = 0; i < measures->core_count; i++)
        hp_cpuset_add(&cores, measures->cores[i].cpu.core);
    /* One core stays for housekeeping, if there are two. */
    size_t spare = hp_cpuset_count(&cores) > 1 ? hp_cpuset_count(&cores) - 1 : 1;
    size_t wanted = hot_count < spare ? hot_count : spare;

    struct pick pick = pick_on(measures, wanted, nic_node);
    measures->recommended = pick.count ? pick.cpus : pick_on(measures, wanted, HP_UNKNOWN).cpus;
    choose_matrix(measures);
}
