/* Turns the hot thread's stamps into histograms, on the housekeeping thread. */
#ifndef STAGES_H
#define STAGES_H

#include "measure/stamps.h"

#include <hotpath/hist.h>

#include <jansson.h>

/* Each stage has the index of the mark that ends it. LINK ends no stage, so its index holds the sum
 * of decide and tx.
 */
enum {
    TICK_TO_ORDER = LINK,
    STAGE_COUNT = MARK_COUNT
};

struct stages {
    struct hp_hist hists[STAGE_COUNT];
    uint64_t clock_error_ns; /* the worst seen between our clock and the kernel's, which rx spans */
};

void stages_record(struct stages *stages, const struct hp_trace_record *record);

/* Notes how far the clock has strayed, then recalibrates it. */
void stages_steer_clock(struct stages *stages, struct hp_clock *clock);

/* Adds tick_to_order, stages and clock_error_ns. */
void stages_report(const struct stages *stages, json_t *report);

#endif
