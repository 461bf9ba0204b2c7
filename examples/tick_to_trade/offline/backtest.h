/* `tick-to-trade backtest`: a recorded day through the engine, the risk checks and the matcher. */
#ifndef BACKTEST_H
#define BACKTEST_H

#include "engine/options.h"

struct backtest_options {
    uint64_t latency_us;
    double fee, rebate; /* dollars a share, for a taker's fill and for a maker's */
    const char *session, *out;
};

/* clang-format off */
#define DEFAULT_BACKTEST_OPTIONS {.latency_us = 50, .fee = 0.003, .rebate = 0.002}

#define BACKTEST_OPTIONS(o) \
    {"latency-us", "N", "between us and the venue, each way", .number = &(o)->latency_us, .max = 6e7}, \
    {"fee", "DOLLARS", "paid for each share that takes", .real = &(o)->fee, .min = -1, .max = 1}, \
    {"rebate", "DOLLARS", "earned for each share that rested", .real = &(o)->rebate, .min = -1, .max = 1}, \
    {"out", "DIR", "gets run.json, fills.csv and series.csv", .text = &(o)->out}
/* clang-format on */

int run_backtest(const struct engine_options *engine_options,
                 const struct backtest_options *options, const char *path, struct hp_error *err);

#endif
