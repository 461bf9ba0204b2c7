/* Turns the measurements into the costs by which the library chooses CPUs. */
#include "host/placement.h"
#include "tool/common/text.h"
#include "tool/doctor/doctor.h"

#include <math.h>
#include <stdlib.h>

/* Shares of time lost are at most 1, so each of these outweighs all that come after it. */
#define SKEWED 16.0
#define FIRST_CORE 8.0
#define NOT_QUIET 4.0
#define NOT_ISOLATED 2.0

bool doctor_is_skewed(const struct core *core)
{
    return fabs(core->offset_ns) > core->offset_error_ns;
}

static double cost_of(const struct core *core)
{
    return SKEWED * doctor_is_skewed(core) + FIRST_CORE * !core->cpu.core +
           NOT_QUIET * !core->cpu.quiet + NOT_ISOLATED * !core->cpu.isolated + core->lost_share;
}

static bool is_first_of_cache(const struct core *cores, size_t index)
{
    size_t first = 0;
    while (!same_cache(&cores[first].cpu, &cores[index].cpu))
        first++;
    return first == index;
}

/* The recommended CPUs come first, then one of each L3, then any. */
static void choose_matrix(struct measures *measures)
{
    struct hp_cpuset chosen = {{0}};
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < measures->core_count; i++) {
            int cpu = measures->cores[i].cpu.id;
            bool wanted = pass == 0   ? hp_cpuset_has(&measures->recommended, cpu)
                          : pass == 1 ? is_first_of_cache(measures->cores, i)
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
    size_t count = measures->core_count;
    struct hp_topology topology = {.cpus = allocated(calloc(count + 1, sizeof *topology.cpus)),
                                   .cpu_count = count};
    double *costs = allocated(calloc(count + 1, sizeof *costs));
    struct hp_cpuset cores = {{0}};
    for (size_t i = 0; i < count; i++) {
        topology.cpus[i] = measures->cores[i].cpu;
        costs[i] = cost_of(&measures->cores[i]);
        hp_cpuset_add(&cores, topology.cpus[i].core);
    }
    /* One core stays for housekeeping, if there are two. */
    size_t spare = hp_cpuset_count(&cores) > 1 ? hp_cpuset_count(&cores) - 1 : 1;
    size_t wanted = hot_count < spare ? hot_count : spare;

    struct hp_placement placement;
    if (!hp_priv_placement_pick(&placement, &topology, costs, wanted, nic_node))
        hp_priv_placement_pick(&placement, &topology, costs, wanted, HP_UNKNOWN);
    measures->recommended = placement.hot;
    choose_matrix(measures);
    free(topology.cpus);
    free(costs);
}
