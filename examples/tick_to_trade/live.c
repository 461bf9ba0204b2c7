/* A live run: set up, start the hot thread, keep house on this one, report. */
#include "commands.h"
#include "report.h"
#include "stages.h"

#include <hotpath/affinity.h>
#include <hotpath/topology.h>

#include <signal.h>
#include <unistd.h>

#define TICK_RING_COUNT 4096
#define LOG_BYTES 65536
#define HOUSEKEEPING_US 10000
#define ROUNDS_PER_STEER 10
#define ROUNDS_PER_CHECK 100

enum phase {
    STARTING,
    RUNNING,
    DONE
};

struct live {
    struct host host;
    struct hp_ring ticks;
    struct hp_log log;
    HP_ALIGNED(HP_APART_BYTES) struct trader trader;

    HP_ALIGNED(HP_APART_BYTES) bool stop;
    enum phase phase; /* the hot thread writes this and the next three */
    int hot_rc;
    struct hp_error hot_err;
    struct hp_thread_usage usage[2];

    HP_ALIGNED(HP_APART_BYTES) const struct options *options;
    struct hp_cpuset housekeeping;
    struct stages stages;
    FILE *decisions, *log_file;
    struct hp_arena hot_arena, book_arena, cold_arena;
};

static void *hot_thread(void *argument)
{
    struct live *live = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    int rc = host_lock_thread(&live->host, &live->hot_err);
    if (!rc)
        rc = hp_thread_read_usage(&live->usage[0], &live->hot_err);
    if (!rc) {
        __atomic_store_n(&live->phase, RUNNING, __ATOMIC_RELAXED);
        trader_run(&live->trader);
        rc = hp_thread_read_usage(&live->usage[1], &live->hot_err);
    }
    live->hot_rc = rc ? rc : hp_thread_verify(live->host.cpu, &live->hot_err);
    __atomic_store_n(&live->phase, DONE, __ATOMIC_RELAXED);
    return NULL;
}

/* Off the hot core, SMT siblings included, wherever the host has another. */
static int choose_housekeeping(struct live *live, struct hp_error *err)
{
    struct hp_topology topology;
    int rc = hp_topology_read(&topology, NULL, err);
    if (rc)
        return rc;
    const struct hp_cpu *hot = hp_topology_cpu(&topology, live->host.cpu);
    for (const struct hp_cpu *cpu = topology.cpus; cpu < topology.cpus + topology.cpu_count; cpu++)
        if (cpu->allowed && !cpu->isolated && !(hot && cpu->core == hot->core))
            hp_cpuset_add(&live->housekeeping, cpu->id);
    hp_topology_destroy(&topology);
    if (!hp_cpuset_count(&live->housekeeping)) {
        json_array_append_new(live->host.went_without, json_string("a core for housekeeping"));
        hp_cpuset_add(&live->housekeeping, live->host.cpu);
    }
    return 0;
}

static int take_memory(struct live *live, struct hp_error *err)
{
    const struct capacities *capacities = &live->options->capacities;
    const struct hp_arena_opts anywhere = {.allow = HP_ALLOW_UNLOCKED};
    const struct hp_log_opts log_opts = {.capacity_bytes = LOG_BYTES};
    size_t ring_bytes =
        hp_ring_footprint(sizeof(struct tick), TICK_RING_COUNT) + hp_log_footprint(&log_opts);
    int rc = host_arena(&live->host, &live->hot_arena, ring_bytes, "the rings", err);
    if (!rc)
        rc =
            hp_ring_init(&live->ticks, &live->hot_arena, sizeof(struct tick), TICK_RING_COUNT, err);
    if (!rc)
        rc = hp_log_init(&live->log, &live->hot_arena, &live->host.clock, &log_opts, err);
    if (!rc)
        rc = host_arena(&live->host, &live->book_arena, market_footprint(capacities), "the books",
                        err);
    if (!rc)
        rc = market_init(&live->trader.market, &live->book_arena, capacities, err);
    if (!rc)
        rc = hp_arena_create(&live->cold_arena, stages_footprint(), &anywhere, err);
    return rc ? rc : stages_init(&live->stages, &live->cold_arena, err);
}

static int set_up(struct live *live, struct hp_error *err)
{
    const struct options *options = live->options;
    struct hp_line line;
    struct hp_endpoint gateway;
    struct hp_routes routes = {
        .lines = &line, .line_count = 1, .destinations = &gateway, .destination_count = 1};

    int rc = hp_line_parse(&line, options->line, err);
    if (!rc)
        rc = hp_endpoint_parse(&gateway, options->gateway, err);
    if (!rc)
        rc = host_open(&live->host, &options->host, err);
    if (!rc)
        rc = options->housekeeping
                 ? hp_cpuset_parse(&live->housekeeping, options->housekeeping, err)
                 : choose_housekeeping(live, err);
    if (!rc)
        rc = hp_thread_confine(&live->housekeeping, err);
    if (!rc)
        rc = host_open_port(&live->host, routes, err);
    if (!rc)
        rc = take_memory(live, err);
    if (!rc)
        rc = decisions_open(&live->decisions, options->decisions, err);
    if (!rc)
        rc = output_open(&live->log_file, options->log, err);

    live->trader.log = &live->log;
    live->trader.port = live->host.port;
    live->trader.clock = &live->host.clock;
    live->trader.ticks = &live->ticks.producer;
    live->trader.stop = &live->stop;
    live->trader.strategy = DEFAULT_STRATEGY;
    return rc;
}

