#include <hotpath/pacer.h>

#include "base/fail.h"
#include "base/units.h"

#define MAX_BURST_COUNT (1u << 20)
#define MAX_DROPS_PER_CALL 1024

int hp_pacer_init(struct hp_pacer *pacer, double per_second, uint64_t start_ns,
                  const struct hp_pacer_opts *opts, struct hp_error *err)
{
    struct hp_pacer_opts chosen = opts ? *opts : (struct hp_pacer_opts){0};
    if (!(per_second >= 0.001 && per_second <= 1e8))
        return hp_priv_invalid(err, "a rate is 0.001 to 100000000 a second, not %g", per_second);
    if ((unsigned)chosen.pace > HP_PACE_BURSTY)
        return hp_priv_invalid(err, "opts.pace is %d, which is no hp_pace", (int)chosen.pace);
    if (chosen.burst_count > MAX_BURST_COUNT)
        return hp_priv_invalid(err, "a burst has at most %u requests, not %u", MAX_BURST_COUNT,
                               chosen.burst_count);

    uint32_t burst_count = chosen.burst_count ? chosen.burst_count : 16;
    chosen.burst_count = chosen.pace == HP_PACE_BURSTY ? burst_count : 1;
    chosen.late_ns = chosen.late_ns ? chosen.late_ns : 10000;
    chosen.max_behind_ns = chosen.max_behind_ns ? chosen.max_behind_ns : NS_PER_S;
    *pacer = (struct hp_pacer){.due_ns = start_ns,
                               .left_in_burst = chosen.burst_count,
                               .gap_ns = 1e9 * chosen.burst_count / per_second,
                               .fraction_ns = 0.5,
                               .random = chosen.seed,
                               .opts = chosen};
    return 0;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return value ^ value >> 31;
}

/* -ln(random / 2^64), to nine decimals. libm's log() would fault its tables in on first use. */
static double exponential(uint64_t random)
{
    int halvings = __builtin_clzll(random | 1);
    double rest = (double)((random | 1) << halvings >> 11) * 0x1p-53;
    double ratio = (1 - rest) / (1 + rest);
    double square = ratio * ratio;
    double series = 1.0 / 9 + square * (1.0 / 11 + square * (1.0 / 13 + square / 15));
    series = 1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7 + square * series)));
    return halvings * 0.6931471805599453 + 2 * ratio * series;
}

static void advance(struct hp_pacer *pacer)
{
    if (--pacer->left_in_burst)
        return;
    pacer->left_in_burst = pacer->opts.burst_count;
    bool is_random = pacer->opts.pace == HP_PACE_POISSON;
    pacer->fraction_ns +=
        pacer->gap_ns * (is_random ? exponential(next_random(&pacer->random)) : 1);
    uint64_t whole_ns = (uint64_t)pacer->fraction_ns;
    pacer->fraction_ns -= (double)whole_ns;
    pacer->due_ns += whole_ns;
}

bool hp_pacer_take(struct hp_pacer *pacer, uint64_t now_ns, uint64_t *due_ns)
{
    const struct hp_pacer_opts *opts = &pacer->opts;
    for (int drops = 0;
         !opts->window && now_ns > pacer->due_ns && now_ns - pacer->due_ns > opts->max_behind_ns;
         drops++) {
        if (drops == MAX_DROPS_PER_CALL)
            return false;
        pacer->dropped++;
        advance(pacer);
    }
    if (now_ns < pacer->due_ns || (opts->window && pacer->unfinished == opts->window))
        return false;

    *due_ns = pacer->due_ns;
    pacer->taken++;
    pacer->late += now_ns - pacer->due_ns > opts->late_ns;
    pacer->unfinished += opts->window > 0;
    if (opts->window)
        pacer->due_ns = now_ns;
    advance(pacer);
    return true;
}
