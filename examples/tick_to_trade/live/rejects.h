/* Logs each reason for a reject when it first comes, and then counts its repeats. All hot. */
#ifndef REJECTS_H
#define REJECTS_H

#include "venues/venue.h"

/* Past this many reasons, each reject for a further one is logged by itself. */
#define MAX_REJECT_REASONS 32

struct rejects {
    size_t reason_count;
    uint64_t said_ns; /* when the repeats were last logged */
    struct counted_reason {
        uint64_t reason, count, said_count;
    } reasons[MAX_REJECT_REASONS];
};

void rejects_note(struct rejects *rejects, const struct order_protocol *protocol,
                  const struct session *session, const struct reply *reply);

/* Logs the counts that have grown. */
void rejects_say_repeats(struct rejects *rejects, const struct order_protocol *protocol,
                         const struct session *session);

#endif
