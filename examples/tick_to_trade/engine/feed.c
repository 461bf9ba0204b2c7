#include "engine/feed.h"
#include "common/units.h"

#include <inttypes.h>
#include <string.h>

#define OTHER_LINE_NS 200000 /* the other line's chance to fill a gap before we ask */
#define RETRY_NS 10000000
#define SETTLE_NS 250000000 /* far longer than a line can lag behind itself */
#define MAX_FIRST_SEQUENCE (UINT64_C(1) << 40)

size_t feed_footprint(struct held_room room)
{
    return sequencer_footprint(room.packets, room.bytes) + HP_CACHE_LINE_BYTES;
}

/* The books are right only if they have seen the whole session, so a late start is a gap from 1. */
int feed_init(struct feed *feed, struct hp_arena *arena, struct held_room room,
              const struct feed_format *format, struct hp_log *log, struct hp_error *err)
{
    void *memory =
        hp_arena_alloc(arena, sequencer_footprint(room.packets, room.bytes), HP_CACHE_LINE_BYTES);
    if (!memory)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL, "no room for held packets");
    *feed = (struct feed){.format = format, .log = log};
    sequencer_init(&feed->sequencer, memory, room.packets, room.bytes);
    return 0;
}

static bool could_begin_a_session(const struct session_name *name, const struct run *run)
{
    for (size_t i = 0; i < sizeof name->text; i++)
        if (name->text[i] < ' ' || name->text[i] > '~')
            return false;
    return run->sequence && run->sequence < MAX_FIRST_SEQUENCE;
}

