/* The parts of a trader whose counts the dashboard and the results read. */
#ifndef MEASURED_H
#define MEASURED_H

#include "common/host.h"
#include "engine/engine.h"

#include <hotpath/trace.h>

struct measured {
    struct host *host;
    const struct feed_handler *feeds;
    const struct gateway *gateway;
    const struct session *session;
    const char *session_link; /* what carries it */
    const struct hp_trace *trace;
    const struct hp_ring *decisions;
    const uint64_t *probes, *rerequests; /* how many have come, and how many have left */
};

static inline uint64_t measured_packets(const struct measured *measured)
{
    const struct feed *feed = &measured->feeds->feed;
    return *measured->probes + feed->lines[LINE_A].packets + feed->lines[LINE_B].packets;
}

/* How far the books are in the feed, which after a snapshot is more than they have read. */
static inline uint64_t measured_messages(const struct measured *measured)
{
    return measured->feeds->feed.sequencer.next - 1;
}

#endif
