/* Another layout: one hot thread keeps the books, and a second decides and sends, joined by a ring.
 *
 * It suits a strategy too slow to sit in the feed's way, and costs one trip between cores. Each
 * thread needs a link of its own, so orders go by TCP. The strategy sees a book, and its halts,
 * as they were at each change, and can look up no other.
 */
#include "app/app.h"
#include "measure/probe.h"
#include "nasdaq/itch.h"

#include <semaphore.h>

#define CHANGES 4096

/* A copy of the book's top goes with each change, since the book itself moves on. */
struct change {
    struct book book;
    struct market_event event;
    struct tick tick;
    bool is_probe; /* its number is the tick's sequence */
};

static struct app app;
static struct hp_ring changes;
static struct book *copies; /* the second thread's, by index */
static bool feed_ended;

/* The second thread's set-up, which the first waits for. */
static struct {
    struct hp_arena *arena;
    struct hp_error *err;
    int rc;
    sem_t done;
} setup;

/* A change can wait long in the ring, so its own flags may be out of date. */
static HP_ALIGNED(HP_APART_BYTES) struct feed_status latest;

static void publish_status(struct feed_status status)
{
    __atomic_store_n(&latest.fresh_ns, status.fresh_ns, __ATOMIC_RELAXED);
    __atomic_store_n(&latest.is_stale, status.is_stale, __ATOMIC_RELAXED);
    __atomic_store_n(&latest.is_lost, status.is_lost, __ATOMIC_RELAXED);
    __atomic_store_n(&latest.is_closed, status.is_closed, __ATOMIC_RELAXED);
}

static struct feed_status read_status(void)
{
    return (struct feed_status){__atomic_load_n(&latest.fresh_ns, __ATOMIC_RELAXED),
                                __atomic_load_n(&latest.is_stale, __ATOMIC_RELAXED),
                                __atomic_load_n(&latest.is_lost, __ATOMIC_RELAXED),
                                __atomic_load_n(&latest.is_closed, __ATOMIC_RELAXED)};
}

static void pass_on(const struct change *change)
{
    /* Waiting keeps every change, and a long wait shows up as lost packets. */
    while (!hp_ring_push(&changes.producer, change, sizeof *change))
        hp_cpu_relax();
}

static void on_packet(struct trader *trader, const struct hp_packet *packet, uint64_t ticks)
{
    struct feed_handler *feeds = &trader->feeds;
    struct span payload = {packet->data, packet->size_bytes};
    struct change change = {
        .is_probe = trader->answers_probes && is_probe(payload),
        .tick = tick_of(feeds, packet, ticks, hp_clock_at_ns(trader->clock, ticks))};
    if (change.is_probe) {
        change.tick.sequence = probe_number(payload);
        if (probe_wants_answer(payload))
            pass_on(&change);
        trader->probes += probe_is_counted(payload);
        return;
    }
    feed_handler_accept(feeds, packet);
    for (struct span message; feed_next(&feeds->feed, &message);) {
        if (!itch_apply(&feeds->market, message, &change.event) || !change.event.book)
            continue;
        book_copy_top(&change.book, change.event.book);
        change.tick.sequence = feeds->feed.run.sequence - 1;
        change.tick.is_stale = feeds->feed.stale;
        change.tick.is_closed = feeds->market.closed;
        pass_on(&change);
    }
}

static void keep_books(struct trader *trader)
{
    struct feed_handler *feeds = &trader->feeds;
    uint64_t published_ns = 0;
    while (!feed_handler_is_done(feeds) && !__atomic_load_n(trader->stop, __ATOMIC_RELAXED)) {
        struct hp_packet packets[BURST];
        size_t count = feed_handler_receive(feeds, packets);
        uint64_t ticks = hp_clock_ticks(trader->clock);
        for (size_t i = 0; i < count; i++)
            on_packet(trader, &packets[i], ticks);
        hp_port_release(feeds->port, packets, count);

        const struct settings *settings = hp_live_read(&trader->settings);
        uint64_t now_ns = hp_clock_now_ns(trader->clock);
        feed_handler_poll(feeds, now_ns, settings->silence_ms);
        dashboard_show_feed(&trader->dashboard, now_ns, !count);
        if (trader->recorder)
            hp_recorder_turn(trader->recorder, now_ns, !count);
        struct feed_status status = feed_handler_status(feeds);
        if (status.is_stale != latest.is_stale || now_ns > published_ns + POLL_PERIOD_NS) {
            publish_status(status);
            published_ns = now_ns;
        }
    }
}

