/* Puts MoldUDP64 packets in sequence, so that each message is applied once. */
#ifndef FEED_H
#define FEED_H

#include "mold.h"

struct feed {
    uint64_t next; /* the sequence number wanted */
    bool started;
    bool ended;
    char session[MOLD_SESSION_BYTES];
    uint64_t packets;
    uint64_t malformed;
    uint64_t other_session;
    uint64_t messages_missing;
};

/* Hot. Sets fresh to the packet's messages that are new, which may be none. */
void feed_accept(struct feed *feed, struct span packet, struct mold *fresh);

/* Hot. Whether the books may have missed a message. */
static inline bool feed_is_stale(const struct feed *feed)
{
    return feed->messages_missing;
}

#endif
