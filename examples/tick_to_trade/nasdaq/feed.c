#include "nasdaq/feed.h"

#include <inttypes.h>

#define OTHER_LINE_NS 200000 /* the other line's chance to fill a gap before we ask */
#define RETRY_NS 10000000
#define SETTLE_NS 250000000 /* far longer than a line can lag behind itself */
#define MAX_FIRST_SEQUENCE (UINT64_C(1) << 40)

size_t feed_footprint(void)
{
    return hp_pool_footprint(sizeof(struct held_packet), FEED_HELD_PACKETS, NULL);
}

/* The books are right only if they have seen the whole session, so a late start is a gap from 1. */
int feed_init(struct feed *feed, struct hp_arena *arena, struct hp_log *log, struct hp_error *err)
{
    *feed = (struct feed){.next = 1, .highest = 1, .log = log};
    return hp_pool_init(&feed->pool, arena, sizeof(struct held_packet), FEED_HELD_PACKETS, NULL,
                        err);
}

static bool could_begin_a_session(struct span packet, const struct mold *run)
{
    for (size_t i = 0; i < MOLD_SESSION_BYTES; i++)
        if (packet.data[i] < ' ' || packet.data[i] > '~')
            return false;
    return run->sequence && run->sequence < MAX_FIRST_SEQUENCE;
}

/* Only lines A and B can name the session, and until a message has come they can name another. */
static bool is_ours(struct feed *feed, struct span packet, enum feed_line line)
{
    if (HP_LIKELY(feed->started && !memcmp(packet.data, feed->session, MOLD_SESSION_BYTES)))
        return feed->run.sequence;
    bool is_open = !feed->started || (feed->run.count && feed->next == 1 && !feed->held_count);
    if (is_open && line != LINE_RECOVERY && could_begin_a_session(packet, &feed->run)) {
        memcpy(feed->session, packet.data, MOLD_SESSION_BYTES);
        memset(feed->lines, 0, sizeof feed->lines);
        feed->highest = 1;
        feed->ended = false;
        return feed->started = true;
    }
    if (!feed->started) {
        feed->malformed++;
        return false;
    }
    if (!feed->other_session++)
        HP_LOG(feed->log, "ignoring the session \"%.10s\": the books are those of \"%.10s\"",
               (const char *)packet.data, feed->session);
    return false;
}

/* FNV-1a, and never 0. */
static uint32_t hash_of(struct span message)
{
    uint32_t hash = 2166136261;
    for (size_t i = 0; i < message.size; i++)
        hash = (hash ^ message.data[i]) * 16777619;
    return hash | 1;
}

HP_COLD static bool changes_the_opening(struct feed *feed)
{
    for (struct mold rest = feed->run; rest.count && rest.sequence <= FEED_OPENING_MESSAGES;) {
        uint32_t *known = &feed->opening[rest.sequence - 1];
        uint32_t hash = hash_of(mold_take(&rest));
        if (*known && *known != hash)
            return true;
        *known = hash;
    }
    return false;
}

/* A sender that starts again repeats numbers that its line left behind long ago. If it does so at
 * once, its first messages differ; and if they do not, the books are still right.
 */
static bool has_restarted(struct feed *feed, enum feed_line line, uint64_t end)
{
    uint64_t sequence = feed->run.sequence;
    if (HP_UNLIKELY(sequence <= FEED_OPENING_MESSAGES) && changes_the_opening(feed))
        return true;
    if (HP_LIKELY(sequence >= feed->lines[line].settled)) {
        feed->lines[line].regressions = 0;
        if (end > feed->lines[line].reached && line != LINE_RECOVERY)
            feed->lines[line].reached = end;
        return false;
    }
    return sequence == 1 || ++feed->lines[line].regressions > 2;
}

/* Returns whether the packet has a message that is not held yet. */
HP_COLD static bool hold(struct feed *feed, struct span packet, uint64_t sequence, uint64_t end)
{
    if (feed->awaits_snapshot && feed->held_count == FEED_HELD_PACKETS)
        hp_pool_put(&feed->pool, feed->held[--feed->held_count]);
    uint64_t covered = sequence;
    size_t at = feed->held_count;
    for (size_t i = at; i-- && feed->held[i]->sequence <= covered;) {
        covered = feed->held[i]->end > covered ? feed->held[i]->end : covered;
        at = feed->held[i]->sequence <= sequence ? i : at;
    }
    if (covered >= end)
        return false;

    /* What does not fit is asked for again once the gap has reached it. */
    struct held_packet *held = packet.size <= MOLD_MAX_BYTES ? hp_pool_get(&feed->pool) : NULL;
    if (!held) {
        feed->overflows++;
        return true;
    }
    held->sequence = sequence;
    held->end = end;
    held->size = packet.size;
    memcpy(held->bytes, packet.data, packet.size);
    for (size_t i = feed->held_count++; i > at; i--)
        feed->held[i] = feed->held[i - 1];
    feed->held[at] = held;
    return true;
}

