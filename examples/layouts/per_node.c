/* Another layout: two independent traders, each with its hot thread and all its memory on a
 * NUMA node of its own, and one housekeeping thread on the cores that neither uses.
 */
#include "live/app.h"

#include <hotpath/placement.h>

#define TRADERS 2

static const char usage[] =
    "usage: per-node [OPTION...] --and [OPTION...]\n\n"
    "Two independent traders, on the first two NUMA nodes that have CPUs "
    "and memory. Each takes the\n"
    "options of tick-to-trade, and needs addresses and files of its own. A kill switch halts both.";

/* Sets each trader's hot CPU, and the list of those that are housekeeping in both proposals. */
static int place(struct options *options, char *list, size_t list_bytes, struct hp_error *err)
{
    struct hp_topology topology;
    struct hp_placement placements[TRADERS];
    size_t placed = 0;
    for (size_t i = 0; i < TRADERS; i++)
        if (options[i].host.cpu != ANY_CPU || options[i].housekeeping)
            return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                                "this layout chooses --cpu and --housekeeping itself");
    int rc = hp_topology_read(&topology, NULL, err);
    for (size_t i = 0; !rc && i < topology.node_count && placed < TRADERS; i++) {
        struct hp_placement_opts opts = {.on_node = true, .node = topology.nodes[i].id};
        if (topology.nodes[i].cpu_count && topology.nodes[i].memory_bytes)
            rc = hp_placement_propose(&placements[placed++], NULL, 1, &opts, err);
    }
    hp_topology_destroy(&topology);
    if (rc || placed < TRADERS)
        return rc ? rc
                  : hp_error_set(err, -ENODEV, HP_CAUSE_NODE, "use tick-to-trade",
                                 "this layout needs two NUMA nodes, and the host has %zu", placed);

    struct hp_cpuset housekeeping = {{0}};
    HP_CPUSET_FOR_EACH(cpu, &placements[0].housekeeping) {
        if (hp_cpuset_has(&placements[1].housekeeping, cpu))
            hp_cpuset_add(&housekeeping, cpu);
    }
    hp_cpuset_format(&housekeeping, list, list_bytes);
    for (size_t i = 0; i < TRADERS; i++) {
        options[i].host.cpu = (uint64_t)hp_cpuset_next(&placements[i].hot, -1);
        options[i].housekeeping = list;
    }
    return 0;
}

int main(int argc, char **argv)
{
    static struct app apps[TRADERS];
    static char housekeeping[HP_MAX_CPUS * 5];
    struct options options[TRADERS] = {DEFAULT_OPTIONS, DEFAULT_OPTIONS};
    struct hp_error err;
    int split = 1;
    options[1].journal = "trader-2.journal";
    while (split < argc && strcmp(argv[split], "--and") != 0)
        split++;
    cli_parse(split, argv, usage, NULL,
              (const struct cli_option[]){LIVE_OPTIONS(&options[0]), {0}});
    if (split == argc) {
        fputs("per-node: --and is missing (see --help)\n", stderr);
        return EXIT_USAGE;
    }
    cli_parse(argc - split, argv + split, usage, NULL,
              (const struct cli_option[]){LIVE_OPTIONS(&options[1]), {0}});
    cli_catch_signals();

    int rc = place(options, housekeeping, sizeof housekeeping, &err);
    for (size_t i = 0; !rc && i < TRADERS; i++)
        rc = app_open(&apps[i], &options[i], &err);
    for (size_t i = 0; !rc && i < TRADERS; i++)
        rc = app_start(&apps[i], trader_run, &err);
    if (!rc)
        app_wait(apps, TRADERS);
    /* Each reports, whatever became of the other. */
    int status = cli_finish(rc, &err);
    for (size_t i = 0; i < TRADERS; i++) {
        int closed = app_close(&apps[i], rc, &err);
        status |= rc ? 0 : cli_finish(closed, &err);
    }
    return status;
}
