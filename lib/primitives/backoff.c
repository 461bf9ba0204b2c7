#include <hotpath/backoff.h>

#include "base/bits.h"
#include "base/fail.h"
#include "base/units.h"

#include <sched.h>
#include <time.h>

#define FIRST_SLEEP_NS UINT64_C(1000)

int hp_backoff_init(struct hp_backoff *backoff, uint64_t max_sleep_ns,
                    const struct hp_backoff_opts *opts, struct hp_error *err)
{
    if (!max_sleep_ns || max_sleep_ns > HP_BACKOFF_MAX_SLEEP_NS)
        return hp_priv_invalid(err, "a back-off's longest sleep is 1 ns to 60 s, not %llu ns",
                               (unsigned long long)max_sleep_ns);
    *backoff = (struct hp_backoff){.spins = opts && opts->spins ? opts->spins : 1000,
                                   .yields = opts && opts->yields ? opts->yields : 20,
                                   .max_sleep_ns = max_sleep_ns};
    return 0;
}

void hp_priv_backoff_rest(const struct hp_backoff *backoff)
{
    uint64_t rests = backoff->idle_turns - backoff->spins;
    if (rests <= backoff->yields) {
        sched_yield();
        return;
    }
    uint64_t doublings = min_u64(rests - backoff->yields - 1, 32);
    uint64_t sleep_ns = min_u64(FIRST_SLEEP_NS << doublings, backoff->max_sleep_ns);
    nanosleep(&(struct timespec){(time_t)(sleep_ns / NS_PER_S), (long)(sleep_ns % NS_PER_S)}, NULL);
}
