/* The feed's side of the hot loop: the port, the sequence of messages, the books, and what is done
 * about a gap.
 */
#ifndef FEED_HANDLER_H
#define FEED_HANDLER_H

#include "nasdaq/feed.h"
#include "nasdaq/glimpse.h"
#include "order_entry.h"

#define BURST 16

/* A receive also finds nothing when its burst held only TCP segments or stray frames. So after a
 * pause, the port counts as empty only after enough receives to have read any ring.
 */
#define PAUSE_NS (10 * NS_PER_MS)
#define RECEIVES_AFTER_PAUSE 512

struct feed_handler {
    struct hp_port *port; /* its lines are the enum feed_line */
    uint64_t turn_ns;     /* a reading of the clock from before the next receive */
    uint64_t fresh_ns;    /* the latest such reading before a receive that found nothing */
    unsigned doubted_receives;
    uint64_t check_ns;
    struct feed feed;
    struct market market;
    struct hp_endpoint request_server; /* all zero if there is none; else the last destination */
    const char *failure;               /* why the books can no longer be right */
    struct glimpse glimpse;            /* all zero without --snapshot */
};

/* All hot. */

static inline size_t feed_handler_receive(struct feed_handler *handler,
                                          struct hp_packet packets[BURST])
{
    size_t count = hp_port_receive(handler->port, packets, BURST);
    if (!count && HP_UNLIKELY(handler->doubted_receives)) {
        handler->doubted_receives--;
    } else if (!count) {
        handler->fresh_ns = handler->turn_ns;
        hp_port_idle(handler->port);
    }
    return count;
}

static inline struct tick tick_of(const struct feed_handler *handler,
                                  const struct hp_packet *packet, uint64_t ticks, uint64_t now_ns)
{
    return (struct tick){.fresh_ns = handler->fresh_ns,
                         .received_ticks = ticks,
                         .received_ns = now_ns,
                         .arrival_ns = packet->stamp_ns,
                         .arrival_clock = (enum hp_stamp)packet->stamp_clock};
}

/* Then take the messages with feed_next(). Anyone can send to the port that replies come to. */
static inline void feed_handler_accept(struct feed_handler *handler, const struct hp_packet *packet)
{
    if (packet->line != LINE_RECOVERY || hp_endpoint_equal(packet->from, handler->request_server))
        feed_accept(&handler->feed, (struct span){packet->data, packet->size_bytes}, packet->line);
    else
        handler->feed.malformed++;
}

void feed_handler_check(struct feed_handler *handler, uint64_t now_ns, uint64_t silence_ms);

/* On every turn, after the packets. A reply to a request holds one datagram, so during a gap it
 * asks again at once rather than every 100 us.
 */
static inline void feed_handler_poll(struct feed_handler *handler, uint64_t now_ns,
                                     uint64_t silence_ms)
{
    const struct feed *feed = &handler->feed;
    if (HP_UNLIKELY(now_ns > handler->turn_ns + PAUSE_NS))
        handler->doubted_receives = RECEIVES_AFTER_PAUSE;
    handler->turn_ns = now_ns;
    if (HP_UNLIKELY(now_ns >= handler->check_ns || feed->requested_from || feed->awaits_snapshot))
        feed_handler_check(handler, now_ns, silence_ms);
}

static inline struct feed_status feed_handler_status(const struct feed_handler *handler)
{
    const struct feed *feed = &handler->feed;
    return (struct feed_status){.fresh_ns = handler->fresh_ns,
                                .is_stale = !feed_is_whole(feed) || feed->restarted,
                                .is_lost =
                                    feed->requested_from || feed->silent || feed->awaits_snapshot,
                                .is_closed = handler->market.closed};
}

static inline bool feed_handler_is_done(const struct feed_handler *handler)
{
    return feed_is_over(&handler->feed) || handler->failure || handler->market.exhausted;
}

#endif
