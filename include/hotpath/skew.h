/* How far one core's counter is from another's.
 *
 * On a sound host they agree, and this only proves it. Where firmware has left one core off, stamps
 * taken there can be corrected. Nothing is corrected unless the caller does it.
 */
#ifndef HP_SKEW_H
#define HP_SKEW_H

#include <hotpath/clock.h>

HP_BEGIN_DECLS

struct hp_skew {
    int64_t offset_ticks;     /* the CPU's counter less the reference CPU's */
    uint64_t error_ticks;     /* the true offset is within this: about one trip between the cores */
    int64_t correction_ticks; /* the offset if it exceeds the error, or else 0 */
};

/* Cold: a millisecond or two. Runs a thread on each CPU, so call it before they get busy. A reading
 * on one core lies between two on the other, and the tightest of many such rounds gives the bound.
 * Returns 0, or an error of hp_thread_start().
 */
HP_MUST_USE int hp_skew_measure(struct hp_skew *skew, const struct hp_clock *clock,
                                int reference_cpu, int cpu, struct hp_error *err);

/* Hot. A stamp taken on the measured CPU, as the reference CPU would have taken it. */
static inline uint64_t hp_skew_correct(const struct hp_skew *skew, uint64_t ticks)
{
    return ticks - (uint64_t)skew->correction_ticks;
}

HP_END_DECLS

#endif
