#include "measure/dashboard.h"

#define IDLE_COPY_NS 10000000
#define BUSY_COPY_NS 250000000

/* One list serves to add a panel's counters and to copy them, so that the two cannot differ. */
struct pass {
    struct panel *panel;
    size_t taken;
    bool adding; /* the next two are only for that */
    struct hp_counters *published;
    struct hp_error *err;
    int rc;
};

static struct hp_counter *take(struct pass *pass, const char *name, enum hp_counter_kind kind)
{
    if (!pass->rc && pass->taken == DASHBOARD_PANEL_COUNTERS)
        pass->rc = hp_error_set(pass->err, -ENOSPC, HP_CAUSE_NO_SPACE,
                                "raise DASHBOARD_PANEL_COUNTERS", "cannot publish %s", name);
    if (pass->rc)
        return NULL;
    if (pass->adding)
        pass->rc = hp_counters_add(pass->published, name, kind, &pass->panel->counters[pass->taken],
                                   pass->err);
    return pass->panel->counters[pass->taken++];
}

static void put(struct pass *pass, const char *name, enum hp_counter_kind kind, uint64_t value)
{
    struct hp_counter *counter = take(pass, name, kind);
    if (counter)
        hp_counter_set(counter, value);
}

static void put_dollars(struct pass *pass, const char *name, int64_t money)
{
    put(pass, name, HP_COUNTER_GAUGE, (uint64_t)(money / PRICE_PER_DOLLAR));
}

static void put_pool(struct pass *pass, const char *name, const struct hp_pool *pool)
{
    struct hp_counter *counter = take(pass, name, HP_COUNTER_POOL);
    if (counter)
        hp_counter_set_pool(counter, pool);
}

/* For what has a capacity, and lies in no pool. */
static void put_usage(struct pass *pass, const char *name, uint64_t in_use, uint64_t capacity,
                      uint64_t peak)
{
    struct hp_counter *counter = take(pass, name, HP_COUNTER_POOL);
    if (counter)
        hp_counter_set_usage(counter, in_use, capacity, peak);
}

static void put_feed(struct pass *pass, const struct measured *measured,
                     const struct hp_port_counters *port_counts)
{
    const struct feed *feed = &measured->feeds->feed;
    const struct market *market = &measured->feeds->market;
    put(pass, "packets", HP_COUNTER_EVENTS, measured_packets(measured));
    put(pass, "messages", HP_COUNTER_EVENTS, measured_messages(measured));
    put(pass, "gaps", HP_COUNTER_ERRORS, feed->gaps);
    put(pass, "silences", HP_COUNTER_ERRORS, feed->silences);
    put(pass, "overflows", HP_COUNTER_ERRORS, feed->overflows);
    put(pass, "malformed", HP_COUNTER_ERRORS, feed->malformed);
    put(pass, "other_session", HP_COUNTER_ERRORS, feed->other_session);
    put(pass, "unknown_references", HP_COUNTER_ERRORS, market->unknown_references);
    put(pass, "log_dropped", HP_COUNTER_ERRORS, hp_log_dropped(feed->log));
    put(pass, "messages_missing", HP_COUNTER_GAUGE, feed_missing(feed));
    put_usage(pass, "resting_orders", market_order_count(market), market->capacities.orders,
              market_peak_orders(market));
    put_pool(pass, "pages", &market->pages);
    put_pool(pass, "books", &market->books);
    put_usage(pass, "held_packets", feed->sequencer.held_count, feed->sequencer.max_held,
              feed->sequencer.peak_held);
    struct hp_counter *port = take(pass, "port", HP_COUNTER_PORT);
    if (port)
        hp_counter_set_port(port, measured->host->port, port_counts);
}

