/* Seeded random numbers (SplitMix64). Integers only, so a seed means the same on every host. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ mixed >> 31;
}

/* From 0 to limit - 1. */
static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
    return (uint32_t)((random_next(state) >> 32) * limit >> 32);
}

static inline bool random_percent(uint64_t *state, uint32_t percent)
{
    return random_below(state, 100) < percent;
}

/* Below 2^bits - 1, with each value about as likely as one over its rank. */
static inline uint32_t random_skewed(uint64_t *state, uint32_t bits)
{
    uint32_t octave = UINT32_C(1) << random_below(state, bits);
    return octave + random_below(state, octave) - 1;
}

static inline bool happens(uint64_t *state, double percent)
{
    return percent > 0 && random_below(state, 100000000) < percent * 1000000;
}

#endif
