#include "measure/stamps.h"

const char *const mark_names[] = {"link", "rx", "decide", "tx", NULL};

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
    uint64_t link_ns = arrival_ns(clock, &tick->arrival);
    if (link_ns)
        hp_request_mark_ns(&request, LINK, link_ns);
    hp_request_mark(&request, RX, tick->arrival.received_ticks);
    if (stamps->receiver)
        request.threads[RX] = *stamps->receiver;
    hp_request_mark(&request, DECIDE, stamps->decided_ticks);
    hp_request_mark(&request, TX, sent_ticks);
    hp_trace_end(stamps->trace, &request, outcome);
}
