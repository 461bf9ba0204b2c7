#include "trader.h"
#include "measure/probe.h"

#include <inttypes.h>

/* Sequence, decode and book, strategy, then risk and send. */
static void on_ticks(struct trader *trader, const struct hp_packet *packet, struct tick *tick)
{
    const struct settings *settings = hp_live_read(&trader->settings);
    struct span message;
    struct market_event event;
    feed_accept(&trader->feed, (struct span){packet->data, packet->size_bytes}, packet->line);
    if (trader->feed.run.count > 1)
        itch_prefetch(&trader->market, &trader->feed.run);
    while (feed_next(&trader->feed, &message)) {
        if (!itch_apply(&trader->market, message, &event) ||
            !strategy_decide(&settings->strategy, &event, &tick->order))
            continue;
        tick->order.id = trader->feed.run.sequence - 1;
        tick->arrival_ns = packet->stamp_ns;
        tick->arrival_clock = packet->stamp_clock;
        gateway_submit(&trader->gateway, &settings->limits, event.book, tick, trader->feed.stale);
    }
}

size_t trader_receive(struct trader *trader, struct hp_packet packets[BURST], struct tick *tick)
{
    size_t count = hp_port_receive(trader->port, packets, BURST);
    if (!count) {
        feed_note_empty(&trader->feed);
        hp_port_idle(trader->port);
        return 0;
    }
    const struct settings *settings = hp_live_read(&trader->settings);
    *tick = (struct tick){.received_ticks = hp_clock_ticks(trader->clock)};
    tick->received_ns = hp_clock_at_ns(trader->clock, tick->received_ticks);
    feed_note_time(&trader->feed, tick->received_ns, settings->silence_ms * 1000000);
    return count;
}

static size_t take_packets(struct trader *trader)
{
    struct hp_packet packets[BURST];
    struct tick tick;
    size_t count = trader_receive(trader, packets, &tick);
    for (size_t i = 0; i < count; i++) {
        struct span payload = {packets[i].data, packets[i].size_bytes};
        if (is_probe(payload)) {
            if (probe_wants_answer(payload))
                probe_answer(trader->gateway.port, probe_number(payload));
            trader->probes += probe_is_counted(payload);
        } else if (packets[i].line == LINE_RECOVERY && is_soup(payload)) {
            gateway_on_datagram(&trader->gateway, payload);
        } else {
            on_ticks(trader, &packets[i], &tick);
        }
    }
    if (count)
        hp_port_release(trader->port, packets, count);
    return count;
}

/* A made-up print on a made-up book, through the strategy and all but the send. */
static void rehearse(struct trader *trader)
{
    static const struct book book = {
        .sides = {{.keys = {INT32_MIN + 9900}, .shares = {1}, .used = 1},
                  {.keys = {INT32_MAX - 10100}, .shares = {1}, .used = 1}},
        .symbol = "REHEARSE",
        .last_price = 10000};
    const struct settings *settings = hp_live_read(&trader->settings);
    const struct market_event event = {
        .book = &book, .print_price = book.last_price, .print_shares = UINT32_MAX};
    struct order order = {0};
    if (strategy_decide(&settings->strategy, &event, &order))
        gateway_rehearse(&trader->gateway, &settings->limits, &book, &order);
    trader->gateway.rehearsals++;
}

void trader_check_feed(struct trader *trader, uint64_t now_ns)
{
    const struct settings *settings = hp_live_read(&trader->settings);
    unsigned char request[MOLD_HEADER_BYTES];
    if (feed_check(&trader->feed, now_ns, settings->silence_ms * 1000000, request) &&
        trader->port->destination_count > TO_REQUEST_SERVER)
        trader->feed.requests += hp_port_send(trader->port, TO_REQUEST_SERVER, request,
                                              sizeof request) <= HP_SEND_QUEUED;
}

bool trader_should_stop(const struct trader *trader)
{
    return feed_is_over(&trader->feed) || trader->market.exhausted ||
           __atomic_load_n(trader->stop, __ATOMIC_RELAXED);
}

void trader_run(struct trader *trader)
{
    struct gateway *gateway = &trader->gateway;
    uint64_t poll_ns = 0;
    uint64_t end_ns = UINT64_MAX;
    HP_LOG(gateway->log, "reading the feed over %s (%s)", trader->port->name, trader->port->mode);
    for (;;) {
        bool idle = !take_packets(trader);
        uint64_t now_ns = hp_clock_now_ns(trader->clock);
        if (trader->recorder)
            hp_recorder_turn(trader->recorder, now_ns, idle);
        /* A reply holds one datagram, so ask again at once rather than every 100 us. */
        if (HP_UNLIKELY(trader->feed.requested_from))
            trader_check_feed(trader, now_ns);
        if (HP_LIKELY(now_ns < poll_ns))
            continue;

        poll_ns = now_ns + POLL_PERIOD_NS;
        trader_check_feed(trader, now_ns);
        gateway_poll(gateway, now_ns);
        if (idle && trader->warms)
            rehearse(trader);
        dashboard_show_feed(&trader->dashboard, now_ns, idle);
        dashboard_show_orders(&trader->dashboard, now_ns, idle);
        if (trader_should_stop(trader) && gateway_wind_down(gateway, now_ns, &end_ns))
            break;
    }
    HP_LOG(gateway->log, "stopped after %" PRIu64 " messages and %" PRIu64 " orders",
           trader->market.messages, gateway->orders_sent);
}
