#include "app/app.h"
#include "common/report.h"
#include "orders/decisions.h"

#include <hotpath/topology.h>

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WAITING_ORDERS 2048

static const struct hp_log_opts log_opts = {.capacity_bytes = 65536};

/* Off the hot core, SMT siblings included, wherever the host has another. */
static int choose_housekeeping(struct desk *desk, struct hp_error *err)
{
    struct hp_topology topology;
    int rc = hp_topology_read(&topology, NULL, err);
    if (rc)
        return rc;
    const struct hp_cpu *hot = hp_topology_cpu(&topology, desk->host.cpu);
    for (const struct hp_cpu *cpu = topology.cpus; cpu < topology.cpus + topology.cpu_count; cpu++)
        if (cpu->allowed && !cpu->isolated && !(hot && cpu->core == hot->core))
            hp_cpuset_add(&desk->housekeeping, cpu->id);
    hp_topology_destroy(&topology);
    if (!hp_cpuset_count(&desk->housekeeping)) {
        host_go_without(&desk->host, "a core", "housekeeping");
        hp_cpuset_add(&desk->housekeeping, desk->host.cpu);
    }
    return 0;
}

static int take_hot_memory(struct desk *desk, struct hp_error *err)
{
    struct trader *trader = &desk->trader;
    struct hp_arena *arena = &desk->hot_arena;
    size_t symbols = desk->options.capacities.symbols;
    const struct hp_trace_opts trace_opts = {.capacity = WAITING_ORDERS,
                                             .instance = (uint32_t)desk->host.cpu};
    size_t size_bytes =
        hp_trace_footprint(&trace_opts) + hp_recorder_footprint(NULL) +
        hp_ring_footprint(sizeof(struct order), WAITING_ORDERS) + hp_log_footprint(&log_opts) +
        hp_live_footprint(sizeof desk->settings, NULL) + feed_footprint() + risk_footprint(symbols);
    int rc = host_arena(&desk->host, arena, size_bytes, "the rings and risk", err);
    if (!rc)
        rc = hp_trace_init(&desk->trace, arena, &desk->host.clock, mark_names, &trace_opts, err);
    if (!rc)
        rc = hp_ring_init(&desk->orders, arena, sizeof(struct order), WAITING_ORDERS, err);
    if (!rc)
        rc = hp_log_init(&desk->log, arena, &desk->host.clock, &log_opts, err);
    if (!rc)
        rc = hp_live_init(&desk->live, arena, sizeof desk->settings, &desk->settings, NULL, err);
    if (!rc)
        rc = feed_init(&trader->feed, arena, &desk->log, err);
    if (!rc)
        rc = risk_init(&trader->gateway.risk, arena, symbols, err);
    if (!rc)
        rc = host_arena(&desk->host, &desk->book_arena, market_footprint(&desk->options.capacities),
                        "the books", err);
    return rc ? rc
              : market_init(&trader->market, &desk->book_arena, &desk->options.capacities, err);
}

static int open_ports(struct desk *desk, struct hp_error *err)
{
    const struct options *options = &desk->options;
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
        rc = session_init(&desk->session, destinations[TO_GATEWAY], options->user,
                          password ? password : "", &desk->log, err);
    return rc ? rc : host_open_port(&desk->host, routes, err);
}

static int open_outputs(struct desk *desk, struct hp_error *err)
{
    int rc = dashboard_open(&desk->trader.dashboard, desk, err);
    if (!rc && desk->options.trace)
        rc = hp_trace_save(&desk->trace, desk->options.trace, err);
    if (!rc)
        rc = decisions_open(&desk->decisions, desk->options.decisions, err);
    return rc ? rc : output_open(&desk->log_file, desk->options.log, err);
}

static void connect_parts(struct desk *desk)
{
    struct trader *trader = &desk->trader;
    struct gateway *gateway = &trader->gateway;
    trader->port = desk->host.port;
    trader->clock = gateway->clock = &desk->host.clock;
    trader->stop = &desk->stop;
    trader->warms = !desk->options.no_warming;
    hp_live_attach(&desk->live, &trader->settings);
    gateway->session = desk->options.orders == ORDERS_TCP ? &desk->session : NULL;
    gateway->port = gateway->session ? &desk->session.port : trader->port;
    gateway->kill_switch = &cli_signals.kill;
    gateway->trace = &desk->trace;
    gateway->orders = &desk->orders.producer;
    gateway->log = &desk->log;
}

int desk_open(struct desk *desk, const struct options *options, struct hp_error *err)
{
    desk->options = *options;
    desk->settings = demo_settings;
    int rc = options->config ? settings_load(&desk->settings, options->config, err) : 0;
    if (!rc)
        rc = host_open(&desk->host, &options->host, err);
    if (!rc)
        rc = options->housekeeping
                 ? hp_cpuset_parse(&desk->housekeeping, options->housekeeping, err)
                 : choose_housekeeping(desk, err);
    if (!rc)
        rc = hp_thread_confine(&desk->housekeeping, err);
    if (!rc)
        rc = open_ports(desk, err);
    if (!rc)
        rc = take_hot_memory(desk, err);
    if (!rc && !(rc = open_outputs(desk, err)))
        connect_parts(desk);
    return rc;
}