static void on_change(struct order_entry *orders, struct change *change, bool is_stale)
{
    if (change->is_probe) {
        probe_answer(orders->gateway.port, change->tick.sequence);
        return;
    }
    change->event.book = memcpy(&copies[change->book.index], &change->book, sizeof change->book);
    orders->gateway.tick = change->tick;
    orders->gateway.tick.is_stale |= is_stale;
    if (context_wants(&orders->context, &change->event))
        context_on_event(&orders->context, &change->event);
}

/* Beside NAME.events, which is the first thread's. */
static int record_second_thread(void)
{
    char path[PATH_MAX];
    const char *first = app.options.events, *ending = strrchr(first, '.');
    snprintf(path, sizeof path, "%.*s-strategy.events",
             ending && !strcmp(ending, ".events") ? (int)(ending - first) : PATH_MAX, first);
    app.trader.orders.gateway.receiver = &app.recorder.thread;
    return app_record(&app, &app.order_recorder, setup.arena, path, setup.err);
}

static void *decide(void *argument)
{
    struct order_entry *orders = argument;
    const struct hp_clock *clock = orders->gateway.clock;
    struct hp_live_reader settings;
    hp_live_attach(&app.live, &settings);
    (void)!hp_resident_lock(NULL, &(struct hp_resident_opts){.allow = HP_ALLOW_UNLOCKED}, NULL);
    setup.rc = app.options.events ? record_second_thread() : 0;
    sem_post(&setup.done);
    order_entry_use(orders, hp_live_read(&settings));
    order_entry_start(orders, hp_clock_now_ns(clock));
    for (uint64_t fresh_ns = 0;;) {
        struct change change;
        bool ended = __atomic_load_n(&feed_ended, __ATOMIC_ACQUIRE);
        struct feed_status status = read_status();
        bool idle = !hp_ring_pop(&changes.consumer, &change, sizeof change);
        order_entry_use(orders, hp_live_read(&settings));
        if (!idle && !__atomic_load_n(&app.stop, __ATOMIC_RELAXED))
            on_change(orders, &change, status.is_stale);

        /* The copies are as fresh as the last change that was read, unless none is waiting. */
        uint64_t now_ns = hp_clock_now_ns(clock);
        status.fresh_ns = fresh_ns = idle                              ? status.fresh_ns
                                     : change.tick.fresh_ns > fresh_ns ? change.tick.fresh_ns
                                                                       : fresh_ns;
        order_entry_poll(orders, &status, now_ns);
        dashboard_show_orders(&app.trader.dashboard, now_ns, idle);
        if (app.order_recorder.thread)
            hp_recorder_turn(&app.order_recorder, now_ns, idle);
        if (ended && idle && order_entry_wind_down(orders, now_ns))
            break;
    }
    hp_live_detach(&settings);
    return NULL;
}

static int run(uint64_t strategy_cpu, struct hp_arena *arena, struct hp_error *err)
{
    struct order_entry *orders = &app.trader.orders;
    size_t copies_bytes = app.options.capacities.symbols * sizeof *copies;
    size_t size_bytes = hp_ring_footprint(sizeof(struct change), CHANGES) + copies_bytes +
                        HP_CACHE_LINE_BYTES + hp_recorder_footprint(NULL);
    int rc = host_arena(&app.host, arena, size_bytes, "the second thread", err);
    if (rc || (rc = hp_ring_init(&changes, arena, sizeof(struct change), CHANGES, err)))
        return rc;
    copies = hp_arena_alloc(arena, copies_bytes, HP_CACHE_LINE_BYTES);
    orders->gateway.log = orders->session.log = &app.order_log;
    orders->context.market = NULL;

    pthread_t thread;
    struct hp_thread_opts opts = {.name = "strategy"};
    setup.arena = arena;
    setup.err = err;
    sem_init(&setup.done, 0, 0);
    if ((rc = hp_thread_start(&thread, (int)strategy_cpu, decide, orders, &opts, err)))
        return rc;
    while (sem_wait(&setup.done)) {
    }
    if (!(rc = setup.rc) && !(rc = app_start(&app, keep_books, err)))
        app_wait(&app, 1);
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
    int rc = options.orders == ORDERS_TCP ? app_open(&app, &options, &err)
                                          : hp_error_set(&err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                                                         "this layout needs --orders tcp");
    if (!rc)
        rc = run(strategy_cpu, &arena, &err);
    rc = app_close(&app, rc, &err);
    hp_arena_destroy(&arena);
    return cli_finish(rc, &err);
}
