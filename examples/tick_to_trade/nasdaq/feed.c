#include "nasdaq/feed.h"

#include <inttypes.h>

#define OTHER_LINE_NS 200000 /* the other line's chance to fill a gap before we ask */
#define RETRY_NS 10000000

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

static bool is_ours(struct feed *feed, struct span packet)
{
    if (HP_UNLIKELY(!feed->started))
        memcpy(feed->session, packet.data, MOLD_SESSION_BYTES);
    feed->started = true;
    if (HP_LIKELY(!memcmp(packet.data, feed->session, MOLD_SESSION_BYTES)))
        return true;
    if (!feed->other_session++)
        HP_LOG(feed->log, "ignoring the session \"%.10s\": the books are those of \"%.10s\"",
               (const char *)packet.data, feed->session);
    return false;
}

/* Returns whether the packet has a message that is not held yet. */
HP_COLD static bool hold(struct feed *feed, struct span packet, uint64_t sequence, uint64_t end)
{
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
    if (HP_UNLIKELY(!whole || !is_ours(feed, packet))) {
        run->count = 0;
        return;
    }

    uint64_t end = run->sequence + run->count;
    feed->gaps += run->sequence > feed->highest;
    feed->highest = end > feed->highest ? end : feed->highest;
    feed->stale = end < feed->highest || line == LINE_RECOVERY || feed->silent || feed->behind;
    feed->silent = false;
    feed->ended |= run->ends_session;
    feed->heard++;
    if (!run->count)
        return;

    bool wins = end > feed->next;
    if (HP_LIKELY(wins && run->sequence <= feed->next)) {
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
    feed_note_time(feed, now_ns, silence_ns);
    check_silence(feed, now_ns, silence_ns);
    if (feed->next == feed->highest) {
        if (feed->requested_from)
            HP_LOG(feed->log, "the books are whole again at message %" PRIu64, feed->next);
        feed->request_ns = feed->requested_from = 0;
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
    feed->requested_from = feed->next;
    feed->request_ns = now_ns + RETRY_NS;
    return true;
}
