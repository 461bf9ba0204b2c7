/* A schedule for sending load. Time each request from when it was due, not from when it left, and
 * a stall shows in every request that it delays.
 *
 * The caller supplies the time, so any clock will do, a simulated one too.
 *
 * Threads: one at a time. Lifetime: owns nothing.
 */
#ifndef HP_PACER_H
#define HP_PACER_H

#include <hotpath/error.h>

HP_BEGIN_DECLS

enum hp_pace {
    HP_PACE_FIXED,   /* equal gaps */
    HP_PACE_POISSON, /* exponential gaps, as of many independent senders */
    HP_PACE_BURSTY,  /* burst_count requests at one instant, with equal gaps between the bursts */
};

struct hp_pacer_opts {
    enum hp_pace pace;
    uint32_t burst_count; /* up to 2^20; 0 means 16 */
    uint64_t seed;        /* the same seed gives the same Poisson schedule */
    uint64_t late_ns;     /* a request taken more than this after its time is late; 0 means 10 us */
    uint64_t max_behind_ns; /* one that is further overdue is dropped, not caught up; 0 means 1 s */

    /* 0 is an open loop. Any other number closes it: at most so many requests are unfinished, and
     * time lost is never made up. That hides stalls, so say so wherever the figures are shown.
     */
    uint32_t window;
};

/* Read the first five fields; the rest is private. */
struct hp_pacer {
    uint64_t due_ns; /* of the next request */
    uint64_t taken;
    uint64_t late; /* of those taken */
    uint64_t dropped;
    uint32_t unfinished; /* in a closed loop */

    uint32_t left_in_burst;
    double gap_ns;
    double fraction_ns;
    uint64_t random;
    struct hp_pacer_opts opts;
};

/* Cold. A mean of per_second requests, from 0.001 to 10^8, with the first due at start_ns.
 * opts and err may be NULL. Returns 0 or -EINVAL.
 */
HP_MUST_USE int hp_pacer_init(struct hp_pacer *pacer, double per_second, uint64_t start_ns,
                              const struct hp_pacer_opts *opts, struct hp_error *err);

/* Hot. If a request should be sent now, sets *due_ns to its time and returns true. In a closed
 * loop, that time is before any wait for the window. A call drops at most 1,024 requests.
 */
HP_MUST_USE bool hp_pacer_take(struct hp_pacer *pacer, uint64_t now_ns, uint64_t *due_ns);

/* Hot. A request has been answered or given up, which makes room in the window. */
static inline void hp_pacer_finish(struct hp_pacer *pacer)
{
    if (pacer->unfinished)
        pacer->unfinished--;
}

HP_END_DECLS

#endif
