/* The live side of the feed: its port, its re-requests and its snapshots. */
#ifndef FEED_LINK_H
#define FEED_LINK_H

#include "common/units.h"
#include "engine/feed_handler.h"
#include "live/intake.h"
#include "measure/stamps.h"

#define BURST 16

/* While the port has been empty as lately as this, a packet's stamp would add nothing. */
#define JUST_EMPTY_NS (100 * NS_PER_US)

struct feed_link {
    struct feed_driver driver;
    struct hp_port *port; /* its lines are the enum feed_line */
    const struct hp_clock *clock;
    uint64_t turn_ns;  /* a reading of the clock from before the next receive */
    uint64_t empty_ns; /* the latest such reading before a receive that emptied the port */
    uint64_t fresh_ns; /* how far the packets that have been input reach */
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
    if (!count && HP_LIKELY(!link->doubted_receives))
        hp_port_idle(link->port);
    return count;
}

/* A packet is as old as its stamp says. Without one, it may have come just after the port was last
 * emptied.
 *
 * Anyone can send to our own address. A packet there that is not from the request server becomes an
 * empty one, which the engine counts as malformed.
 */
static inline struct input feed_link_input(struct feed_link *link, const struct hp_packet *packet,
                                           uint64_t ticks, uint64_t now_ns)
{
    const struct arrival arrival = {ticks, packet->stamp_ns, packet->stamp_clock};
    bool is_stray =
        packet->line == LINE_RECOVERY && !hp_endpoint_equal(packet->from, link->request_server);
    uint64_t stamp_ns =
        now_ns > link->empty_ns + JUST_EMPTY_NS ? arrival_ns(link->clock, &arrival) : 0;
    link->fresh_ns = stamp_ns > link->empty_ns ? stamp_ns : link->empty_ns;
    return (struct input){INPUT_PACKET,
                          (uint8_t)packet->line,
                          now_ns,
                          link->fresh_ns,
                          {packet->data, is_stray ? 0 : packet->size_bytes},
                          arrival};
}

/* After every receive, once its packets have been input. A short burst empties a port too,
 * unless the port has several queues. Those that do also stamp their packets.
 */
static inline void feed_link_release(struct feed_link *link, const struct hp_packet *packets,
                                     size_t count)
{
    bool is_emptied = !count || (count < BURST && packets->stamp_clock != HP_STAMP_WALL &&
                                 packets->stamp_clock != HP_STAMP_MONOTONIC);
    if (count)
        hp_port_release(link->port, packets, count);
    if (is_emptied && HP_UNLIKELY(link->doubted_receives))
        link->doubted_receives--;
    else if (is_emptied)
        link->fresh_ns = link->empty_ns = link->turn_ns;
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