static void put_orders(struct pass *pass, const struct measured *measured)
{
    const struct gateway *gateway = measured->gateway;
    const struct ledger *ledger = &gateway->account.ledger;
    put(pass, "orders_sent", HP_COUNTER_EVENTS, gateway->orders_sent);
    put(pass, "orders_refused", HP_COUNTER_EVENTS, gateway_refusals(gateway));
    put(pass, "fills", HP_COUNTER_EVENTS, gateway->account.fills.count);
    put(pass, "rejects", HP_COUNTER_EVENTS, gateway->account.rejects);
    put(pass, "orders_unsent", HP_COUNTER_ERRORS, gateway->orders_unsent);
    put(pass, "unknown_replies", HP_COUNTER_ERRORS, gateway->unknown_replies);
    put(pass, "session_cuts", HP_COUNTER_ERRORS, measured->session->cuts);
    put(pass, "stamps_dropped", HP_COUNTER_ERRORS, hp_trace_dropped(measured->trace));
    put(pass, "halted", HP_COUNTER_GAUGE, gateway->halts != 0);
    put(pass, "positions", HP_COUNTER_GAUGE, ledger->positions);
    put(pass, "position_shares", HP_COUNTER_GAUGE, (uint64_t)ledger->shares);
    put_dollars(pass, "cost_dollars", ledger->cost);
    put_dollars(pass, "exposure_dollars", ledger->exposure);
    put_dollars(pass, "gross_dollars", (int64_t)ledger->gross);
    put_dollars(pass, "profit_dollars", ledger_profit(ledger));
    put_usage(pass, "open_orders", gateway->account.open_count, MAX_OPEN_ORDERS,
              gateway->account.peak_open_count);

    /* By the producer, since a ring fills just when its consumer is stuck. */
    struct hp_ring_stats ring;
    hp_ring_read_stats(measured->decisions, &ring);
    struct hp_counter *orders = take(pass, "orders", HP_COUNTER_RING);
    if (orders)
        hp_counter_set_ring(orders, ring.depth, measured->decisions->capacity, ring.full_count);
}

int dashboard_open(struct dashboard *dashboard, const struct measured *measured,
                   struct stages *stages, struct hp_error *err)
{
    static const char *const stage_names[] = {[TICK_TO_ORDER] = "tick_to_order_ns",
                                              [RX] = "rx_ns",
                                              [DECIDE] = "decide_ns",
                                              [TX] = "tx_ns"};
    const struct hp_counters_opts opts = {
        .max_count = 2 * DASHBOARD_PANEL_COUNTERS + STAGE_COUNT + HP_TCP_PUBLISHED_COUNTERS,
        .hist_bytes = STAGE_COUNT * hp_hist_footprint(NULL),
        .unlocked_hists = true,
        .memory.allow = measured->host->options.allow_unlocked ? HP_ALLOW_UNLOCKED : 0};
    struct pass pass = {
        .panel = &dashboard->feed, .adding = true, .published = &dashboard->published, .err = err};
    pass.rc = hp_counters_create(pass.published, "trader", &opts, err);
    put_feed(&pass, measured, NULL);
    pass.panel = &dashboard->orders;
    pass.taken = 0;
    put_orders(&pass, measured);
    for (int stage = 0; !pass.rc && stage < STAGE_COUNT; stage++)
        pass.rc = hp_counters_add_hist(&dashboard->published, stage_names[stage],
                                       &stages->hists[stage], NULL, err);
    if (!pass.rc)
        pass.rc = hp_tcp_publish(measured->session->tcp, &dashboard->published, "tcp", err);
    if (!pass.rc && !dashboard->published.memory.locked)
        host_go_without(measured->host, "locked memory", "the counters");
    dashboard->measured = pass.rc ? NULL : measured;
    return pass.rc;
}

static bool is_due(struct panel *panel, uint64_t now_ns, bool idle)
{
    if (HP_LIKELY(now_ns < panel->copied_ns + (idle ? IDLE_COPY_NS : BUSY_COPY_NS)))
        return false;
    panel->copied_ns = now_ns;
    return true;
}

void dashboard_show_feed(struct dashboard *dashboard, uint64_t now_ns, bool idle)
{
    if (is_due(&dashboard->feed, now_ns, idle) && dashboard->measured)
        put_feed(&(struct pass){.panel = &dashboard->feed}, dashboard->measured, NULL);
}

void dashboard_show_ledger(struct dashboard *dashboard)
{
    if (!dashboard->measured)
        return;
    const struct ledger *ledger = &dashboard->measured->gateway->account.ledger;
    __atomic_store_n(&dashboard->profit, ledger_profit(ledger), __ATOMIC_RELAXED);
    __atomic_store_n(&dashboard->exposure, ledger->exposure, __ATOMIC_RELAXED);
}

void dashboard_show_orders(struct dashboard *dashboard, uint64_t now_ns, bool idle)
{
    if (!is_due(&dashboard->orders, now_ns, idle) || !dashboard->measured)
        return;
    put_orders(&(struct pass){.panel = &dashboard->orders}, dashboard->measured);
    dashboard_show_ledger(dashboard);
}

void dashboard_close(struct dashboard *dashboard)
{
    if (dashboard->measured) {
        struct hp_port_counters counts;
        hp_port_read_counters(dashboard->measured->host->port, &counts);
        put_feed(&(struct pass){.panel = &dashboard->feed}, dashboard->measured, &counts);
        put_orders(&(struct pass){.panel = &dashboard->orders}, dashboard->measured);
    }
    hp_counters_destroy(&dashboard->published);
}
