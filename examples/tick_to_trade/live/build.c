/* Makes the trader's parts, in locked memory, and joins them. */
#include "engine/sections.h"
#include "live/app.h"

#include <errno.h>

#define WAITING_ORDERS 2048

static const struct hp_log_opts log_opts = {.capacity_bytes = 65536};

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

static void free_settings(const void *settings, void *unused)
{
    (void)unused;
    sections_free(((const struct settings *)settings)->sections);
}

/* From here on the published settings own their sections. */
static int publish_settings(struct app *app, struct hp_error *err)
{
    int rc = hp_live_init(&app->live, &app->hot_arena, sizeof app->settings, &app->settings,
                          &(struct hp_live_opts){.on_free = free_settings}, err);
    app->has_published = !rc;
    app_lock_sections(app, app->settings.sections);
    return rc;
}

static int take_memory(struct app *app, const struct engine_parts *parts, struct hp_error *err)
{
    struct hp_arena *arena = &app->hot_arena;
    const struct options *options = &app->options;
    const struct hp_trace_opts trace_opts = {.capacity = WAITING_ORDERS,
                                             .instance = (uint32_t)app->host.cpu};
    size_t size_bytes =
        hp_trace_footprint(&trace_opts) + (options->events ? hp_recorder_footprint(NULL) : 0) +
        hp_ring_footprint(sizeof(struct order), WAITING_ORDERS) + 3 * hp_log_footprint(&log_opts) +
        hp_live_footprint(sizeof app->settings, NULL) + engine_footprint(parts) +
        app->trader.orders.protocol->footprint() +
        (options->snapshot ? parts->format->snapshots->footprint() : 0);
    int rc = host_arena(&app->host, arena, size_bytes, "the rings and risk", err);
    if (!rc)
        rc = hp_trace_init(&app->trace, arena, &app->host.clock, mark_names, &trace_opts, err);
    if (!rc)
        rc = hp_ring_init(&app->decisions, arena, sizeof(struct order), WAITING_ORDERS, err);
    if (!rc)
        rc = make_logs(app, err);
    if (!rc)
        rc = publish_settings(app, err);
    if (!rc)
        rc = host_arena(&app->host, &app->book_arena, market_footprint(&parts->capacities),
                        "the books", err);
    return rc ? rc : engine_init(&app->trader.engine, arena, &app->book_arena, parts, err);
}

/* A snapshot is in no hurry, so it goes through the kernel wherever the kernel has the link. */
static int open_sessions(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    struct order_link *orders = &app->trader.orders;
    struct feed_link *feed = &app->trader.feed;
    struct hp_port *order_port = app->order_host.port ? app->order_host.port : app->host.port;
    struct session_options session = {"order session",
                                      options->user,
                                      app->gateway_address,
                                      options->orders == ORDERS_BYPASS ? order_port : NULL,
                                      &app->log,
                                      &app->host.clock,
                                      &app->venue_settings,
                                      options->no_journal};
    int rc = orders->protocol->open(&orders->session, &app->hot_arena, &session, err);
    if (rc || !options->snapshot ||
        (rc = hp_endpoint_parse(&session.server, options->snapshot, err)))
        return rc;
    session.name = "snapshot session";
    session.settings = NULL;
    session.user = options->snapshot_user;
    session.port = options->host.port == PORT_DPDK && !options->host.iface ? app->host.port : NULL;
    return feed->format->snapshots->open(&feed->snapshots, &app->hot_arena, &session, err);
}

/* A buffer must last through a slow sync. --small-pages says that locked memory is scarce. */
static struct hp_journal_opts journal_opts(const struct app *app, size_t capacity_bytes)
{
    const struct host_options *host = &app->options.host;
    return (struct hp_journal_opts){.capacity_bytes = capacity_bytes / (host->small_pages ? 16 : 1),
                                    .memory.allow = host->allow_unlocked ? HP_ALLOW_UNLOCKED : 0};
}

