/* The parts of a trader whose counts the dashboard and the results read. */
#ifndef MEASURED_H
#define MEASURED_H

#include "common/host.h"
#include "nasdaq/feed.h"
#include "nasdaq/glimpse.h"
#include "orders/gateway.h"

struct measured {
    struct host *host;
    const struct feed *feed;
    const struct market *market;
    const struct gateway *gateway;
    const struct session *session; /* all zero where orders go by UDP */
    const struct glimpse *glimpse;
    const struct hp_ring *decisions;
    const uint64_t *probes; /* how many have come */
};

static inline uint64_t measured_packets(const struct measured *measured)
{
    uint64_t packets = *measured->probes;
    for (int line = LINE_A; line < LINE_COUNT; line++)
        packets += measured->feed->lines[line].wins + measured->feed->lines[line].losses;
    return packets;
}

/* How far the books are in the feed, which after a snapshot is more than they have read. */
static inline uint64_t measured_messages(const struct measured *measured)
{
    return measured->feed->next - 1 - measured->feed->run.count;
}

#endif
