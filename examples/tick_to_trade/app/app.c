#include "app/app.h"
#include "common/report.h"
#include "measure/results.h"
#include "orders/decisions.h"

#include <hotpath/placement.h>

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WAITING_ORDERS 2048

static const struct hp_log_opts log_opts = {.capacity_bytes = 65536};

static int choose_housekeeping(struct app *app, struct hp_error *err)
{
    if (app->options.housekeeping)
        return hp_cpuset_parse(&app->housekeeping, app->options.housekeeping, err);
    struct hp_placement placement = {.hot = {{0}}};
    hp_cpuset_add(&placement.hot, app->host.cpu);
    if (hp_placement_complete(&placement, NULL, NULL)) {
        host_go_without(&app->host, "a core", "housekeeping");
        placement.housekeeping = placement.hot;
    }
    app->housekeeping = placement.housekeeping;
    return 0;
}

static int take_hot_memory(struct app *app, struct hp_error *err)
{
    struct trader *trader = &app->trader;
    struct hp_arena *arena = &app->hot_arena;
    size_t symbols = app->options.capacities.symbols;
    const struct hp_trace_opts trace_opts = {.capacity = WAITING_ORDERS,
                                             .instance = (uint32_t)app->host.cpu};
    size_t size_bytes =
        hp_trace_footprint(&trace_opts) + hp_recorder_footprint(NULL) +
        hp_ring_footprint(sizeof(struct order), WAITING_ORDERS) + hp_log_footprint(&log_opts) +
        hp_live_footprint(sizeof app->settings, NULL) + feed_footprint() + risk_footprint(symbols);
    int rc = host_arena(&app->host, arena, size_bytes, "the rings and risk", err);
    if (!rc)
        rc = hp_trace_init(&app->trace, arena, &app->host.clock, mark_names, &trace_opts, err);
    if (!rc)
        rc = hp_ring_init(&app->orders, arena, sizeof(struct order), WAITING_ORDERS, err);
    if (!rc)
        rc = hp_log_init(&app->log, arena, &app->host.clock, &log_opts, err);
    if (!rc)
        rc = hp_live_init(&app->live, arena, sizeof app->settings, &app->settings, NULL, err);
    if (!rc)
        rc = feed_init(&trader->feed, arena, &app->log, err);
    if (!rc)
        rc = risk_init(&trader->gateway.risk, arena, symbols, err);
    if (!rc)
        rc = host_arena(&app->host, &app->book_arena, market_footprint(&app->options.capacities),
                        "the books", err);
    return rc ? rc : market_init(&trader->market, &app->book_arena, &app->options.capacities, err);
}

static int open_ports(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    const char *password = getenv("SOUP_PASSWORD");
    struct hp_line lines[LINE_COUNT] = {0};
    struct hp_endpoint destinations[2];
    struct hp_routes routes = {.lines = lines,
                               .line_count = options->line_b ? LINE_COUNT : LINE_B,
                               .destinations = destinations,
                               .destination_count = options->rerequest ? 2 : 1};
    int rc = hp_endpoint_parse(&lines[LINE_RECOVERY].to, options->local, err);
    if (!rc)
        rc = hp_line_parse(&lines[LINE_A], options->line, err);
    if (!rc && options->line_b)
        rc = hp_line_parse(&lines[LINE_B], options->line_b, err);
    if (!rc)
        rc = hp_endpoint_parse(&destinations[TO_GATEWAY], options->gateway, err);
    if (!rc && options->rerequest)
        rc = hp_endpoint_parse(&destinations[TO_REQUEST_SERVER], options->rerequest, err);
    if (!rc && options->orders == ORDERS_TCP)
        rc = session_init(&app->session, destinations[TO_GATEWAY], options->user,
                          password ? password : "", &app->log, err);
    return rc ? rc : host_open_port(&app->host, routes, err);
}

static int open_outputs(struct app *app, struct hp_error *err)
{
    struct trader *trader = &app->trader;
    app->measured = (struct measured){&app->host,       &trader->feed, &trader->market,
                                      &trader->gateway, &app->orders,  &trader->probes};
    int rc = dashboard_open(&trader->dashboard, &app->measured, &app->stages, err);
    if (!rc && app->options.trace)
        rc = hp_trace_save(&app->trace, app->options.trace, err);
    if (!rc)
        rc = decisions_open(&app->decisions, app->options.decisions, err);
    return rc ? rc : output_open(&app->log_file, app->options.log, err);
}

static void connect_parts(struct app *app)
{
    struct trader *trader = &app->trader;
    struct gateway *gateway = &trader->gateway;
    trader->port = app->host.port;
    trader->clock = gateway->clock = &app->host.clock;
    trader->stop = &app->stop;
    trader->warms = !app->options.no_warming;
    hp_live_attach(&app->live, &trader->settings);
    gateway->session = app->options.orders == ORDERS_TCP ? &app->session : NULL;
    gateway->port = gateway->session ? &app->session.port : trader->port;
    gateway->kill_switch = &cli_signals.kill;
    gateway->trace = &app->trace;
    gateway->orders = &app->orders.producer;
    gateway->log = &app->log;
}

