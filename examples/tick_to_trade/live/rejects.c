#include "live/rejects.h"

#include <inttypes.h>

void rejects_note(struct rejects *rejects, const struct order_protocol *protocol,
                  const struct session *session, const struct reply *reply)
{
    for (size_t i = 0; i < rejects->reason_count; i++) {
        if (rejects->reasons[i].reason == reply->reason) {
            rejects->reasons[i].count++;
            return;
        }
    }
    if (rejects->reason_count < MAX_REJECT_REASONS)
        rejects->reasons[rejects->reason_count++] = (struct counted_reason){reply->reason, 1, 1};
    char text[MAX_REASON_BYTES];
    protocol->explain(session, reply->reason, text);
    HP_LOG_WARN(session->log, "the venue rejected order %" PRIu64 "%s%.8s: %s", reply->id,
                reply->symbol[0] ? " for " : "", reply->symbol, text);
}

void rejects_say_repeats(struct rejects *rejects, const struct order_protocol *protocol,
                         const struct session *session)
{
    for (size_t i = 0; i < rejects->reason_count; i++) {
        struct counted_reason *counted = &rejects->reasons[i];
        char text[MAX_REASON_BYTES];
        if (counted->count == counted->said_count)
            continue;
        protocol->explain(session, counted->reason, text);
        HP_LOG_WARN(session->log, "the venue has rejected %" PRIu64 " orders so far: %s",
                    counted->count, text);
        counted->said_count = counted->count;
    }
}