static int start_recorder(struct desk *desk, struct hp_error *err)
{
    struct hp_recorder *recorder = desk->trader.recorder = &desk->recorder;
    int rc = hp_recorder_open(recorder, &desk->hot_arena, &desk->host.clock, desk->options.events,
                              &(struct hp_recorder_opts){.allow_less = true}, err);
    if (!rc && !(recorder->recorded & HP_RECORDED_KERNEL))
        host_go_without(&desk->host,
                        recorder->recorded ? "interrupts and other tasks" : "the kernel's events",
                        "the recorder");
    return rc;
}

static void *hot_thread(void *argument)
{
    struct desk *desk = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    int rc = host_lock_thread(&desk->host, &desk->hot_err);
    if (!rc && desk->options.events)
        rc = start_recorder(desk, &desk->hot_err);
    if (!rc)
        rc = hp_thread_read_usage(&desk->usage[0], &desk->hot_err);
    if (!rc) {
        __atomic_store_n(&desk->phase, RUNNING, __ATOMIC_SEQ_CST);
        desk->run(&desk->trader);
        rc = hp_thread_read_usage(&desk->usage[1], &desk->hot_err);
    }
    desk->hot_rc = rc ? rc : hp_thread_verify(desk->host.cpu, &desk->hot_err);
    __atomic_store_n(&desk->phase, DONE, __ATOMIC_SEQ_CST);
    return NULL;
}

int desk_start(struct desk *desk, void (*run)(struct trader *), struct hp_error *err)
{
    const struct options *options = &desk->options;
    if (options->kill_file && !access(options->kill_file, F_OK))
        __atomic_store_n(&cli_signals.kill, true, __ATOMIC_RELAXED);
    desk->run = run;
    desk->phase = STARTING;
    int rc = hp_thread_start(&desk->thread, desk->host.cpu, hot_thread, desk,
                             &(struct hp_thread_opts){.name = "hot"}, err);
    if (rc) {
        desk->phase = UNSTARTED;
        return rc;
    }
    while (__atomic_load_n(&desk->phase, __ATOMIC_SEQ_CST) == STARTING)
        usleep(1000);
    FILE *ready;
    rc = output_open(&ready, options->ready, err);
    return output_close(ready, options->ready, rc, err);
}

static int conclude(struct desk *desk, struct hp_error *err)
{
    const struct options *options = &desk->options;
    if (desk->hot_rc) {
        *err = desk->hot_err;
        return desk->hot_rc;
    }
    desk_drain(desk);
    if (options->books)
        market_print(&desk->trader.market, stdout);
    int rc = options->report || !options->books
                 ? report_write(desk_results(desk), options->report, err)
                 : 0;
    if (!rc && desk->trader.market.exhausted)
        rc = market_explain_stop(&desk->trader.market, err);
    if (!rc && desk->session.failure)
        rc = hp_error_set(err, -EACCES, HP_CAUSE_PRIVILEGE, NULL, "the order session failed: %s",
                          desk->session.failure);
    if (!rc && desk->trader.gateway.session && !desk->session.logins)
        rc = hp_error_set(err, -ENOTCONN, HP_CAUSE_ADDRESS, NULL, "never logged in to %s",
                          options->gateway);
    size_t open_orders = hp_pool_in_use(&desk->trader.gateway.risk.open.pool);
    if (!rc && open_orders)
        rc = hp_error_set(err, -EIO, HP_CAUSE_SYSTEM, "check them with the exchange",
                          "%zu orders may still be live", open_orders);
    return rc ? rc : host_drain(&desk->host, err);
}

int desk_close(struct desk *desk, int rc, struct hp_error *err)
{
    if (__atomic_load_n(&desk->phase, __ATOMIC_SEQ_CST) != UNSTARTED) {
        __atomic_store_n(&desk->stop, true, __ATOMIC_RELAXED);
        pthread_join(desk->thread, NULL);
        rc = rc ? rc : conclude(desk, err);
    }
    int closed = hp_recorder_close(&desk->recorder, rc ? NULL : err);
    rc = rc ? rc : closed;
    closed = hp_trace_close(&desk->trace, rc ? NULL : err);
    rc = output_close(desk->decisions, desk->options.decisions, rc ? rc : closed, err);
    rc = output_close(desk->log_file, desk->options.log, rc, err);
    dashboard_close(&desk->trader.dashboard);
    hp_port_close(desk->session.port.ops ? &desk->session.port : NULL);
    host_close(&desk->host);
    hp_live_destroy(&desk->live);
    hp_arena_destroy(&desk->hot_arena);
    hp_arena_destroy(&desk->book_arena);
    return rc;
}