int app_open(struct app *app, const struct options *options, struct hp_error *err)
{
    app->options = *options;
    app->settings = demo_settings;
    int rc = options->config ? settings_load(&app->settings, options->config, err) : 0;
    if (!rc)
        rc = host_open(&app->host, &options->host, err);
    if (!rc)
        rc = choose_housekeeping(app, err);
    if (!rc)
        rc = hp_thread_confine(&app->housekeeping, err);
    if (!rc)
        rc = open_ports(app, err);
    if (!rc)
        rc = take_hot_memory(app, err);
    if (rc)
        return rc;
    connect_parts(app);
    return open_outputs(app, err);
}

static int start_recorder(struct app *app, struct hp_error *err)
{
    struct hp_recorder *recorder = app->trader.recorder = &app->recorder;
    int rc = hp_recorder_open(recorder, &app->hot_arena, &app->host.clock, app->options.events,
                              &(struct hp_recorder_opts){.allow_less = true}, err);
    if (!rc && !(recorder->recorded & HP_RECORDED_KERNEL))
        host_go_without(&app->host,
                        recorder->recorded ? "interrupts and other tasks" : "the kernel's events",
                        "the recorder");
    return rc;
}

static void *hot_thread(void *argument)
{
    struct app *app = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    int rc = host_lock_thread(&app->host, &app->hot_err);
    if (!rc && app->options.events)
        rc = start_recorder(app, &app->hot_err);
    if (!rc)
        rc = hp_thread_read_usage(&app->usage[0], &app->hot_err);
    if (!rc) {
        __atomic_store_n(&app->phase, RUNNING, __ATOMIC_SEQ_CST);
        app->run(&app->trader);
        rc = hp_thread_read_usage(&app->usage[1], &app->hot_err);
    }
    app->hot_rc = rc ? rc : hp_thread_verify(app->host.cpu, &app->hot_err);
    __atomic_store_n(&app->phase, DONE, __ATOMIC_SEQ_CST);
    return NULL;
}

int app_start(struct app *app, void (*run)(struct trader *), struct hp_error *err)
{
    const struct options *options = &app->options;
    if (options->kill_file && !access(options->kill_file, F_OK))
        __atomic_store_n(&cli_signals.kill, true, __ATOMIC_RELAXED);
    app->run = run;
    app->phase = STARTING;
    int rc = hp_thread_start(&app->thread, app->host.cpu, hot_thread, app,
                             &(struct hp_thread_opts){.name = "hot"}, err);
    if (rc) {
        app->phase = UNSTARTED;
        return rc;
    }
    while (__atomic_load_n(&app->phase, __ATOMIC_SEQ_CST) == STARTING)
        usleep(1000);
    FILE *ready;
    rc = output_open(&ready, options->ready, err);
    return output_close(ready, options->ready, rc, err);
}

static json_t *app_results(const struct app *app)
{
    char cpus[256];
    hp_cpuset_format(&app->housekeeping, cpus, sizeof cpus);
    json_t *results = results_collect(&app->measured, &app->stages, app->usage);
    json_object_set_new(results, "housekeeping", json_string(cpus));
    json_object_update_new(results, REPORT_COUNTS({"memory_node", (uint64_t)app->book_arena.node},
                                                  {"reloads", app->reloads},
                                                  {"reloads_refused", app->reloads_refused}));
    return results;
}

static int conclude(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    if (app->hot_rc) {
        *err = app->hot_err;
        return app->hot_rc;
    }
    housekeeping_drain(app);
    if (options->books)
        market_print(&app->trader.market, stdout);
    int rc = options->report || !options->books
                 ? report_write(app_results(app), options->report, err)
                 : 0;
    if (!rc && app->trader.market.exhausted)
        rc = market_explain_stop(&app->trader.market, err);
    if (!rc && app->session.failure)
        rc = hp_error_set(err, -EACCES, HP_CAUSE_PRIVILEGE, NULL, "the order session failed: %s",
                          app->session.failure);
    if (!rc && app->trader.gateway.session && !app->session.logins)
        rc = hp_error_set(err, -ENOTCONN, HP_CAUSE_ADDRESS, NULL, "never logged in to %s",
                          options->gateway);
    size_t open_orders = hp_pool_in_use(&app->trader.gateway.risk.open.pool);
    if (!rc && open_orders)
        rc = hp_error_set(err, -EIO, HP_CAUSE_SYSTEM, "check them with the exchange",
                          "%zu orders may still be live", open_orders);
    return rc ? rc : host_drain(&app->host, err);
}

int app_close(struct app *app, int rc, struct hp_error *err)
{
    if (__atomic_load_n(&app->phase, __ATOMIC_SEQ_CST) != UNSTARTED) {
        __atomic_store_n(&app->stop, true, __ATOMIC_RELAXED);
        pthread_join(app->thread, NULL);
        rc = rc ? rc : conclude(app, err);
    }
    int closed = hp_recorder_close(&app->recorder, rc ? NULL : err);
    rc = rc ? rc : closed;
    closed = hp_trace_close(&app->trace, rc ? NULL : err);
    rc = output_close(app->decisions, app->options.decisions, rc ? rc : closed, err);
    rc = output_close(app->log_file, app->options.log, rc, err);
    dashboard_close(&app->trader.dashboard);
    hp_port_close(app->session.port.ops ? &app->session.port : NULL);
    host_close(&app->host);
    hp_live_destroy(&app->live);
    hp_arena_destroy(&app->hot_arena);
    hp_arena_destroy(&app->book_arena);
    return rc;
}
