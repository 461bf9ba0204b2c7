/* Makes the trader's parts, in locked memory, and joins them. */
#include "app/app.h"
#include "measure/probe.h"
#include "nasdaq/codecs.h"

#include <errno.h>
#include <stdlib.h>

#define WAITING_ORDERS 2048
#define MIN_KEPT_FILLS 4096

static const struct hp_log_opts log_opts = {.capacity_bytes = 65536};

/* A trader that keeps a whole day's books remembers half a million. */
static size_t kept_fills(const struct capacities *capacities)
{
    return capacities->orders / 8 > MIN_KEPT_FILLS ? capacities->orders / 8 : MIN_KEPT_FILLS;
}

static int make_logs(struct app *app, struct hp_error *err)
{
    struct hp_log *const logs[] = {&app->log, &app->order_log, &app->cold_log};
    static const char *const names[] = {"hot", "orders", "housekeeping"};
    int rc = 0;
    for (size_t i = 0; !rc && i < 3; i++)
        if (!(rc = hp_log_init(logs[i], &app->hot_arena, &app->host.clock, &log_opts, err)))
            rc = hp_log_set_name(logs[i], names[i], err);
    return rc;
}

static int take_memory(struct app *app, struct hp_error *err)
{
    struct trader *trader = &app->trader;
    struct hp_arena *arena = &app->hot_arena;
    const struct options *options = &app->options;
    const struct capacities *capacities = &options->capacities;
    const struct hp_trace_opts trace_opts = {.capacity = WAITING_ORDERS,
                                             .instance = (uint32_t)app->host.cpu};
    size_t sessions = (options->orders != ORDERS_UDP) + (size_t)(options->snapshot != NULL);
    size_t size_bytes =
        hp_trace_footprint(&trace_opts) + (options->events ? hp_recorder_footprint(NULL) : 0) +
        hp_ring_footprint(sizeof(struct order), WAITING_ORDERS) + 3 * hp_log_footprint(&log_opts) +
        hp_live_footprint(sizeof app->settings, NULL) + feed_footprint() +
        sessions * session_footprint() +
        account_footprint(capacities->symbols, kept_fills(capacities)) +
        context_footprint(app->strategy, capacities->symbols);
    int rc = host_arena(&app->host, arena, size_bytes, "the rings and risk", err);
    if (!rc)
        rc = hp_trace_init(&app->trace, arena, &app->host.clock, mark_names, &trace_opts, err);
    if (!rc)
        rc = hp_ring_init(&app->decisions, arena, sizeof(struct order), WAITING_ORDERS, err);
    if (!rc)
        rc = make_logs(app, err);
    if (!rc)
        rc = hp_live_init(&app->live, arena, sizeof app->settings, &app->settings, NULL, err);
    if (!rc)
        rc = feed_init(&trader->feeds.feed, arena, &app->log, err);
    if (!rc)
        rc = account_init(&trader->orders.gateway.account, arena, capacities->symbols,
                          kept_fills(capacities), err);
    if (!rc)
        rc = context_init(&trader->orders.context, arena, app->strategy, capacities->symbols, err);
    if (!rc)
        rc = host_arena(&app->host, &app->book_arena, market_footprint(capacities), "the books",
                        err);
    if (!rc)
        rc = market_init(&trader->feeds.market, &app->book_arena, capacities, err);
    return rc ? rc : context_watch(&trader->orders.context, &trader->feeds.market, err);
}

/* A snapshot is in no hurry, so it goes through the kernel wherever the kernel has the link. */
static int open_sessions(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    struct trader *trader = &app->trader;
    const char *password = getenv("SOUP_PASSWORD");
    struct hp_port *order_port = app->order_host.port ? app->order_host.port : app->host.port;
    struct session_options session = {"order session", options->user, password ? password : "",
                                      trader->gateway_address,
                                      options->orders == ORDERS_BYPASS ? order_port : NULL};
    int rc = options->orders == ORDERS_UDP
                 ? 0
                 : session_open(&trader->orders.session, &app->hot_arena, &session, &app->log, err);
    if (rc || !options->snapshot ||
        (rc = hp_endpoint_parse(&session.server, options->snapshot, err)))
        return rc;
    session.name = "snapshot session";
    session.port = options->host.port == PORT_DPDK && !options->host.iface ? app->host.port : NULL;
    return session_open(&trader->feeds.glimpse.session, &app->hot_arena, &session, &app->log, err);
}

/* An incomplete journal may lack orders that are live, so a person must decide to go on. */
static int open_journal(struct app *app, struct hp_error *err)
{
    const struct hp_journal_opts opts = {
        .memory.allow = app->options.host.allow_unlocked ? HP_ALLOW_UNLOCKED : 0,
        .refuse_incomplete = !app->options.allow_incomplete_journal};
    const struct hp_journal_recovery *recovery = &app->audit.journal.recovery;
    int rc = audit_open(&app->audit, app->options.journal, opts, hp_clock_wall_ns(&app->host.clock),
                        err);
    if (rc == -ENODATA)
        snprintf(
            err->fix, sizeof err->fix,
            "check your orders with the venue, and start once with --allow-incomplete-journal");
    if (!rc && recovery->incomplete)
        HP_LOG_ERROR(&app->cold_log, "%s", recovery->why.what);
    if (!rc && !app->audit.journal.ring.memory.locked)
        host_go_without(&app->host, "locked memory", "the journal");
    app->trader.orders.gateway.audit = &app->audit;
    return rc;
}

static void join_parts(struct app *app)
{
    const struct options *options = &app->options;
    struct trader *trader = &app->trader;
    struct order_entry *orders = &trader->orders;
    struct gateway *gateway = &orders->gateway;
    trader->clock = gateway->clock = &app->host.clock;
    trader->stop = &app->stop;
    trader->warms = !options->no_warming;
    trader->answers_probes = options->probes;
    trader->feeds.port = app->host.port;
    hp_live_attach(&app->live, &trader->settings);
    orders->port = app->order_host.port;
    orders->link_is_down = &app->link_is_down;
    orders->context.gateway = gateway;
    orders->context.market = &trader->feeds.market;
    gateway->codec = options->venue == VENUE_OUCH50 ? &ouch50_codec : &ouch42_codec;
    gateway->is_lossy = !orders->session.tcp;
    gateway->port = orders->session.tcp ? &orders->session.port : app->host.port;
    gateway->write_cause = options->probes ? probe_write_cause : NULL;
    gateway->kill_switch = &cli_signals.kill;
    gateway->trace = &app->trace;
    gateway->decisions = &app->decisions.producer;
    gateway->log = &app->log;
    app->measured = (struct measured){&app->host,      &trader->feeds.feed, &trader->feeds.market,
                                      gateway,         &orders->session,    &trader->feeds.glimpse,
                                      &app->decisions, &trader->probes};
}

int app_build_trader(struct app *app, struct hp_error *err)
{
    int rc = take_memory(app, err);
    if (!rc)
        rc = open_sessions(app, err);
    if (!rc && app->options.journal)
        rc = open_journal(app, err);
    if (!rc)
        join_parts(app);
    return rc;
}
