#include "feed.h"

void feed_accept(struct feed *feed, struct span packet, struct mold *fresh)
{
    if (!mold_open(fresh, packet)) {
        feed->malformed++;
        fresh->count = 0;
        return;
    }
    if (!feed->started) {
        memcpy(feed->session, packet.data, MOLD_SESSION_BYTES);
        feed->next = 1;
        feed->started = true;
    }
    if (memcmp(packet.data, feed->session, MOLD_SESSION_BYTES) != 0) {
        feed->other_session++;
        fresh->count = 0;
        return;
    }

    feed->packets += fresh->count > 0;
    feed->ended |= fresh->ends_session;
    while (fresh->count && fresh->sequence < feed->next)
        mold_take(fresh);
    if (fresh->sequence < feed->next)
        return;
    feed->messages_missing += fresh->sequence - feed->next;
    feed->next = fresh->sequence + fresh->count;
}
