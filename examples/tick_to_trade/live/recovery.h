/* Joins a run to the earlier ones in its journal, and writes down what the next will need.
 *
 * A day is a session of the venue. Only the login and the first reply tell whether the journal's
 * last session goes on. If it does, the run starts from that session's opening positions, and the
 * replay brings them up to date: the venue's, or for a venue that has none, the journal's. If not,
 * it starts from the closing ones.
 */
#ifndef RECOVERY_H
#define RECOVERY_H

#include "live/audit.h"
#include "live/earlier.h"
#include "live/intake.h"

struct order_link;

struct recovery {
    struct earlier earlier;
    struct positions stated; /* by --positions */
    bool has_stated;
    bool is_decided;        /* whether the session is new, so the engine has its positions */
    bool is_new_by_silence; /* it has the old one's name, and had no reply to tell by */
    bool has_said_waiting;  /* since the latest login */
    size_t cancels_left;
    size_t replies_left; /* of the journal's, for the engine */
    uint64_t login_ns;

    /* What the journal has been told. */
    uint32_t halts;
    const struct holding *last_priced;
    uint32_t next_marked; /* the holding to look at next */
    uint64_t marks_ns;    /* when to begin looking at them all again */
};

/* Cold. Both paths may be NULL. The link's journal must be open if it has one. Call
 * recovery_close() even after a failure.
 */
int recovery_open(struct order_link *link, const char *journal_path, const char *positions_path,
                  uint64_t max_symbols, struct hp_error *err);
void recovery_close(struct recovery *recovery);

/* The rest are hot. Call these two before the engine hears of the event or the reply. */
void recovery_on_session(struct order_link *link, struct intake *intake, enum session_event event);
void recovery_on_reply(struct order_link *link, struct intake *intake, struct reply *reply);

/* Gives the engine the next of the journal's replies. False if it has had them all. */
static inline bool recovery_replay_one(struct recovery *recovery, struct intake *intake)
{
    const struct earlier *earlier = &recovery->earlier;
    if (HP_LIKELY(!recovery->replies_left))
        return false;
    intake_put(intake, INPUT_REPLY, true,
               &earlier->kept_replies[earlier->kept_count - recovery->replies_left--],
               sizeof(struct reply));
    return true;
}

/* Now and then, and once more at the end of the run. */
void recovery_keep_up(struct order_link *link, struct intake *intake);
void recovery_finish(struct order_link *link, struct intake *intake);

#endif
