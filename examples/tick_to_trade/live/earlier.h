/* What a journal says of the venue's last session. A run reads it before it logs in. */
#ifndef EARLIER_H
#define EARLIER_H

#include "engine/positions.h"
#include "venues/venue.h"

#define MAX_LEFT_SESSIONS 64

struct earlier {
    bool has_session;
    bool is_today;    /* the session was last heard of on this trading day */
    uint32_t session; /* the hash of its name */
    bool has_logged_out;
    size_t left_count; /* of the sessions that other runs had today; only the latest few are kept */
    uint32_t left_sessions[MAX_LEFT_SESSIONS];
    uint64_t replies;
    struct reply first_reply;
    uint32_t halts;   /* a set of enum halt */
    uint64_t next_id; /* above all that were used today */

    /* For a protocol that does not replay: where its numbers stood, and the session's replies. */
    bool has_numbers, has_skipped_order;
    uint32_t numbered_session;
    struct message_numbers numbers;
    struct reply *kept_replies;
    size_t kept_count;

    struct positions opening, closing; /* sorted */
    struct positions marks;            /* of the closing ones, as INPUT_MARK has them */
    bool lacks_replies;                /* so there is no telling how wrong the positions are */
    bool has_unbooked_reply;           /* and no operator has accepted the positions since */
    bool has_caught_up;
    size_t doubted_symbols; /* among the closing positions */

    /* For the orders that may be live. unanswered_id is the latest that had no reply, or 0. The
     * cancel of each such order has the number of the order's message as its cause.
     */
    struct order *cancels;
    size_t cancel_count;
    uint64_t unanswered_id;
};

/* wall_ns is the time now. Call earlier_free() even after a failure. */
int earlier_read(struct earlier *earlier, const char *path, uint64_t wall_ns, struct hp_error *err);
void earlier_free(struct earlier *earlier);

/* `tick-to-trade journal --positions`. It prints them even if they are in doubt, and then fails. */
int earlier_print_positions(const char *path, FILE *out, struct hp_error *err);

#endif
