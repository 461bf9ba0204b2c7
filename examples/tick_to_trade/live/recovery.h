/* Joins a run to the earlier ones in its journal, and writes down what the next will need.
 *
 * A day is a session of the venue. Only the login and the first reply tell whether the journal's
 * last session goes on. If it does, the run starts from that session's opening positions, and the
 * replay brings them up to date. If not, it starts from the closing ones.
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
    bool has_said_waiting;
    size_t cancels_left;
    uint64_t login_ns;

    /* What the journal has been told. */
    uint32_t halts;
    const struct holding *last_priced;
};

/* Cold. Both paths may be NULL. The link's journal must be open if it has one. Call
 * recovery_close() even after a failure.
 */
int recovery_open(struct order_link *link, const char *journal_path, const char *positions_path,
                  uint64_t max_symbols, struct hp_error *err);
void recovery_close(struct recovery *recovery);

/* The rest are hot. Call these two before the engine hears of the event or the reply. */
void recovery_on_session(struct order_link *link, struct intake *intake, enum session_event event);
void recovery_on_reply(struct order_link *link, struct intake *intake, const struct reply *reply);

/* Now and then, and once more at the end of the run. */
void recovery_keep_up(struct order_link *link, struct intake *intake);
void recovery_finish(struct order_link *link, struct intake *intake);

#endif
