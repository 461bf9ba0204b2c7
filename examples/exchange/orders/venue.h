/* Answers orders. Nothing is matched: a seeded draw decides what is rejected, filled or cancelled.
 * The replies are numbered and kept, and go out by UDP or in a SoupBinTCP session that can resume.
 */
#ifndef VENUE_H
#define VENUE_H

#include "common/resting.h"
#include "feed/publisher.h"
#include "nasdaq/stream.h"

#define KEPT_REPLIES 65536
#define MAX_RESTING 65536

struct venue_options {
    double reject;      /* percent of orders */
    uint64_t cut_after; /* drop the connection once, on this order; 0 for never */
};

struct venue {
    struct venue_options options;
    uint64_t random;
    struct resting_orders resting;
    struct reply {
        uint8_t size;
        unsigned char bytes[OUCH_ACCEPTED_BYTES];
    } * replies;
    uint64_t reply_count, replies_sent;
    uint64_t last_id;
    uint64_t orders, repeats, accepts, fills, cancels, rejects, cancel_requests, shares_bought,
        shares_sold;

    int listener; /* -1 where orders come by UDP */
    bool logged_in;
    uint64_t logins, sent_ns;
    struct stream stream;
};

size_t venue_footprint(void);
int venue_init(struct venue *venue, struct hp_arena *arena, const struct venue_options *options,
               uint64_t seed, struct hp_error *err);

/* Each takes a whole OUCH message, and only notes the replies. */
void venue_enter(struct venue *venue, const unsigned char *message, uint64_t now_ns);
void venue_cancel(struct venue *venue, const unsigned char *request, uint64_t now_ns);

/* server.c */

int venue_listen(struct venue *venue, struct hp_endpoint address, struct hp_error *err);

/* The next packet of a logged-in client. It deals with logins and heartbeats itself. */
bool venue_read(struct venue *venue, struct span *packet);

/* Sends the replies that are waiting, and looks after the connection. */
void venue_flush(struct venue *venue, struct publisher *publisher, uint64_t now_ns);
void venue_close(struct venue *venue);

#endif
