/* Turns MoldUDP64 packets from lines A and B into one stream of messages, each once and in order.
 *
 * The first copy of a message wins, however the lines pack them. Packets beyond a gap are held
 * while the gap is filled, by the other line or by a re-request. Until then the feed is stale.
 */
#ifndef FEED_H
#define FEED_H

#include "nasdaq/mold.h"

#include <hotpath/log.h>
#include <hotpath/pool.h>

#define FEED_HELD_PACKETS 512
#define FEED_OPENING_MESSAGES 256

enum feed_line {
    LINE_RECOVERY,
    LINE_A,
    LINE_B,
    LINE_COUNT
};

struct held_packet {
    uint64_t sequence, end;
    size_t size;
    unsigned char bytes[MOLD_MAX_BYTES];
};

struct feed {
    struct mold run;  /* the messages being delivered */
    uint64_t next;    /* the first sequence number after those */
    uint64_t highest; /* the first that is not known to have been sent */
    bool stale;       /* the message just delivered is late, or later ones have been sent */
    bool silent;
    bool restarted; /* the sender has begun again under the same name, so the books are void */
    bool awaits_snapshot; /* it delivers nothing, and holds the newest packets */
    bool started;
    bool ended;
    char session[MOLD_SESSION_BYTES];
    uint64_t heard; /* packets of the session, heartbeats included */
    struct {
        uint64_t wins, losses;
        uint64_t reached, recent, settled; /* its highest number: now, lately, and before that */
        unsigned regressions;              /* packets in a row from before settled */
    } lines[LINE_COUNT];
    size_t held_count;

    uint64_t heard_before, heard_ns;
    uint64_t requested_from, request_ns; /* request_ns is 0 while there is no gap */
    unsigned unanswered;                 /* requests in a row */
    uint64_t settle_ns;
    uint64_t gaps, requests, silences, overflows, malformed, other_session;
    struct hp_log *log;
    struct hp_pool pool;
    struct held_packet *held[FEED_HELD_PACKETS]; /* by falling sequence number */
    uint32_t opening[FEED_OPENING_MESSAGES];     /* a hash of each of the first messages, or 0 */
};

size_t feed_footprint(void);
int feed_init(struct feed *feed, struct hp_arena *arena, struct hp_log *log, struct hp_error *err);

/* Hot. After each packet, call feed_next() until it returns false. */
void feed_accept(struct feed *feed, struct span packet, enum feed_line line);

bool feed_resume_held(struct feed *feed);

/* Hot. The next message, which lasts until the next call. Its number is run.sequence - 1. */
static inline bool feed_next(struct feed *feed, struct span *message)
{
    if (!feed->run.count &&
        (HP_LIKELY(!feed->held_count) || feed->awaits_snapshot || !feed_resume_held(feed)))
        return false;
    *message = mold_take(&feed->run);
    return true;
}

static inline bool feed_is_over(const struct feed *feed)
{
    return feed->ended && feed->next == feed->highest && !feed->awaits_snapshot;
}

static inline bool feed_is_whole(const struct feed *feed)
{
    return feed->next == feed->highest && !feed->silent && !feed->awaits_snapshot;
}

/* After two seconds of asking for the same messages. */
static inline bool feed_gap_is_lost(const struct feed *feed)
{
    return feed->unanswered > 200;
}

/* Hot. Goes on from that message, after a snapshot. Call feed_next() afterwards. */
void feed_resume_at(struct feed *feed, uint64_t sequence);

/* Hot, every 100 us or so. Notices silence. Returns true, having filled request, when a re-request
 * should be sent.
 */
bool feed_check(struct feed *feed, uint64_t now_ns, uint64_t silence_ns,
                unsigned char request[MOLD_HEADER_BYTES]);

#endif
