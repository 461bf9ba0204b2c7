#include "test.h"

#include <hotpath/backoff.h>

#include <sched.h>
#include <time.h>

/* These take libc's place. */
static uint64_t yields, sleeps, slept_ns;

int sched_yield(void)
{
    yields++;
    return 0;
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    (void)remaining;
    sleeps++;
    slept_ns = (uint64_t)(requested_time->tv_sec * 1000000000 + requested_time->tv_nsec);
    return 0;
}

TEST(it_spins_then_yields_then_sleeps_up_to_its_limit_and_work_starts_it_again)
{
    struct hp_backoff backoff;
    assert_ok(hp_backoff_init(&backoff, 2500000000, &(struct hp_backoff_opts){3, 2}, &err));
    for (int round = 0; round < 2; round++) {
        yields = sleeps = 0;
        for (uint64_t turn = 1, wanted_ns = 1000; turn <= 200; turn++) {
            hp_backoff_turn(&backoff, false);
            assert_int_equal(yields, turn <= 3 ? 0 : turn == 4 ? 1 : 2);
            assert_int_equal(sleeps, turn <= 5 ? 0 : turn - 5);
            if (sleeps) {
                assert_int_equal(slept_ns, wanted_ns);
                wanted_ns = wanted_ns * 2 < 2500000000 ? wanted_ns * 2 : 2500000000;
            }
        }
        hp_backoff_turn(&backoff, true);
    }
}

TEST(a_longest_sleep_of_zero_or_over_a_minute_is_refused)
{
    struct hp_backoff backoff;
    assert_invalid(hp_backoff_init(&backoff, 0, NULL, &err), "1 ns to 60 s");
    assert_invalid(hp_backoff_init(&backoff, HP_BACKOFF_MAX_SLEEP_NS + 1, NULL, &err),
                   "60000000001");
}
