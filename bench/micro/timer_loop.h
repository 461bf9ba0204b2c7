/* Cancels a timer at random and sets it anew, with 100,000 pending, due in 1 ms to 10 s.
 *
 * A file defines SUBJECT, struct wheel, wheel_open(), wheel_close(), wheel_set(wheel, index,
 * delay_ms), wheel_cancel(wheel, index) and wheel_pending(), and then includes this. Delays are
 * whole milliseconds, which is all that libuv takes, and no subject reads a clock.
 */
#define MAX_DELAY_MS 10000

static inline uint32_t draw_under(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

static void *open_filled(const struct bench_round *round)
{
    struct wheel *wheel = wheel_open();
    uint64_t seed = round->operations;
    for (uint32_t index = 0; index < PENDING; index++)
        wheel_set(wheel, index, 1 + draw_under(&seed, MAX_DELAY_MS));
    return wheel;
}

static void close_filled(void *state)
{
    wheel_close((struct wheel *)state);
}

static bool churn(struct bench_round *round)
{
    struct wheel *wheel = (struct wheel *)round->state;
    uint64_t seed = round->digest;
    bench_resume();
    for (uint64_t left = round->operations; left; left--) {
        uint32_t index = draw_under(&seed, PENDING);
        wheel_cancel(wheel, index);
        wheel_set(wheel, index, 1 + draw_under(&seed, MAX_DELAY_MS));
    }
    bench_pause();
    round->digest = seed;
    return wheel_pending(wheel) == PENDING;
}

#ifndef RUN
#define RUN churn
#endif

BENCH_SUBJECTS
{
    const struct bench_subject subject = {"timer.churn", SUBJECT,      NULL, 0,   200000, 0,
                                          open_filled,   close_filled, RUN,  NULL};
    bench_add(subject);
}
