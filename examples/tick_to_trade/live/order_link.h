/* The live side of the orders: the journal, the venue's session, the stamps and the controls. */
#ifndef ORDER_LINK_H
#define ORDER_LINK_H

#include "live/audit.h"
#include "live/inputs.h"
#include "live/intake.h"
#include "measure/stamps.h"

#include <hotpath/live.h>

struct order_link {
    struct order_driver driver;
    const struct hp_clock *clock;
    const struct order_protocol *protocol;
    struct session *session;
    struct audit *audit;   /* or NULL */
    struct inputs *inputs; /* or NULL */
    bool names_causes;     /* for the test rig */
    struct stamps stamps;
    struct hp_ring_producer *decisions; /* each order sent, for another thread to write down */

    struct hp_live_reader settings;
    const struct settings *given_settings;
    const bool *kill_switch, *link_is_down; /* set by another thread, or a signal handler */
    struct gateway *gateway;
    struct hp_port *port; /* the session's, where that is not the feed's; or NULL */
    uint64_t flowing_ns;  /* when the session last had nothing queued */
    uint64_t roomy_ns;    /* when the journal last had room during a replay */
    uint64_t stop_ns;     /* when to give up on replies; 0 until it winds down */
};

extern const struct order_driver order_link_driver;

/* All hot. */

void order_link_start(struct order_link *link, struct intake *intake);

/* On every turn, before the packets: new settings and the kill switch. */
static inline void order_link_obey(struct order_link *link, struct intake *intake)
{
    const struct settings *settings = hp_live_read(&link->settings);
    if (HP_UNLIKELY(settings != link->given_settings))
        intake_put(intake, INPUT_SETTINGS, 0, link->given_settings = settings, sizeof *settings);
    if (HP_UNLIKELY(__atomic_load_n(link->kill_switch, __ATOMIC_RELAXED)) && !link->gateway->halted)
        intake_put(intake, INPUT_HALT, HALT_KILL, NULL, 0);
}

/* On every turn, after the packets: the replies. */
void order_link_poll(struct order_link *link, struct intake *intake);

/* Now and then: looks for a link that is down or stalled. */
void order_link_keep_up(struct order_link *link, struct intake *intake);

/* Takes an order's steps but for the send, and changes nothing, to keep them in the caches. */
void order_link_rehearse(struct order_link *link, const struct book *book);

/* The answer() of a probe port, with a struct order_link as its context. */
void order_link_answer_probe(void *context, uint64_t number);

/* To stop: call it, and go on polling, until it returns true. By then every open order is closed,
 * or has had half a second to, and the session has logged out.
 */
bool order_link_wind_down(struct order_link *link, struct intake *intake);

#endif
