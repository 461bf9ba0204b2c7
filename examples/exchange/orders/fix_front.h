/* A FIX acceptor in front of the venue. It turns requests into OUCH 4.2's, and the venue's replies
 * into reports, which it keeps so that it can send them again.
 *
 * It takes any names. The ClOrdID of an order or a replacement has at most 14 characters.
 */
#ifndef FIX_FRONT_H
#define FIX_FRONT_H

#include "orders/fix_reports.h"
#include "venues/fix/config.h"
#include "venues/fix/link.h"

#define KEPT_REPORTS 65536

struct fix_front {
    struct session session;
    struct fix_link link;
    struct fix_reporter reporter;
    char sender[FIX_NAME_BYTES], target[FIX_NAME_BYTES];
    bool is_admitted, resets;
    uint64_t reported;                /* how many of the venue's replies */
    uint64_t resend_from, resend_end; /* the messages that are still to be sent again */
    size_t request_size;              /* of one that waits behind its note, or 0 */
    unsigned char request[64];
    struct fix_report *kept; /* by number */
};

enum fix_front_event {
    FRONT_NO_EVENT,
    FRONT_LOGON, /* answer it with fix_front_admit() */
    FRONT_PACKET,
    FRONT_CLOSED,
};

size_t fix_front_footprint(void);
struct fix_front *fix_front_make(struct hp_arena *arena, struct hp_tcp *tcp,
                                 const struct venue *venue, const struct hp_clock *clock);

/* For each new connection. */
void fix_front_reset(struct fix_front *front, uint64_t now_ns);

/* Gives requests and the rig's notes as the Soup packets that would have carried them. */
enum fix_front_event fix_front_next(struct fix_front *front, uint64_t now_ns,
                                    struct soup_packet *packet);

/* Whether the Logon has the password in $FIX_PASSWORD, if that is set. */
bool fix_front_is_authorised(const struct fix_front *front);
void fix_front_admit(struct fix_front *front, bool is_admitted);

/* Reports the venue's new replies. False if the connection has no room for them all. */
bool fix_front_flush(struct fix_front *front);

#endif
