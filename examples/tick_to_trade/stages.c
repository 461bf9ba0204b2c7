#include "stages.h"
#include "report.h"

#include <stdlib.h>

size_t stages_footprint(void)
{
    return STAGE_COUNT * hp_hist_footprint(NULL);
}

int stages_init(struct stages *stages, struct hp_arena *arena, struct hp_error *err)
{
    int rc = 0;
    stages->clock_error_ns = 0;
    for (int stage = 0; !rc && stage < STAGE_COUNT; stage++)
        rc = hp_hist_init(&stages->hists[stage], arena, NULL, err);
    return rc;
}

void stages_record(struct stages *stages, const struct hp_clock *clock, const struct tick *tick)
{
    uint64_t decide_ns = hp_clock_span_ns(clock, tick->decided_ticks - tick->received_ticks);
    uint64_t tx_ns = hp_clock_span_ns(clock, tick->sent_ticks - tick->decided_ticks);
    hp_hist_record(&stages->hists[DECIDE], decide_ns);
    hp_hist_record(&stages->hists[TX], tx_ns);
    hp_hist_record(&stages->hists[TICK_TO_ORDER], decide_ns + tx_ns);

    /* Any other stamp is on a clock whose offset from ours is unknown, so it gives no sample. */
    uint64_t received_ns = hp_clock_at_ns(clock, tick->received_ticks);
    if (tick->arrival_clock == HP_STAMP_WALL)
        received_ns = hp_clock_to_wall_ns(clock, received_ns);
    else if (tick->arrival_clock != HP_STAMP_MONOTONIC)
        return;
    if (received_ns >= tick->arrival_ns)
        hp_hist_record(&stages->hists[RX], received_ns - tick->arrival_ns);
}

void stages_steer_clock(struct stages *stages, struct hp_clock *clock)
{
    struct hp_clock_offset offset = hp_clock_measure_offset(clock);
    uint64_t error_ns = (uint64_t)llabs(offset.offset_ns) + offset.error_ns;
    if (error_ns > stages->clock_error_ns)
        stages->clock_error_ns = error_ns;
    hp_clock_recalibrate(clock);
}

void stages_report(const struct stages *stages, json_t *report)
{
    static const char *const names[] = {"rx", "decide", "tx"};
    json_t *by_name = json_object();
    for (int stage = RX; stage <= TX; stage++) {
        struct hp_hist_summary summary;
        if (hp_hist_summarize(&stages->hists[stage], &summary))
            json_object_set_new(by_name, names[stage], report_summary(&stages->hists[stage]));
    }
    json_object_update_new(report, json_pack("{so so sI}", "tick_to_order",
                                             report_summary(&stages->hists[TICK_TO_ORDER]),
                                             "stages", by_name, "clock_error_ns",
                                             (json_int_t)stages->clock_error_ns));
}
