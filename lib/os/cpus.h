/* The private layer over the scheduler's affinity calls. A mask is HP_MAX_CPUS bits. */
#ifndef HP_LIB_OS_CPUS_H
#define HP_LIB_OS_CPUS_H

#include <stddef.h>
#include <stdint.h>

/* For the calling thread. Each returns 0 or -errno. */
int hp_priv_affinity_get(uint64_t *mask, size_t size_bytes);
int hp_priv_affinity_set(const uint64_t *mask, size_t size_bytes);

/* The mask that the process started with, whatever it has pinned since. Empty if unknown. */
void hp_priv_affinity_inherited(uint64_t *mask, size_t size_bytes);

/* Every CPU that a thread of this process could be pinned to. */
int hp_priv_affinity_allowed(uint64_t *mask, size_t size_bytes);

#endif
