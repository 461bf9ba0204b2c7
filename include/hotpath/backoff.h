/* A back-off for a waiting loop that has no core of its own: it spins, then yields, then sleeps.
 *
 * Nobody wakes the sleeper, so the producer pays nothing. Instead, a message that comes after a
 * quiet spell waits for up to max_sleep_ns, and for the kernel's timer slack of about 50 us.
 *
 * Threads: one at a time.
 * Lifetime: owns nothing.
 */
#ifndef HP_BACKOFF_H
#define HP_BACKOFF_H

#include <hotpath/error.h>

HP_BEGIN_DECLS

#define HP_BACKOFF_MAX_SLEEP_NS UINT64_C(60000000000)

struct hp_backoff_opts {
    uint32_t spins;  /* idle turns that only spin; 0 means 1,000 */
    uint32_t yields; /* idle turns after those that yield the CPU; 0 means 20 */
};

/* Private. */
struct hp_backoff {
    uint64_t idle_turns, spins, yields;
    uint64_t max_sleep_ns;
};

/* Cold. The first sleep takes a microsecond, and each takes twice the last, up to max_sleep_ns.
 * opts and err may be NULL. Returns 0, or -EINVAL unless that is 1 ns to a minute.
 */
HP_MUST_USE int hp_backoff_init(struct hp_backoff *backoff, uint64_t max_sleep_ns,
                                const struct hp_backoff_opts *opts, struct hp_error *err);

void hp_priv_backoff_rest(const struct hp_backoff *backoff);

/* Call it at the end of each turn of the loop. It is hot while there is work, and during the spins
 * that follow. After those it enters the kernel. A signal ends a sleep early.
 */
static inline void hp_backoff_turn(struct hp_backoff *backoff, bool found_work)
{
    if (found_work)
        backoff->idle_turns = 0;
    else if (++backoff->idle_turns <= backoff->spins)
        hp_cpu_relax();
    else
        hp_priv_backoff_rest(backoff);
}

HP_END_DECLS

#endif
