/* The trader's counterpart: sends the feed on a schedule, and times what comes back. */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include "common/host.h"
#include "feed/publisher.h"
#include "feed/snapshot.h"
#include "feed/source.h"
#include "orders/outbox.h"
#include "timing/sent.h"
#include "timing/timing.h"

#include <hotpath/hist.h>
#include <hotpath/pacer.h>

struct exchange_options {
    struct host_options host;
    struct source_options source;
    struct faults faults;
    struct venue_options venue;
    const char *line, *line_b, *gateway, *trader, *snapshot;
    int orders;
    uint64_t rate;
    int pace;
    uint64_t burst, window, max_behind_ms;
    uint64_t answer_every;
    double seconds;
    const char *report, *trace, *echo_trace;
};

/* In a closed loop, a probe with this number plus a count asks whether that many packets are done.
 */
#define RECEIPT (UINT64_C(1) << 54)

struct exchange {
    struct host host;
    const struct exchange_options *options;
    struct hp_arena arena, kept_arena;
    struct source source;
    struct sent_packets sent;
    uint64_t random;
    uint64_t heard_ns; /* of the latest order or request */
    bool trader_seen;

    struct hp_pacer pacer;
    struct timing wire_to_wire, echo;
    struct hp_hist lateness, window_wait;
    uint64_t packets_planned;
    uint64_t packets_done; /* by their receipts */
    uint64_t orders_received;
    uint64_t orders_uncaused;    /* by any tick, so there is nothing to time them from */
    uint64_t orders_untimed;     /* their tick was never sent, or is too long ago */
    uint64_t orders_while_stale; /* they came while an earlier message had never been sent */
    uint64_t probes;
    uint64_t answers_wanted;
    uint64_t answers_received;
    uint64_t sent_when_answered; /* how many were sent by the latest order or answer */
    uint64_t packets_unknown;
    struct publisher publisher;
    struct deep_writer writer;
    struct venue venue;
    struct server server;
    uint64_t polled_ns;
    uint64_t cause; /* of the next order */
    uint64_t replies_sent;
    struct snapshot snapshot;
};

/* schedule.c: warms up, runs for the time asked, and ends the session. */
int exchange_send_feed(struct exchange *exchange, struct hp_error *err);

/* inbox.c: takes what has arrived, or else, if it may idle, calls hp_port_idle(). */
void exchange_poll(struct exchange *exchange, bool may_idle);

/* inbox.c: sends the replies, and the part of a snapshot, that are waiting. */
void exchange_reply(struct exchange *exchange, uint64_t now_ns);

/* exchange.c */
int exchange_run(const struct exchange_options *options, struct hp_error *err);

/* summary.c: joins the two programs' reports in a folder into run.json, and prints the table. */
int summarize_run(const char *folder, const char *link, const char *commit, uint64_t trader_status,
                  struct hp_error *err);

#endif
