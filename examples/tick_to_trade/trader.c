#include "trader.h"
#include "measure/probe.h"
#include "nasdaq/prints_first.h"

#include <inttypes.h>

/* Decode and book; then the strategy, whose orders pass the risk checks and leave at once. */
static inline void on_message(struct trader *trader, struct span message, uint64_t sequence)
{
    struct market_event event;
    struct tick *tick = &trader->orders.gateway.tick;
    if (!itch_apply(&trader->feeds.market, message, &event) ||
        !context_wants(&trader->orders.context, &event))
        return;
    tick->sequence = sequence;
    tick->orders = 0;
    tick->is_stale = trader->feeds.feed.stale;
    tick->is_closed = trader->feeds.market.closed;
    context_on_event(&trader->orders.context, &event);
}

static void on_ticks(struct trader *trader, const struct hp_packet *packet, uint64_t ticks,
                     uint64_t now_ns)
{
    struct feed *feed = &trader->feeds.feed;
    trader->orders.gateway.tick = tick_of(&trader->feeds, packet, ticks, now_ns);
    feed_handler_accept(&trader->feeds, packet);
    uint64_t first = feed->run.sequence;
    struct plan plan;
    if (trader->orders.context.strategy.trades_come_first &&
        plan_make(&plan, &trader->feeds.market, &feed->run, trader->orders.gateway.account.holdings,
                  sizeof(struct holding))) {
        while (plan.waiting) {
            unsigned at = plan_next(&plan);
            on_message(trader, plan.messages[at], first + at);
        }
    }
    itch_prefetch(&trader->feeds.market, &feed->run);
    for (struct span message; feed_next(feed, &message);)
        on_message(trader, message, feed->run.sequence - 1);
}

static void on_packet(struct trader *trader, const struct hp_packet *packet, uint64_t ticks,
                      uint64_t now_ns)
{
    struct span payload = {packet->data, packet->size_bytes};
    if (trader->answers_probes && is_probe(payload)) {
        if (probe_wants_answer(payload))
            probe_answer(trader->orders.gateway.port, probe_number(payload));
        trader->probes += probe_is_counted(payload);
        return;
    }
    if (packet->line == LINE_RECOVERY && hp_endpoint_equal(packet->from, trader->gateway_address)) {
        struct feed_status status = feed_handler_status(&trader->feeds);
        if (order_entry_on_datagram(&trader->orders, payload, &status, now_ns))
            return;
    }
    on_ticks(trader, packet, ticks, now_ns);
}

/* Every 100 us. Returns false when it is time to end. */
static bool do_upkeep(struct trader *trader, uint64_t now_ns, bool idle)
{
    const struct market *market = &trader->feeds.market;
    trader->upkeep_ns = now_ns + POLL_PERIOD_NS;
    if (idle && trader->warms && market_book_count(market))
        gateway_rehearse(&trader->orders.gateway, market_book_at(market, 0));
    dashboard_show_feed(&trader->dashboard, now_ns, idle);
    dashboard_show_orders(&trader->dashboard, now_ns, idle);
    if (trader->feeds.failure)
        gateway_halt(&trader->orders.gateway, trader->feeds.failure);
    bool stops =
        feed_handler_is_done(&trader->feeds) || __atomic_load_n(trader->stop, __ATOMIC_RELAXED);
    return !(stops || trader->orders.stop_ns) || !order_entry_wind_down(&trader->orders, now_ns);
}

bool trader_turn(struct trader *trader)
{
    const struct settings *settings = hp_live_read(&trader->settings);
    struct hp_packet packets[BURST];
    order_entry_use(&trader->orders, settings);
    size_t count = feed_handler_receive(&trader->feeds, packets);
    uint64_t ticks = hp_clock_ticks(trader->clock);
    uint64_t now_ns = hp_clock_at_ns(trader->clock, ticks);
    for (size_t i = 0; i < count; i++)
        on_packet(trader, &packets[i], ticks, now_ns);
    if (count) {
        hp_port_release(trader->feeds.port, packets, count);
        now_ns = hp_clock_now_ns(trader->clock);
    }

    feed_handler_poll(&trader->feeds, now_ns, settings->silence_ms);
    struct feed_status status = feed_handler_status(&trader->feeds);
    order_entry_poll(&trader->orders, &status, now_ns);
    if (trader->recorder)
        hp_recorder_turn(trader->recorder, now_ns, !count);
    return HP_LIKELY(now_ns < trader->upkeep_ns) || do_upkeep(trader, now_ns, !count);
}

void trader_start(struct trader *trader)
{
    const struct hp_port *port = trader->feeds.port;
    HP_LOG(trader->feeds.feed.log, "reading the feed over %s (%s)", port->name, port->mode);
    order_entry_use(&trader->orders, hp_live_read(&trader->settings));
    order_entry_start(&trader->orders, trader->feeds.turn_ns = hp_clock_now_ns(trader->clock));
}

void trader_run(struct trader *trader)
{
    trader_start(trader);
    while (trader_turn(trader)) {
    }
    HP_LOG(trader->feeds.feed.log, "stopped after %" PRIu64 " messages and %" PRIu64 " orders",
           trader->feeds.market.messages, trader->orders.gateway.orders_sent);
}
