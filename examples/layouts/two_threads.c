/* Another layout: one hot thread keeps the books, and a second decides and sends, joined by a ring.
 *
 * It suits a strategy too slow to sit in the feed's way, and costs one trip between cores. Each
 * thread needs a link of its own, so orders go by TCP. The strategy sees a book, and its halts,
 * as they were at each change.
 */
#include "app/app.h"
#include "measure/probe.h"

#define CHANGES 4096

/* A copy of the book's top goes with each change, since the book itself moves on. */
struct change {
    struct book book; /* without its levels: the pages belong to the feed's thread */
    struct market_event event;
    struct tick tick;
    bool stale;
    bool is_probe;
};

static struct app app;
static struct hp_ring changes;
static struct hp_log strategy_log;
static bool feed_ended;

/* A change can wait long in the ring, so its own flag may be out of date. */
static HP_ALIGNED(HP_APART_BYTES) bool stale_now;

static void pass_on(const struct change *change)
{
    /* Waiting keeps every change, and a long wait shows up as lost packets. */
    while (!hp_ring_push(&changes.producer, change, sizeof *change))
        hp_cpu_relax();
}

static void on_packet(struct trader *trader, const struct hp_packet *packet,
                      const struct tick *tick)
{
    struct span payload = {packet->data, packet->size_bytes};
    struct change change = {.is_probe = is_probe(payload), .tick = *tick};
    if (change.is_probe) {
        change.tick.order.id = probe_number(payload);
        if (probe_wants_answer(payload))
            pass_on(&change);
        trader->probes += probe_is_counted(payload);
        return;
    }
    change.tick.arrival_ns = packet->stamp_ns;
    change.tick.arrival_clock = packet->stamp_clock;
    feed_accept(&trader->feed, payload, packet->line);
    for (struct span message; feed_next(&trader->feed, &message);) {
        if (!itch_apply(&trader->market, message, &change.event) || !change.event.book)
            continue;
        book_copy_top(&change.book, change.event.book);
        change.tick.order.id = trader->feed.run.sequence - 1;
        change.stale = trader->feed.stale;
        pass_on(&change);
    }
}

static void keep_books(struct trader *trader)
{
    struct hp_packet packets[BURST];
    struct tick tick;
    while (!trader_should_stop(trader)) {
        size_t count = trader_receive(trader, packets, &tick);
        for (size_t i = 0; i < count; i++)
            on_packet(trader, &packets[i], &tick);
        hp_port_release(trader->port, packets, count);
        uint64_t now_ns = hp_clock_now_ns(trader->clock);
        trader_check_feed(trader, now_ns);
        dashboard_show_feed(&trader->dashboard, now_ns, !count);
        if (stale_now != (trader->feed.silent || trader->feed.next < trader->feed.highest))
            __atomic_store_n(&stale_now, !stale_now, __ATOMIC_RELAXED);
    }
}

/* This thread too can have been paused, or have fallen behind. */
static bool is_stale(const struct gateway *gateway, const struct settings *settings,
                     const struct change *change)
{
    return change->stale || __atomic_load_n(&stale_now, __ATOMIC_RELAXED) ||
           hp_clock_now_ns(gateway->clock) >
               change->tick.received_ns + settings->silence_ms * 1000000;
}

static void on_change(struct gateway *gateway, const struct settings *settings,
                      struct change *change)
{
    change->event.book = &change->book;
    if (change->is_probe)
        probe_answer(gateway->port, change->tick.order.id);
    else if (strategy_decide(&settings->strategy, &change->event, &change->tick.order))
        gateway_submit(gateway, &settings->limits, &change->book, &change->tick,
                       is_stale(gateway, settings, change));
}

static void *decide(void *argument)
{
    struct gateway *gateway = argument;
    struct hp_live_reader settings;
    hp_live_attach(&app.live, &settings);
    (void)!hp_resident_lock(NULL, &(struct hp_resident_opts){.allow = HP_ALLOW_UNLOCKED}, NULL);
    for (uint64_t poll_ns = 0, end_ns = UINT64_MAX;;) {
        struct change change;
        bool ended = __atomic_load_n(&feed_ended, __ATOMIC_ACQUIRE);
        bool idle = !hp_ring_pop(&changes.consumer, &change, sizeof change);
        const struct settings *present = hp_live_read(&settings);
        if (!idle && !__atomic_load_n(&app.stop, __ATOMIC_RELAXED))
            on_change(gateway, present, &change);
        uint64_t now_ns = hp_clock_now_ns(gateway->clock);
        if (now_ns >= poll_ns) {
            gateway_poll(gateway, now_ns);
            dashboard_show_orders(&app.trader.dashboard, now_ns, idle);
            poll_ns = now_ns + POLL_PERIOD_NS;
        }
        if (ended && idle && gateway_wind_down(gateway, now_ns, &end_ns))
            break;
    }
    hp_live_detach(&settings);
    return NULL;
}

static int run(uint64_t strategy_cpu, struct hp_arena *arena, struct hp_error *err)
{
    size_t size_bytes = hp_ring_footprint(sizeof(struct change), CHANGES) + hp_log_footprint(NULL);
    int rc = host_arena(&app.host, arena, size_bytes, "the second thread", err);
    if (!rc)
        rc = hp_ring_init(&changes, arena, sizeof(struct change), CHANGES, err);
    if (!rc)
        rc = hp_log_init(&strategy_log, arena, &app.host.clock, NULL, err);
    app.second_log = app.trader.gateway.log = app.session.log = &strategy_log;

    pthread_t thread;
    struct hp_thread_opts opts = {.name = "strategy"};
    if (rc ||
        (rc = hp_thread_start(&thread, (int)strategy_cpu, decide, &app.trader.gateway, &opts, err)))
        return rc;
    if (!(rc = app_start(&app, keep_books, err)))
        housekeeping_run(&app, 1);
    __atomic_store_n(&feed_ended, true, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);
    return rc;
}

int main(int argc, char **argv)
{
    struct options options = DEFAULT_OPTIONS;
    uint64_t strategy_cpu = 0;
    struct hp_arena arena = {0};
    struct hp_error err;
    const struct cli_option table[] = {
        {"strategy-cpu", "N", "the second hot thread's CPU (0)", .number = &strategy_cpu,
         .max = 1e9},
        LIVE_OPTIONS(&options),
        {0},
    };
    options.orders = ORDERS_TCP;
    cli_parse(argc, argv,
              "usage: two-threads [OPTION...]\n\ntick-to-trade with the books and the "
              "strategy on a hot thread each.",
              NULL, table);
    cli_catch_signals();
    int rc = options.orders == ORDERS_TCP && !options.events
                 ? app_open(&app, &options, &err)
                 : hp_error_set(&err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                                "this layout needs --orders tcp, and cannot record --events");
    if (!rc)
        rc = run(strategy_cpu, &arena, &err);
    rc = app_close(&app, rc, &err);
    hp_arena_destroy(&arena);
    return cli_finish(rc, &err);
}
