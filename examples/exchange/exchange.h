/* The trader's counterpart: sends the feed on a fixed schedule, and times what comes back. */
#ifndef EXCHANGE_H
#define EXCHANGE_H

#include "host.h"
#include "ledger.h"
#include "mold.h"
#include "source.h"

#include <hotpath/hist.h>

#define SESSION "HOTPATH001"

struct exchange_options {
    struct host_options host;
    struct source_options source;
    const char *line;
    const char *gateway;
    uint64_t rate;
    double seconds;
    const char *report;
};

struct exchange {
    struct host host;
    const struct exchange_options *options;
    struct hp_arena arena;
    struct source source;
    struct ledger ledger;
    uint64_t random;
    uint64_t next_sequence;
    bool trader_seen;

    struct hp_hist wire_to_wire, echo, lateness;
    uint64_t packets_planned;
    uint64_t packets_sent;
    uint64_t orders_received;
    uint64_t orders_untimed; /* their token names no tick, or one that the ledger has forgotten */
    uint64_t answers_wanted;
    uint64_t answers_received;
    uint64_t packets_unknown;
};

/* schedule.c: warms up, runs for the time asked, and ends the session. */
int exchange_send_feed(struct exchange *exchange, struct hp_error *err);

/* inbox.c: takes what has arrived, or else lets the port do its chores. */
void exchange_poll(struct exchange *exchange);

/* exchange.c */
int exchange_run(const struct exchange_options *options, struct hp_error *err);

/* summary.c: joins the two programs' reports in a folder into run.json, and prints the table. */
int summarize_run(const char *folder, const char *link, const char *commit, struct hp_error *err);

#endif