/* An incomplete journal may lack orders that are live, so a person must decide to go on. */
static int open_journal(struct app *app, struct hp_error *err)
{
    struct hp_journal_opts opts = journal_opts(app, 4 << 20);
    const struct hp_journal_recovery *recovery = &app->audit.journal.recovery;
    opts.refuse_incomplete = !app->options.allow_incomplete_journal;
    int rc = audit_open(&app->audit, app->options.journal, opts, err);
    if (rc == -ENODATA)
        snprintf(
            err->fix, sizeof err->fix,
            "check your orders with the venue, and start once with --allow-incomplete-journal");
    else if (rc == -EBUSY || rc == -EACCES || rc == -EROFS)
        snprintf(err->fix, sizeof err->fix, "name another file with --journal");
    if (!rc && recovery->incomplete)
        HP_LOG_ERROR(&app->cold_log, "%s", recovery->why.what);
    if (!rc && !app->audit.journal.ring.memory.locked)
        host_go_without(&app->host, "locked memory", "the journal");
    app->trader.orders.audit = &app->audit;
    return rc;
}

static int open_inputs(struct app *app, const struct engine_parts *parts, struct hp_error *err)
{
    int rc =
        inputs_open(&app->inputs, app->options.inputs, journal_opts(app, 16 << 20), parts, err);
    if (!rc && !app->inputs.journal.ring.memory.locked)
        host_go_without(&app->host, "locked memory", "the inputs");
    app->trader.orders.inputs = &app->inputs;
    return rc;
}

static void join_parts(struct app *app)
{
    const struct options *options = &app->options;
    struct trader *trader = &app->trader;
    struct order_link *orders = &trader->orders;
    trader->clock = trader->feed.clock = &app->host.clock;
    trader->stop = &app->stop;
    trader->warms = !options->no_warming;
    trader->feed.driver = feed_link_driver;
    trader->feed.port = trader->feed.request_port = app->host.port;
    if (options->probes)
        trader->feed.port =
            probe_port_wrap(&app->probe_port, app->host.port, order_link_answer_probe, orders);
    hp_live_attach(&app->live, &orders->settings);
    orders->driver = order_link_driver;
    orders->names_causes = options->probes;
    orders->stamps.trace = &app->trace;
    orders->decisions = &app->decisions.producer;
    orders->kill_switch = &cli_signals.kill;
    orders->resumes = &app->resumes;
    orders->link_is_down = &app->link_is_down;
    orders->gateway = &trader->engine.orders.gateway;
    orders->port = app->order_host.port;
    app->measured =
        (struct measured){.host = &app->host,
                          .feeds = &trader->engine.feeds,
                          .gateway = orders->gateway,
                          .session = orders->session,
                          .session_link = options->orders == ORDERS_BYPASS ? "bypass" : "tcp",
                          .trace = &app->trace,
                          .decisions = &app->decisions,
                          .probes = &app->probe_port.probes,
                          .rerequests = &trader->feed.requests};
}

int app_build_trader(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    struct trader *trader = &app->trader;
    trader->feed.format =
        feed_formats[options->engine.market == ANY_MARKET ? 0 : options->engine.market];
    trader->orders.clock = &app->host.clock;
    trader->orders.protocol = order_protocols[options->venue];
    const struct engine_parts parts = {.strategy = app->strategy,
                                       .format = trader->feed.format,
                                       .bounds = trader->orders.protocol->bounds,
                                       .capacities = options->engine.capacities,
                                       .has_snapshots = options->snapshot,
                                       .must_guess =
                                           trader->orders.protocol->own_feed != trader->feed.format,
                                       .order_driver = &trader->orders.driver,
                                       .feed_driver = &trader->feed.driver,
                                       .log = &app->log};
    if (options->snapshot && !parts.format->snapshots)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, "fill gaps with --rerequest",
                            "this program takes no snapshots of --market %s", parts.format->name);
    int rc = take_memory(app, &parts, err);
    if (!rc)
        rc = open_sessions(app, err);
    if (!rc && !options->no_journal)
        rc = open_journal(app, err);
    if (!rc)
        rc = recovery_open(&trader->orders, options->no_journal ? NULL : options->journal,
                           options->engine.positions, parts.capacities.symbols, err);
    if (!rc && options->inputs)
        rc = open_inputs(app, &parts, err);
    if (!rc)
        join_parts(app);
    return rc;
}
