/* The round trips of one kind of packet: a histogram, and a trace of each. */
#ifndef TIMING_H
#define TIMING_H

#include "timing/sent.h"

#include <hotpath/hist.h>
#include <hotpath/trace.h>

struct timing {
    struct hp_trace trace;
    struct hp_hist hist;
};

size_t timing_footprint(void);

/* path may be NULL. Close the trace at the end. */
int timing_init(struct timing *timing, struct hp_arena *arena, const struct hp_clock *clock,
                const char *path, struct hp_error *err);

/* answered_ns is 0 for a packet that timed out. */
void timing_record(struct timing *timing, uint64_t id, const struct sent_packet *entry,
                   uint64_t answered_ns, enum hp_outcome outcome);

#endif
