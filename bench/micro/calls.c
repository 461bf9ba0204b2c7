/* The clock, the histogram and the log, each in a tight loop. */
#include "bench.h"

#include <hotpath/hist.h>
#include <hotpath/log.h>

#include <time.h>

#define VALUES 4096
#define LOG_BURST 1000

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
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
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

struct recording {
    struct hp_hist hist;
    uint64_t values[VALUES];
    uint32_t indexes[VALUES];
    uint64_t counts[VALUES];
};

/* Latencies from 256 ns to 65 us, as many in each octave. The floor's counts are as scattered. */
static void *open_recording(const struct bench_round *round)
{
    struct hp_arena *arena =
        bench_arena(sizeof(struct recording) + hp_hist_footprint(NULL), HP_PAGES_SMALL);
    struct recording *recording = hp_arena_alloc(arena, sizeof *recording, HP_CACHE_LINE_BYTES);
    uint32_t random = 1;
    (void)round;
    bench_require(hp_hist_init(&recording->hist, arena, NULL, &bench_error));
    for (size_t i = 0; i < VALUES; i++) {
        random = random * 1664525 + 1013904223;
        recording->values[i] = (32768 + (random >> 8 & 32767)) >> (random >> 29);
        recording->indexes[i] = random >> 20;
    }
    return recording;
}

static bool run_record(struct bench_round *round)
{
    struct recording *recording = round->state;
    struct hp_hist_summary summary;
    hp_hist_reset(&recording->hist);
    bench_resume();
    for (uint64_t i = 0, count = round->operations; i < count; i++) {
        hp_hist_record(&recording->hist, recording->values[i % VALUES]);
        BENCH_KEEP(recording);
    }
    bench_pause();
    return hp_hist_summarize(&recording->hist, &summary) && summary.count == round->operations;
}

static bool run_increment(struct bench_round *round)
{
    struct recording *recording = round->state;
    uint64_t total = 0;
    memset(recording->counts, 0, sizeof recording->counts);
    bench_resume();
    for (uint64_t i = 0, count = round->operations; i < count; i++) {
        recording->counts[recording->indexes[i % VALUES]]++;
        BENCH_KEEP(recording);
    }
    bench_pause();
    for (size_t i = 0; i < VALUES; i++)
        total += recording->counts[i];
    return total == round->operations;
}

struct logging {
    struct hp_log log;
    HP_ALIGNED(HP_APART_BYTES) uint64_t formatted;
};

static void *open_log(const struct bench_round *round)
{
    struct hp_arena *arena =
        bench_arena(sizeof(struct logging) + hp_log_footprint(NULL), HP_PAGES_SMALL);
    struct logging *logging = hp_arena_alloc(arena, sizeof *logging, _Alignof(struct logging));
    bench_require(hp_log_init(&logging->log, arena, round->clock, NULL, &bench_error));
    return logging;
}

/* In bursts, with the formatting thread at work meanwhile, and an untimed wait for it after each.
 */
static bool run_log(struct bench_round *round)
{
    struct logging *logging = round->state;
    __atomic_store_n(&logging->formatted, 0, __ATOMIC_SEQ_CST);
    for (uint64_t written = 0; written < round->operations;) {
        uint64_t end =
            written + LOG_BURST < round->operations ? written + LOG_BURST : round->operations;
        bench_resume();
        for (; written < end; written++)
            HP_LOG(&logging->log, "order %lu for %d at %f", (unsigned long)written, 100, 187.5);
        bench_pause();
        while (__atomic_load_n(&logging->formatted, __ATOMIC_SEQ_CST) +
                   hp_log_dropped(&logging->log) <
               written)
            hp_cpu_relax();
    }
    return !hp_log_dropped(&logging->log);
}

static bool format_log(struct bench_round *round)
{
    static struct hp_log_entry entry;
    struct logging *logging = round->state;
    char wanted[64];
    for (uint64_t count = 0; count + hp_log_dropped(&logging->log) < round->operations;) {
        if (hp_log_read(&logging->log, &entry))
            __atomic_store_n(&logging->formatted, ++count, __ATOMIC_SEQ_CST);
        else
            hp_cpu_relax();
    }
    snprintf(wanted, sizeof wanted, "order %lu for 100 at 187.500000",
             (unsigned long)round->operations - 1);
    return !strcmp(entry.text, wanted);
}

BENCH_SUBJECTS
{
    static const struct bench_subject subjects[] = {
        {"clock.now_ns", "hotpath", .operations = 300000, .run = run_clock},
        {"clock.now_ns", "floor", .operations = 300000, .run = run_counter},
        {"clock.now_ns", "clock_gettime", .operations = 300000, .run = run_system},
        {"hist.record", "hotpath", .operations = 2000000, .open = open_recording,
         .run = run_record},
        {"hist.record", "floor", .operations = 2000000, .open = open_recording,
         .run = run_increment},
        {"log.write", "hotpath", .operations = 20000, .open = open_log, .run = run_log,
         .partner = format_log},
    };
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++)
        bench_add(subjects[i]);
}
