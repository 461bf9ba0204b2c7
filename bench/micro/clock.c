/* The clock, in a tight loop. */
#include "bench.h"

#include <time.h>

static inline uint64_t system_ns(const struct hp_clock *clock)
{
    struct timespec now;
    (void)clock;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t bare_counter(const struct hp_clock *clock)
{
    (void)clock;
    return bench_counter();
}

#define CLOCK_LOOP(name, read)                                                                     \
    static bool name(struct bench_round *round)                                                    \
    {                                                                                              \
        const struct hp_clock *clock = round->clock;                                               \
        uint64_t first = read(clock), last = first;                                                \
        bench_resume();                                                                            \
        for (uint64_t left = round->operations; left; left--)                                      \
            BENCH_KEEP(last = read(clock));                                                        \
        bench_pause();                                                                             \
        return last > first;                                                                       \
    }

CLOCK_LOOP(run_clock, hp_clock_now_ns)
CLOCK_LOOP(run_counter, bare_counter)
CLOCK_LOOP(run_system, system_ns)

BENCH_SUBJECTS
{
    static const struct bench_subject subjects[] = {
        {"clock.now_ns", "hotpath", .operations = 300000, .run = run_clock},
        {"clock.now_ns", "floor", .operations = 300000, .run = run_counter},
        {"clock.now_ns", "clock_gettime", .operations = 300000, .run = run_system},
    };
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++)
        bench_add(subjects[i]);
}
