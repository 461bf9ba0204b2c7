#include "measure/stamps.h"

const char *const mark_names[] = {"link", "rx", "decide", "tx", NULL};

/* An arrival stamp on any other clock is left out, since its offset from ours is unknown; so is one
 * from the future.
 */
static void mark_link(struct hp_request *request, const struct hp_clock *clock,
                      const struct arrival *arrival)
{
    bool is_wall = arrival->stamp_clock == HP_STAMP_WALL;
    uint64_t arrival_ns = is_wall ? arrival->stamp_ns - hp_clock_to_wall_ns(clock, 0)
                                  : hp_clock_from_system_ns(clock, arrival->stamp_ns);
    if ((is_wall || arrival->stamp_clock == HP_STAMP_MONOTONIC) &&
        arrival_ns <= hp_clock_at_ns(clock, arrival->received_ticks))
        hp_request_mark_ns(request, LINK, arrival_ns);
}

void stamps_trace(struct stamps *stamps, const struct hp_clock *clock, const struct tick *tick,
                  enum hp_outcome outcome)
{
    uint64_t cause = tick->sequence;
    if (!cause)
        return;
    struct hp_request request;
    uint64_t sent_ticks = outcome == HP_OUTCOME_COMPLETED ? hp_clock_ticks(clock) : 0;
    hp_request_begin(&request, stamps_trace_id(stamps, cause));
    stamps->orders = (uint8_t)(cause == stamps->cause ? stamps->orders + 1 : 1);
    stamps->cause = cause;
    mark_link(&request, clock, &tick->arrival);
    hp_request_mark(&request, RX, tick->arrival.received_ticks);
    if (stamps->receiver)
        request.threads[RX] = *stamps->receiver;
    hp_request_mark(&request, DECIDE, stamps->decided_ticks);
    hp_request_mark(&request, TX, sent_ticks);
    hp_trace_end(stamps->trace, &request, outcome);
}