/* Only lines A and B can name the session, and until a message has come they can name another. */
static bool is_ours(struct feed *feed, const struct session_name *name, enum feed_line line)
{
    struct sequencer *sequencer = &feed->sequencer;
    if (HP_LIKELY(feed->started && !memcmp(name, &feed->session, sizeof *name)))
        return feed->run.sequence;
    bool is_open =
        !feed->started || (feed->run.count && sequencer->next == 1 && !sequencer->held_count);
    if (is_open && line != LINE_RECOVERY && could_begin_a_session(name, &feed->run)) {
        feed->session = *name;
        memset(feed->lines, 0, sizeof feed->lines);
        sequencer->highest = 1;
        feed->ended = false;
        return feed->started = true;
    }
    if (!feed->started) {
        feed->malformed++;
        return false;
    }
    if (!feed->other_session++)
        HP_LOG(feed->log, "ignoring the session \"%.10s\": the books are those of \"%.10s\"",
               name->text, feed->session.text);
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
    for (struct run rest = feed->run; rest.count && rest.sequence <= FEED_OPENING_MESSAGES;) {
        uint32_t *known = &feed->opening[rest.sequence - 1];
        uint32_t hash = hash_of(run_take(&rest));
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

/* One step at a time, so that a pause of this thread ages nothing. */
HP_COLD static void settle(struct feed *feed, uint64_t now_ns)
{
    feed->settle_ns = now_ns + SETTLE_NS;
    for (int line = LINE_A; line < LINE_COUNT; line++) {
        feed->lines[line].settled = feed->lines[line].recent;
        feed->lines[line].recent = feed->lines[line].reached;
    }
}

/* What does not fit is asked for again once the gap has reached it. */
HP_COLD static void hold(struct feed *feed, struct span packet, enum feed_line line)
{
    struct sequencer *sequencer = &feed->sequencer;
    if (feed->run.sequence + feed->run.count <= sequencer->next)
        return;
    while (!sequencer_hold(sequencer, &feed->run, packet.data + packet.size, (uint8_t)line)) {
        if (!feed->awaits_snapshot || !sequencer->held_count) {
            feed->overflows++;
            return;
        }
        sequencer_drop_oldest(sequencer);
    }
}

void feed_accept(struct feed *feed, struct span packet, enum feed_line line, uint64_t now_ns)
{
    struct sequencer *sequencer = &feed->sequencer;
    struct run *run = &feed->run;
    struct session_name name;
    bool whole = feed->format->open_packet(packet, run, &name);
    if (HP_UNLIKELY(!whole) && !feed->malformed++)
        HP_LOG_WARN(feed->log, "ignoring a packet that is not %s over %s",
                    feed->format->messages_name, feed->format->transport_name);
    uint64_t end = run->sequence + run->count;
    if (HP_UNLIKELY(!whole || feed->restarted || !is_ours(feed, &name, line) ||
                    (feed->restarted = has_restarted(feed, line, end)))) {
        run->count = 0;
        return;
    }

    feed->gaps += run->sequence > sequencer->highest;
    sequencer_note(sequencer, run);
    feed->stale = end < sequencer->highest || line == LINE_RECOVERY || feed->silent;
    feed->silent = false;
    feed->ended |= run->ends_session;
    feed->heard_ns = now_ns;
    feed->lines[line].packets += run->count > 0;
    if (HP_LIKELY(run->sequence <= sequencer->next && !feed->awaits_snapshot)) {
        feed->lines[line].wins += sequencer_deliver(sequencer, run);
    } else {
        hold(feed, packet, line);
        run->count = 0;
    }
}

bool feed_resume_held(struct feed *feed)
{
    uint8_t line;
    if (!sequencer_resume(&feed->sequencer, &feed->run, &line))
        return false;
    feed->lines[line].wins++;
    return feed->stale = true;
}

void feed_resume_at(struct feed *feed, uint64_t sequence)
{
    feed->sequencer.next = sequence;
    feed->sequencer.latest_first = feed->sequencer.latest_end = 0;
    sequencer_note(&feed->sequencer, &(struct run){.sequence = sequence});
    feed->request_ns = feed->requested_from = feed->unanswered = 0;
    feed->awaits_snapshot = false;
}

static enum feed_finding check_gap(struct feed *feed, uint64_t now_ns)
{
    uint64_t next = feed->sequencer.next;
    if (!feed_missing(feed)) {
        if (feed->requested_from)
            HP_LOG(feed->log, "the books are whole again at message %" PRIu64, next);
        feed->request_ns = feed->requested_from = feed->unanswered = 0;
        return FEED_CHANGED;
    }
    if (!feed->request_ns) {
        feed->request_ns = now_ns + OTHER_LINE_NS;
        return FEED_CHANGED;
    }

    if (now_ns < feed->request_ns && (!feed->requested_from || feed->requested_from == next))
        return FEED_UNCHANGED;

    /* Progress is the cue to ask for the rest, unless more of the reply is still to come. */
    if (feed->requested_from && feed->requested_from != next && next < feed->requested_end) {
        feed->requested_from = next;
        feed->request_ns = now_ns + RETRY_NS;
        feed->unanswered = 0;
        return FEED_CHANGED;
    }
    feed->requested_end =
        least(next + feed->format->messages_per_request, sequencer_gap_end(&feed->sequencer));
    if (!feed->requested_from)
        HP_LOG(feed->log, "%" PRIu64 " messages from %" PRIu64 " are missing: the books are stale",
               sequencer_gap_end(&feed->sequencer) - next, next);
    feed->unanswered = feed->requested_from == next ? feed->unanswered + 1 : 0;
    feed->requested_from = next;
    feed->request_ns = now_ns + RETRY_NS;
    return FEED_ASKS;
}

enum feed_finding feed_check(struct feed *feed, uint64_t now_ns, uint64_t silence_ns)
{
    enum feed_finding finding = FEED_UNCHANGED;
    if (HP_UNLIKELY(now_ns >= feed->settle_ns)) {
        settle(feed, now_ns);
        finding = FEED_CHANGED;
    }
    if (HP_UNLIKELY(now_ns > feed->heard_ns + silence_ns) && feed->started && !feed->silent) {
        feed->silent = feed->stale = true;
        feed->silences++;
        HP_LOG(feed->log, "the feed has been silent for %" PRIu64 " ms: the books are stale",
               (now_ns - feed->heard_ns) / 1000000);
        finding = FEED_CHANGED;
    }
    if (HP_LIKELY(!feed_missing(feed) && !feed->request_ns) || feed->awaits_snapshot)
        return finding;
    enum feed_finding of_gap = check_gap(feed, now_ns);
    return of_gap ? of_gap : finding;
}
