/* Counts the requests of the last second. All hot. */
#ifndef RATE_H
#define RATE_H

#include "common/units.h"

#include <hotpath/arch.h>

/* The window is a tenth longer than a second, so that a limit holds in any one second. */
#define RATE_TENTHS 11
#define TENTH_NS (NS_PER_S / 10)

struct rate {
    uint64_t recent; /* requests in the window */
    uint64_t next_tenth_ns;
    uint32_t in_tenth[RATE_TENTHS];
    uint32_t at;
};

/* The tenths are those of the clock, so it makes no difference how often this is called. */
static inline uint64_t rate_at(struct rate *rate, uint64_t now_ns)
{
    if (HP_LIKELY(now_ns < rate->next_tenth_ns))
        return rate->recent;
    for (int step = 0; step < RATE_TENTHS && now_ns >= rate->next_tenth_ns; step++) {
        rate->at = (rate->at + 1) % RATE_TENTHS;
        rate->recent -= rate->in_tenth[rate->at];
        rate->in_tenth[rate->at] = 0;
        rate->next_tenth_ns += TENTH_NS;
    }
    rate->next_tenth_ns = now_ns - now_ns % TENTH_NS + TENTH_NS;
    return rate->recent;
}

static inline void rate_count(struct rate *rate, uint64_t now_ns, uint32_t requests)
{
    rate_at(rate, now_ns);
    rate->in_tenth[rate->at] += requests;
    rate->recent += requests;
}

#endif
