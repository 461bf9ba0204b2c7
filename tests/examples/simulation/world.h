/* The real trader and the exchange's real parts in one thread, on a virtual clock, joined by ports
 * with no device. The world checks each order against the limits as the exchange sees them.
 */
#ifndef WORLD_H
#define WORLD_H

#include "feed/publisher.h"
#include "feed/snapshot.h"
#include "live/app.h"
#include "orders/outbox.h"

#define SYMBOLS 4
#define MS NS_PER_MS

struct world_options {
    const char *strategy;
    int venue;
    bool has_snapshots, has_slow_heartbeats;
    bool has_probes;
    const char *journal, *inputs; /* or NULL */
    double rare_replies;
    struct faults faults;
};

extern struct world {
    struct app app;
    bool is_running;
    struct world_options options;
    struct limits limits;
    unsigned frame_loss_percent;
    bool serves_requests;

    struct market market;
    struct publisher publisher;
    struct venue venue;
    struct server server;
    struct snapshot snapshot;
    uint64_t replies_sent;
    int64_t positions[SYMBOLS], cash[SYMBOLS];
    FILE *decisions;    /* gets those of every trader, unless it is NULL */
    bool shows_at_once; /* the feed tells of our orders before the replies, and not with its next
                           packet */
    uint32_t fair_prices[SYMBOLS];
} world;

/* Begins a day, with books that are open and no trader. */
void world_open(const struct world_options *options);

void world_start_trader(void);
void world_kill_trader(void);

/* Sends one packet of that many random messages. */
void world_publish(int count);
void world_print(int symbol, uint32_t price);
void world_send_datagram(enum feed_line line, const void *bytes, size_t size);

/* Each lets that long pass. In the first the exchange runs alone, as if the trader were paused. */
void world_run_exchange(uint64_t ns);
void world_run(uint64_t ns);

/* Whether nothing is on its way in either direction. */
bool world_is_quiet(void);

/* Fails unless the trader's positions, cash and open orders are the exchange's. */
void world_compare_accounts(void);

/* Fails unless the trader's books are the feed's without our own orders. Returns false, having
 * compared nothing, if the trader has not had the whole feed.
 */
bool world_compare_books(void);

#endif
