/* The private layer over the scheduler's affinity calls. */
#ifndef HP_LIB_OS_CPUS_H
#define HP_LIB_OS_CPUS_H

#include <stddef.h>
#include <stdint.h>

#define HP_PRIV_MASK_BITS 8192

/* For the calling thread. Each returns 0 or -errno. */
int hp_priv_affinity_get(uint64_t *mask, size_t size_bytes);
int hp_priv_affinity_set(const uint64_t *mask, size_t size_bytes);

/* The main thread's mask at the first of these calls. Empty if unknown. */
void hp_priv_affinity_inherited(uint64_t *mask, size_t size_bytes);

/* Every CPU that a thread of this process could be pinned to. */
int hp_priv_affinity_allowed(uint64_t *mask, size_t size_bytes);

#endif
