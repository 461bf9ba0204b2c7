#include "timing/timing.h"

enum {
    DUE,
    LATENESS,
    RETURN
};

static const char *const names[] = {"due", "lateness", "return", NULL};

size_t timing_footprint(void)
{
    return hp_trace_footprint(NULL) + hp_hist_footprint(NULL);
}

int timing_init(struct timing *timing, struct hp_arena *arena, const struct hp_clock *clock,
                const char *path, struct hp_error *err)
{
    int rc = hp_hist_init(&timing->hist, arena, NULL, err);
    if (!rc)
        rc = hp_trace_init(&timing->trace, arena, clock, names, NULL, err);
    return rc || !path ? rc : hp_trace_save(&timing->trace, path, err);
}

void timing_record(struct timing *timing, uint64_t id, const struct sent_packet *entry,
                   uint64_t answered_ns, enum hp_outcome outcome)
{
    struct hp_request request;
    hp_request_begin(&request, id);
    hp_request_mark_ns(&request, DUE, entry->due_ns);
    hp_request_mark_ns(&request, LATENESS, entry->sent_ns);
    hp_request_mark_ns(&request, RETURN, answered_ns);
    hp_trace_end(&timing->trace, &request, outcome);
    if (answered_ns)
        hp_hist_record(&timing->hist, answered_ns - entry->due_ns);
}
