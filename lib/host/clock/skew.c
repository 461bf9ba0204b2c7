#include <hotpath/affinity.h>
#include <hotpath/skew.h>

#include "host/clock/clock.h"

#include <stdlib.h>

#define ROUNDS 4000
#define FINISHED UINT32_MAX

/* On a busy core a round can take a time slice. The bound is then wider, and still true. */
#define PATIENCE_NS 500000000

struct rally {
    HP_ALIGNED(HP_APART_BYTES) uint32_t turn; /* odd: asked, even: answered */
    uint64_t answer_ticks;

    HP_ALIGNED(HP_APART_BYTES) const struct hp_clock *clock;
    int64_t injected_ticks;
    int64_t at_least, at_most;
};

static uint32_t await_change(const struct rally *rally, uint32_t from)
{
    uint32_t turn;
    while ((turn = __atomic_load_n(&rally->turn, __ATOMIC_SEQ_CST)) == from) {
    }
    return turn;
}

static void *answer(void *argument)
{
    struct rally *rally = argument;
    for (uint32_t turn = 0; (turn = await_change(rally, turn)) != FINISHED;) {
        rally->answer_ticks =
            hp_clock_ticks_ordered(rally->clock) + (uint64_t)rally->injected_ticks;
        __atomic_store_n(&rally->turn, ++turn, __ATOMIC_SEQ_CST);
    }
    return NULL;
}

static void *ask(void *argument)
{
    struct rally *rally = argument;
    uint64_t start_ticks = hp_clock_ticks(rally->clock);
    for (uint32_t turn = 1; turn < 2 * ROUNDS; turn += 2) {
        uint64_t before = hp_clock_ticks_ordered(rally->clock);
        __atomic_store_n(&rally->turn, turn, __ATOMIC_SEQ_CST);
        await_change(rally, turn);
        uint64_t after = hp_clock_ticks_ordered(rally->clock);

        int64_t at_least = (int64_t)(rally->answer_ticks - after);
        int64_t at_most = (int64_t)(rally->answer_ticks - before);
        rally->at_least = at_least > rally->at_least ? at_least : rally->at_least;
        rally->at_most = at_most < rally->at_most ? at_most : rally->at_most;
        if (hp_clock_span_ns(rally->clock, after - start_ticks) > PATIENCE_NS)
            break;
    }
    return NULL;
}

int hp_priv_skew_measure(struct hp_skew *skew, const struct hp_clock *clock, int reference_cpu,
                         int cpu, int64_t injected_ticks, struct hp_error *err)
{
    struct rally rally = {.clock = clock,
                          .injected_ticks = injected_ticks,
                          .at_least = INT64_MIN,
                          .at_most = INT64_MAX};
    pthread_t answerer;
    pthread_t asker;
    int rc = hp_thread_start(&answerer, cpu, answer, &rally, NULL, err);
    if (rc)
        return rc;
    if (cpu == reference_cpu)
        rally.at_least = rally.at_most = 0;
    else if (!(rc = hp_thread_start(&asker, reference_cpu, ask, &rally, NULL, err)))
        pthread_join(asker, NULL);
    __atomic_store_n(&rally.turn, FINISHED, __ATOMIC_SEQ_CST);
    pthread_join(answerer, NULL);
    if (rc)
        return rc;

    /* The 1 is for rounding. The limits cross if the counters move in steps, or drift apart. */
    int64_t width = rally.at_most - rally.at_least;
    skew->offset_ticks = rally.at_least + width / 2;
    skew->error_ticks = (uint64_t)llabs(width) / 2 + 1;
    skew->correction_ticks =
        (uint64_t)llabs(skew->offset_ticks) > skew->error_ticks ? skew->offset_ticks : 0;
    return 0;
}

int hp_skew_measure(struct hp_skew *skew, const struct hp_clock *clock, int reference_cpu, int cpu,
                    struct hp_error *err)
{
    return hp_priv_skew_measure(skew, clock, reference_cpu, cpu, 0, err);
}
