/* The bodies of the FIX messages that tell of the venue's replies. */
#ifndef FIX_REPORTS_H
#define FIX_REPORTS_H

#include "orders/venue.h"
#include "venues/fix/write.h"

#define MAX_CLIENT_ID_BYTES 64
#define REPORTED_FILLS 256 /* more than the venue can still break */

struct fix_report {
    char type; /* 0 for a number that went to a message of the session layer */
    uint16_t size;
    uint64_t first_sent_ns;
    unsigned char fields[308];
};

/* A request, as far as an answer repeats it. */
struct fix_asked {
    char type;
    uint64_t number;
    char id[MAX_CLIENT_ID_BYTES + 1], old_id[MAX_CLIENT_ID_BYTES + 1];
};

struct fix_reporter {
    const struct venue *venue;
    bool is_44;
    struct fix_asked asked; /* the latest, whose replies come next */
    uint64_t reports, rejects, last_match;
    struct level fills[REPORTED_FILLS];

    /* As of the reply that is being reported, for each of the venue's orders. */
    struct fix_totals {
        uint64_t order_id, value;
        uint32_t filled, open;
    } * totals;
};

/* False if FIX has no message for that reply. */
bool fix_report_reply(struct fix_reporter *reporter, const unsigned char *reply,
                      struct fix_report *report);

/* For a request that never reaches the venue. order is the one that it names, or NULL. */
void fix_report_refusal(const struct fix_reporter *reporter, const struct venue_order *order,
                        const char *why, struct fix_report *report);

#endif