static void drain(struct live *live)
{
    for (const struct tick *tick; (tick = hp_ring_peek(&live->ticks.consumer));) {
        stages_record(&live->stages, &live->host.clock, tick);
        decisions_write(live->decisions, &tick->order);
        hp_ring_release(&live->ticks.consumer);
    }
    /* A full disk must not stop the trading; closing the file reports it. */
    (void)!hp_log_drain(&live->log, live->log_file ? live->log_file : stderr, NULL);
}

static int keep_house(struct live *live, struct hp_error *err)
{
    const struct options *options = live->options;
    const struct hp_clock *clock = &live->host.clock;
    while (__atomic_load_n(&live->phase, __ATOMIC_RELAXED) == STARTING)
        usleep(1000);
    FILE *ready;
    int rc = output_open(&ready, options->ready, err);
    rc = output_close(ready, options->ready, rc, err);

    uint64_t end_ns = hp_clock_now_ns(clock) + (uint64_t)(options->seconds * 1e9);
    for (unsigned round = 1; __atomic_load_n(&live->phase, __ATOMIC_RELAXED) != DONE; round++) {
        struct hp_error warning;
        if (rc || cli_interrupted() || (options->seconds > 0 && hp_clock_now_ns(clock) > end_ns))
            __atomic_store_n(&live->stop, true, __ATOMIC_RELAXED);
        usleep(HOUSEKEEPING_US);
        drain(live);
        if (round % ROUNDS_PER_STEER == 0)
            stages_steer_clock(&live->stages, &live->host.clock);
        if (round % ROUNDS_PER_CHECK == 0 && host_check_port(&live->host, &warning))
            cli_finish(warning.code, &warning);
    }
    return rc;
}

static json_t *make_report(struct live *live)
{
    const struct trader *trader = &live->trader;
    const struct market *market = &trader->market;
    const struct hp_thread_usage *usage = live->usage;
    struct hp_ring_stats ring;
    hp_ring_read_stats(&live->ticks, &ring);

    char cpus[256];
    hp_cpuset_format(&live->housekeeping, cpus, sizeof cpus);
    json_t *report = host_report(&live->host);
    json_object_set_new(report, "housekeeping", json_string(cpus));
    json_object_update_new(
        report,
        REPORT_COUNTS(
            {"packets", trader->feed.packets + trader->probes},
            {"packets_malformed", trader->feed.malformed},
            {"packets_of_other_sessions", trader->feed.other_session},
            {"messages", market->messages + market->skipped}, {"messages_skipped", market->skipped},
            {"messages_missing", trader->feed.messages_missing},
            {"unknown_references", market->unknown_references},
            {"peak_orders", hp_pool_high_water(&market->resting.pool)},
            {"peak_pages", hp_pool_high_water(&market->pages)},
            {"capacity_stops", market->exhausted != NULL}, {"orders_sent", trader->orders_sent},
            {"orders_unsent", trader->orders_unsent}, {"orders_withheld", trader->orders_withheld},
            {"stamps_dropped", ring.full_count}, {"log_dropped", hp_log_dropped(&live->log)}));
    json_object_set_new(report, "hot_thread",
                        REPORT_COUNTS({"page_faults", usage[1].page_faults - usage[0].page_faults},
                                      {"voluntary_switches",
                                       usage[1].voluntary_switches - usage[0].voluntary_switches},
                                      {"involuntary_switches", usage[1].involuntary_switches -
                                                                   usage[0].involuntary_switches}));
    stages_report(&live->stages, report);
    return report;
}

static int run(struct live *live, struct hp_error *err)
{
    pthread_t thread;
    struct hp_thread_opts opts = {.name = "hot"};
    int rc = hp_thread_start(&thread, live->host.cpu, hot_thread, live, &opts, err);
    if (rc)
        return rc;
    rc = keep_house(live, err);
    pthread_join(thread, NULL);
    drain(live);
    if (!rc && (rc = live->hot_rc))
        *err = live->hot_err;
    if (rc)
        return rc;

    const struct options *options = live->options;
    if (options->books)
        market_print(&live->trader.market, stdout);
    if (options->report || !options->books)
        rc = report_write(make_report(live), options->report, err);
    if (!rc && live->trader.market.exhausted)
        rc = market_explain_stop(&live->trader.market, err);
    return rc;
}

int run_live(const struct options *options, struct hp_error *err)
{
    static struct live live; /* static data is locked along with the code */
    live.options = options;
    cli_catch_interrupts();
    int rc = set_up(&live, err);
    if (!rc)
        rc = run(&live, err);
    rc = output_close(live.decisions, options->decisions, rc, err);
    rc = output_close(live.log_file, options->log, rc, err);
    host_close(&live.host);
    hp_arena_destroy(&live.hot_arena);
    hp_arena_destroy(&live.book_arena);
    hp_arena_destroy(&live.cold_arena);
    return rc;
}