/* Needs sequence <= next < end. */
static void deliver(struct feed *feed, uint64_t end)
{
    while (feed->run.sequence < feed->next)
        mold_take(&feed->run);
    feed->next = end;
}

void feed_accept(struct feed *feed, struct span packet, enum feed_line line)
{
    struct mold *run = &feed->run;
    bool whole = mold_open(run, packet);
    feed->malformed += !whole;
    uint64_t end = run->sequence + run->count;
    if (HP_UNLIKELY(!whole || feed->restarted || !is_ours(feed, packet, line) ||
                    (feed->restarted = has_restarted(feed, line, end)))) {
        run->count = 0;
        return;
    }

    feed->gaps += run->sequence > feed->highest;
    feed->highest = end > feed->highest ? end : feed->highest;
    feed->stale = end < feed->highest || line == LINE_RECOVERY || feed->silent;
    feed->silent = false;
    feed->ended |= run->ends_session;
    feed->heard++;
    if (!run->count)
        return;

    bool wins = end > feed->next;
    if (HP_LIKELY(wins && run->sequence <= feed->next && !feed->awaits_snapshot)) {
        deliver(feed, end);
    } else {
        wins = wins && hold(feed, packet, run->sequence, end);
        run->count = 0;
    }
    feed->lines[line].wins += wins;
    feed->lines[line].losses += !wins;
}

/* A packet stays in the list while its messages are delivered, and goes at the call after. */
bool feed_resume_held(struct feed *feed)
{
    for (; feed->held_count; hp_pool_put(&feed->pool, feed->held[--feed->held_count])) {
        const struct held_packet *held = feed->held[feed->held_count - 1];
        if (held->sequence > feed->next)
            break;
        if (held->end > feed->next &&
            mold_open(&feed->run, (struct span){held->bytes, held->size})) {
            feed->stale = true;
            deliver(feed, held->end);
            return true;
        }
    }
    return false;
}

void feed_resume_at(struct feed *feed, uint64_t sequence)
{
    feed->next = sequence;
    feed->highest = sequence > feed->highest ? sequence : feed->highest;
    feed->request_ns = feed->requested_from = feed->unanswered = 0;
    feed->awaits_snapshot = false;
}

/* One step at a time, so that a pause of this thread ages nothing. */
static void settle(struct feed *feed, uint64_t now_ns)
{
    if (now_ns < feed->settle_ns)
        return;
    feed->settle_ns = now_ns + SETTLE_NS;
    for (int line = LINE_A; line < LINE_COUNT; line++) {
        feed->lines[line].settled = feed->lines[line].recent;
        feed->lines[line].recent = feed->lines[line].reached;
    }
}

static void check_silence(struct feed *feed, uint64_t now_ns, uint64_t silence_ns)
{
    if (feed->heard != feed->heard_before) {
        feed->heard_before = feed->heard;
        feed->heard_ns = now_ns;
    } else if (feed->heard && !feed->silent && now_ns - feed->heard_ns > silence_ns) {
        feed->silent = feed->stale = true;
        feed->silences++;
        HP_LOG(feed->log, "the feed has been silent for %" PRIu64 " ms: the books are stale",
               (now_ns - feed->heard_ns) / 1000000);
    }
}

bool feed_check(struct feed *feed, uint64_t now_ns, uint64_t silence_ns,
                unsigned char request[MOLD_HEADER_BYTES])
{
    settle(feed, now_ns);
    check_silence(feed, now_ns, silence_ns);
    if (feed->awaits_snapshot)
        return false;
    if (feed->next == feed->highest) {
        if (feed->requested_from)
            HP_LOG(feed->log, "the books are whole again at message %" PRIu64, feed->next);
        feed->request_ns = feed->requested_from = feed->unanswered = 0;
        return false;
    }

    /* A reply holds only one datagram's worth, so any progress is the cue to ask for the rest. */
    if (!feed->request_ns)
        feed->request_ns = now_ns + OTHER_LINE_NS;
    if (now_ns < feed->request_ns && (!feed->requested_from || feed->requested_from == feed->next))
        return false;
    uint64_t until = feed->held_count ? feed->held[feed->held_count - 1]->sequence : feed->highest;
    uint64_t count = until - feed->next;
    if (!feed->requested_from)
        HP_LOG(feed->log, "%" PRIu64 " messages from %" PRIu64 " are missing: the books are stale",
               count, feed->next);
    mold_write_header(request, feed->session, feed->next,
                      (uint16_t)(count < MOLD_END_OF_SESSION ? count : MOLD_END_OF_SESSION - 1));
    feed->unanswered = feed->requested_from == feed->next ? feed->unanswered + 1 : 0;
    feed->requested_from = feed->next;
    feed->request_ns = now_ns + RETRY_NS;
    return true;
}
