/* FIX's session layer on one connection, for either end. It checks each message's header and
 * number, asks for what is missing, and keeps the connection alive. The caller connects, logs on,
 * and answers a request to resend. All hot.
 */
#ifndef FIX_LINK_H
#define FIX_LINK_H

#include "venues/fix/write.h"

enum fix_event {
    FIX_NO_EVENT,
    FIX_LOGON,
    FIX_APPLICATION, /* a reject of the session layer is one too */
    FIX_HEARTBEAT,
    FIX_RESEND,
    FIX_LOGOUT, /* it has been answered */
    FIX_BROKEN, /* problem says why, and a Logout has been sent if one could be */
};

struct fix_link {
    struct session *session; /* for its connection, its log and its numbers */
    const struct hp_clock *clock;
    const char *sender, *target; /* as in our own messages */
    struct fix_writer writer;
    uint64_t heartbeat_ns;
    bool allows_restart; /* a Logon whose number is too low then shows that the other end has reset
                          */
    bool has_skipped;    /* the other end has moved its numbers on; the caller clears this */

    /* fix_link_reset() clears the rest. */
    bool is_logged_on, has_logged_out;
    uint64_t logon_number;
    uint64_t restarted_from; /* the number that was expected, if the Logon showed a reset; or 0 */
    bool has_sent, has_tested, has_garbled;
    const char *problem;
    uint64_t gap_end;            /* above the highest number that has come */
    uint64_t asked_from, ask_ns; /* the latest request to resend, and when to make another */
    uint64_t heard_ns, sent_ns, check_ns;
    unsigned char *room;
    struct fix_message message; /* of the latest event; it lasts until the next call */
};

/* For a new connection. */
void fix_link_reset(struct fix_link *link, uint64_t now_ns);

/* Call hp_tcp_poll() first, and then take events until there is none. */
enum fix_event fix_link_next(struct fix_link *link, uint64_t now_ns);

static inline bool fix_link_has_gap(const struct fix_link *link)
{
    return link->session->numbers.next_in < link->gap_end;
}

static inline void fix_link_keep_numbers(const struct fix_link *link)
{
    if (link->session->keep_numbers)
        link->session->keep_numbers(link->session->keeper);
}

/* Begins our next message, and returns where its fields go. NULL if the connection has no room. */
unsigned char *fix_link_begin(struct fix_link *link, char type);

/* Counts that message, lets the caller's driver keep the numbers, and sends it. */
bool fix_link_send(struct fix_link *link, unsigned char *end);

/* Sends whole messages that the caller has written in the connection's reservation. */
bool fix_link_commit(struct fix_link *link, size_t size);

/* A Heartbeat or a TestRequest. An id with no bytes is left out. */
bool fix_link_send_test(struct fix_link *link, char type, struct span id);

/* Says that our messages from first up to end will not be sent again. */
bool fix_link_fill_gap(struct fix_link *link, uint64_t first, uint64_t end);

/* Only the first call on a connection sends anything. text may be NULL. */
void fix_link_log_out(struct fix_link *link, const char *text);

#endif
