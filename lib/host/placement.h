/* The choice of CPUs behind hp_placement_propose(), for a caller that has measured them. */
#ifndef HP_LIB_PLACEMENT_H
#define HP_LIB_PLACEMENT_H

#include <hotpath/placement.h>

/* Picks up to hot_count cores under one L3, on node unless that is HP_UNKNOWN, and returns how
 * many. Of the picks with the most cores it prefers one that leaves a CPU for housekeeping, then
 * the lowest total cost, then high numbers. costs has one for each of the topology's CPUs, or is
 * NULL.
 */
size_t hp_priv_placement_pick(struct hp_placement *placement, const struct hp_topology *topology,
                              const double *costs, size_t hot_count, int node);

static inline bool same_cache(const struct hp_cpu *a, const struct hp_cpu *b)
{
    return a->node == b->node && a->l3 == b->l3;
}

#endif
