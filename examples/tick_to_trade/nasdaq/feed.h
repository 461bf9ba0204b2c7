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
    bool behind; /* the packets being read piled up while the reader was not running */
    bool started;
    bool ended;
    char session[MOLD_SESSION_BYTES];
    uint64_t heard; /* packets of the session, heartbeats included */
    struct {
        uint64_t wins, losses;
    } lines[LINE_COUNT];
    size_t held_count;
    uint64_t awake_ns; /* when the reader was last known to run */

    uint64_t heard_before, heard_ns;
    uint64_t requested_from, request_ns; /* request_ns is 0 while there is no gap */
    uint64_t gaps, requests, silences, overflows, malformed, other_session;
    struct hp_log *log;
    struct hp_pool pool;
    struct held_packet *held[FEED_HELD_PACKETS]; /* by falling sequence number */
};

size_t feed_footprint(void);
int feed_init(struct feed *feed, struct hp_arena *arena, struct hp_log *log, struct hp_error *err);

/* Hot. Call it as packets are taken. After SIGSTOP, say, or a pause of the virtual machine, they
 * can be old: to the books that was a silent feed. They stay stale until feed_note_empty().
 */
static inline void feed_note_time(struct feed *feed, uint64_t now_ns, uint64_t silence_ns)
{
    if (HP_UNLIKELY(now_ns > feed->awake_ns + silence_ns) && feed->awake_ns)
        feed->behind = true;
    feed->awake_ns = now_ns;
}

static inline void feed_note_empty(struct feed *feed)
{
    feed->behind = false;
}

/* Hot. After each packet, call feed_next() until it returns false. */
void feed_accept(struct feed *feed, struct span packet, enum feed_line line);

bool feed_resume_held(struct feed *feed);

/* Hot. The next message, which lasts until the next call. Its number is run.sequence - 1. */
static inline bool feed_next(struct feed *feed, struct span *message)
{
    if (!feed->run.count && (HP_LIKELY(!feed->held_count) || !feed_resume_held(feed)))
        return false;
    *message = mold_take(&feed->run);
    return true;
}

static inline bool feed_is_over(const struct feed *feed)
{
    return feed->ended && feed->next == feed->highest;
}

/* Hot, every 100 us or so. Notices silence. Returns true, having filled request, when a re-request
 * should be sent.
 */
bool feed_check(struct feed *feed, uint64_t now_ns, uint64_t silence_ns,
                unsigned char request[MOLD_HEADER_BYTES]);

#endif
