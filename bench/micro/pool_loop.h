/* Gets 256 objects and puts them back in a shuffled order. An operation is one get and one put. */
#ifndef POOL_LOOP_H
#define POOL_LOOP_H

#include "bench.h"

#define OBJECTS 256
#define OBJECT_BYTES 64
#define POOL_OPERATIONS 1024000

/* A permutation with no stride that a prefetcher could follow. */
static inline void shuffle(uint8_t *order)
{
    uint32_t random = 1;
    for (unsigned i = 0; i < OBJECTS; i++) {
        random = random * 1664525 + 1013904223;
        unsigned other = (random >> 16) % (i + 1);
        order[i] = other < i ? order[other] : 0;
        order[other] = (uint8_t)i;
    }
}

/* Each object is written after its get and read before its put, as any real one is. */
#define POOL_LOOP(name, get, put)                                                                  \
    static bool name(struct bench_round *round)                                                    \
    {                                                                                              \
        uint32_t *objects[OBJECTS];                                                                \
        uint8_t order[OBJECTS];                                                                    \
        uint32_t wrong = 0;                                                                        \
        void *const state = round->state;                                                          \
        shuffle(order);                                                                            \
        bench_resume();                                                                            \
        for (uint64_t laps = round->operations / OBJECTS; laps; laps--) {                          \
            for (uint32_t i = 0; i < OBJECTS; i++)                                                 \
                *(objects[i] = (uint32_t *)get(state)) = i;                                        \
            BENCH_KEEP(objects);                                                                   \
            for (uint32_t i = 0; i < OBJECTS; i++) {                                               \
                wrong |= *objects[order[i]] ^ order[i];                                            \
                put(state, objects[order[i]]);                                                     \
            }                                                                                      \
            BENCH_KEEP(state);                                                                     \
        }                                                                                          \
        bench_pause();                                                                             \
        return !wrong;                                                                             \
    }

#endif
