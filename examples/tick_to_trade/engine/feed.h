/* A live feed's packets, from lines A and B, as one stream of messages.
 *
 * It picks the session, notices silence and a sender that has started again, and says when to ask
 * for a gap. Until a gap is filled, the feed is stale.
 */
#ifndef FEED_H
#define FEED_H

#include "engine/sequencer.h"

#define FEED_HELD_PACKETS 512
#define FEED_HELD_BYTES ((size_t)FEED_HELD_PACKETS * 1536) /* enough for that many full packets */
#define FEED_OPENING_MESSAGES 256

/* These numbers are stored in files. */
enum feed_line {
    LINE_RECOVERY,
    LINE_A,
    LINE_B,
    LINE_COUNT
};

struct feed {
    const struct feed_format *format;
    struct run run; /* the messages being delivered */
    bool stale;     /* those messages are late, or later ones have been sent */
    bool silent;
    bool restarted; /* the sender has begun again under the same name, so the books are void */
    bool awaits_snapshot; /* it delivers nothing, and holds the newest packets */
    bool started;
    bool ended;
    struct session_name session;
    uint64_t heard_ns; /* of the session's latest packet or heartbeat */
    uint64_t settle_ns;
    struct {
        uint64_t packets, wins; /* those with messages, and those that brought a new one */
        uint64_t reached, recent, settled; /* its highest number: now, lately, and before that */
        unsigned regressions;              /* packets in a row from before settled */
    } lines[LINE_COUNT];

    uint64_t requested_from, request_ns; /* request_ns is 0 while there is no gap */
    uint64_t requested_end;              /* of the messages that the latest request can bring */
    unsigned unanswered;                 /* requests in a row */
    uint64_t gaps, silences, overflows, malformed, other_session;
    struct hp_log *log;
    struct sequencer sequencer;
    uint32_t opening[FEED_OPENING_MESSAGES]; /* a hash of each of the first messages, or 0 */
};

/* For the packets that lie beyond a gap. */
struct held_room {
    size_t packets, bytes;
};

size_t feed_footprint(struct held_room room);
int feed_init(struct feed *feed, struct hp_arena *arena, struct held_room room,
              const struct feed_format *format, struct hp_log *log, struct hp_error *err);

/* The rest are hot. */

/* Leaves the packet's new messages in feed->run. Take them, and then call feed_resume(). */
void feed_accept(struct feed *feed, struct span packet, enum feed_line line, uint64_t now_ns);

bool feed_resume_held(struct feed *feed);

/* Puts the held messages that are next in feed->run. False if there are none. */
static inline bool feed_resume(struct feed *feed)
{
    return HP_UNLIKELY(feed->sequencer.held_bytes) && !feed->awaits_snapshot &&
           feed_resume_held(feed);
}

/* How many messages are known to have been sent, and have not come out. */
static inline uint64_t feed_missing(const struct feed *feed)
{
    return feed->sequencer.highest - feed->sequencer.next;
}

static inline bool feed_is_over(const struct feed *feed)
{
    return feed->ended && !feed_missing(feed) && !feed->awaits_snapshot;
}

static inline bool feed_is_whole(const struct feed *feed)
{
    return !feed_missing(feed) && !feed->silent && !feed->awaits_snapshot;
}

/* After two seconds of asking for the same messages. */
static inline bool feed_gap_is_lost(const struct feed *feed)
{
    return feed->unanswered > 200;
}

/* Goes on from that message, after a snapshot. Call feed_resume() afterwards. */
void feed_resume_at(struct feed *feed, uint64_t sequence);

enum feed_finding {
    FEED_UNCHANGED,
    FEED_CHANGED,
    FEED_ASKS, /* for the messages from sequencer.next up to sequencer_gap_end() */
};

/* Call it often. It notices silence, and times the requests for a gap. */
enum feed_finding feed_check(struct feed *feed, uint64_t now_ns, uint64_t silence_ns);

#endif
