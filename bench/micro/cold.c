/* Each hot call once, after the caches and the TLB have been filled with something else, as they
 * are in a program that does other work between ticks. The floor is the two clock reads alone.
 */
#include "bench.h"

#include <hotpath/hist.h>
#include <hotpath/live.h>
#include <hotpath/log.h>
#include <hotpath/pool.h>
#include <hotpath/ring.h>

/* Several times any L2. What is evicted comes back from the L3 or from memory. */
#define EVICTED_BYTES ((size_t)16 << 20)
#define SAMPLES 5

enum call {
    NOTHING,
    RING_PUSH,
    RING_POP,
    MSGRING_PUSH,
    POOL_GET,
    CLOCK_NOW,
    HIST_RECORD,
    LIVE_READ,
    LOG_WRITE,
    CALLS
};

struct objects {
    struct hp_ring ring;
    struct hp_msgring msgring;
    struct hp_log log;
    struct hp_live live;
    struct hp_clock clock;
    struct hp_live_reader reader;
    struct hp_pool pool;
    struct hp_hist hist;
    unsigned char *filler;
};

static void *open_objects(const struct bench_round *round)
{
    struct hp_arena *arena = bench_arena(EVICTED_BYTES + (4 << 20), HP_PAGES_SMALL);
    struct objects *o = hp_arena_alloc(arena, sizeof *o, _Alignof(struct objects));
    o->clock = *round->clock;
    o->filler = hp_arena_alloc(arena, EVICTED_BYTES, HP_CACHE_LINE_BYTES);
    bench_require(hp_ring_init(&o->ring, arena, 56, 4096, &bench_error) ||
                  hp_msgring_init(&o->msgring, arena, 256, 1 << 19, &bench_error) ||
                  hp_log_init(&o->log, arena, round->clock, NULL, &bench_error) ||
                  hp_live_init(&o->live, arena, sizeof o->clock, &o->clock, NULL, &bench_error) ||
                  hp_pool_init(&o->pool, arena, 64, 256, NULL, &bench_error) ||
                  hp_hist_init(&o->hist, arena, NULL, &bench_error));
    hp_live_attach(&o->live, &o->reader);
    hp_hist_record(&o->hist, 1);
    hp_hist_record(&o->hist, 1000000);
    return o;
}

__attribute__((noinline)) static bool make_call(struct objects *o, enum call call, void **got)
{
    uint64_t words[7] = {0};
    switch (call) {
    case RING_PUSH:
        return hp_ring_push(&o->ring.producer, words, sizeof words);
    case RING_POP:
        return hp_ring_pop(&o->ring.consumer, words, sizeof words) && !words[0];
    case MSGRING_PUSH:
        return hp_msgring_push(&o->msgring.producer, words, 40) == HP_ROOM_OK;
    case POOL_GET:
        return (*got = hp_pool_get(&o->pool));
    case CLOCK_NOW:
        return hp_clock_now_ns(&o->clock);
    case HIST_RECORD:
        hp_hist_record(&o->hist, 5000);
        return true;
    case LIVE_READ:
        return hp_live_read(&o->reader);
    case LOG_WRITE:
        HP_LOG(&o->log, "order %d for %d at %f", 17, 100, 187.5);
        return true;
    default:
        return true;
    }
}

static bool run(struct bench_round *round)
{
    struct objects *o = round->state;
    double samples_ns[SAMPLES];
    bool right = true;
    for (size_t i = 0; i < SAMPLES; i++) {
        void *got = NULL;
        right &= round->variant != RING_POP || make_call(o, RING_PUSH, &got);
        for (size_t at = 0; at < EVICTED_BYTES; at += HP_CACHE_LINE_BYTES)
            ((volatile unsigned char *)o->filler)[at]++;
        /* The timing itself is warmed again, so that only the call is cold. */
        BENCH_KEEP(hp_clock_ticks_ordered(round->clock) + make_call(o, NOTHING, &got));
        uint64_t start_ticks = hp_clock_ticks_ordered(round->clock);
        right &= make_call(o, (enum call)round->variant, &got);
        samples_ns[i] = (double)hp_clock_span_ns(
            round->clock, hp_clock_ticks_ordered(round->clock) - start_ticks);
        if (got)
            hp_pool_put(&o->pool, got);
        right &= round->variant != RING_PUSH || make_call(o, RING_POP, &got);
    }
    round->ns = bench_percentile(samples_ns, SAMPLES, 50);
    return right && !hp_log_dropped(&o->log);
}

BENCH_SUBJECTS
{
    static const char *const cases[CALLS] = {NULL,
                                             "cold.ring_push",
                                             "cold.ring_pop",
                                             "cold.msgring_push",
                                             "cold.pool_get",
                                             "cold.clock_now_ns",
                                             "cold.hist_record",
                                             "cold.live_read",
                                             "cold.log_write"};
    for (int call = RING_PUSH; call < CALLS; call++) {
        struct bench_subject subject = {cases[call],     "hotpath",    .variant = call,
                                        .operations = 1, .rounds = 21, .open = open_objects,
                                        .run = run};
        bench_add(subject);
        subject.name = "floor";
        subject.variant = NOTHING;
        bench_add(subject);
    }
}
