/* The live side of the feed: its port, its re-requests and its snapshots. */
#ifndef FEED_LINK_H
#define FEED_LINK_H

#include "common/units.h"
#include "engine/feed_handler.h"
#include "live/intake.h"

#define BURST 16

struct feed_link {
    struct feed_driver driver;
    struct hp_port *port; /* its lines are the enum feed_line */
    uint64_t turn_ns;     /* a reading of the clock from before the next receive */
    uint64_t fresh_ns;    /* the latest such reading before a receive that found nothing */
    unsigned doubted_receives;
    bool takes_snapshot;

    const struct feed_format *format;
    struct hp_port *request_port;      /* its one destination is the request server */
    struct hp_endpoint request_server; /* all zero if there is none */
    struct session *snapshots;         /* NULL without --snapshot */
    uint64_t requests;
};

extern const struct feed_driver feed_link_driver;

/* All hot. */

static inline size_t feed_link_receive(struct feed_link *link, struct hp_packet packets[BURST])
{
    size_t count = hp_port_receive(link->port, packets, BURST);
    if (!count && HP_UNLIKELY(link->doubted_receives)) {
        link->doubted_receives--;
    } else if (!count) {
        link->fresh_ns = link->turn_ns;
        hp_port_idle(link->port);
    }
    return count;
}

/* Anyone can send to our own address. A packet there that is not from the request server becomes an
 * empty one, which the engine counts as malformed.
 */
static inline struct input feed_link_input(const struct feed_link *link,
                                           const struct hp_packet *packet, uint64_t ticks,
                                           uint64_t now_ns)
{
    bool is_stray =
        packet->line == LINE_RECOVERY && !hp_endpoint_equal(packet->from, link->request_server);
    return (struct input){INPUT_PACKET,
                          (uint8_t)packet->line,
                          now_ns,
                          link->fresh_ns,
                          {packet->data, is_stray ? 0 : packet->size_bytes},
                          {ticks, packet->stamp_ns, packet->stamp_clock}};
}

void feed_link_poll_snapshot(struct feed_link *link, struct intake *intake);

/* A receive also finds nothing when its burst held only TCP segments or stray frames. So after a
 * pause, the port counts as empty only after enough receives to have read any ring.
 */
#define PAUSE_NS (10 * NS_PER_MS)
#define RECEIVES_AFTER_PAUSE 512

/* On every turn, after the packets. */
static inline void feed_link_poll(struct feed_link *link, struct intake *intake)
{
    if (HP_UNLIKELY(intake->now_ns > link->turn_ns + PAUSE_NS))
        link->doubted_receives = RECEIVES_AFTER_PAUSE;
    link->turn_ns = intake->now_ns;
    if (HP_UNLIKELY(link->takes_snapshot))
        feed_link_poll_snapshot(link, intake);
}

/* Now and then, so that the connection of a finished snapshot gets closed. */
static inline void feed_link_keep_up(struct feed_link *link, uint64_t now_ns)
{
    if (link->snapshots)
        hp_tcp_poll(link->snapshots->tcp, now_ns);
}

#endif
