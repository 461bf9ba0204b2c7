/* The clock's steps, apart from where their readings come from, so that tests can supply them. */
#ifndef HP_LIB_CLOCK_H
#define HP_LIB_CLOCK_H

#include <hotpath/clock.h>

#define HP_PRIV_CLOCK_STEP_NS 1000000

/* One instant on the counter and on the system's clocks. */
struct hp_priv_clock_sample {
    uint64_t ticks;
    uint64_t ns;        /* as NTP steers it */
    uint64_t raw_ns;    /* at the hardware's own rate, from another origin */
    uint64_t raw_ticks; /* of that reading, a moment later */
};

/* system.c */

int hp_priv_clock_init(struct hp_clock *clock, bool invariant, const struct hp_clock_opts *opts,
                       struct hp_error *err);
struct hp_priv_clock_sample hp_priv_clock_sample(const struct hp_clock *clock);

/* reference.c */

uint64_t hp_priv_clock_reference_ns(const struct hp_clock *clock);

/* skew.c: hp_skew_measure(), as if cpu's counter were ahead by injected_ticks. */

struct hp_skew;
int hp_priv_skew_measure(struct hp_skew *skew, const struct hp_clock *clock, int reference_cpu,
                         int cpu, int64_t injected_ticks, struct hp_error *err);

/* steer.c */

/* Starts a clock from two samples. False if they give no usable rate. */
bool hp_priv_clock_start(struct hp_clock *clock, struct hp_priv_clock_sample first,
                         struct hp_priv_clock_sample second);

/* A recalibration is these two in turn; a writer may be stopped anywhere in or between them. */
void hp_priv_clock_propose(struct hp_clock *clock, struct hp_priv_clock_sample sample);
void hp_priv_clock_settle(struct hp_clock *clock, uint64_t now_ticks);

#endif
