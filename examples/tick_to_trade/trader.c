#include "trader.h"
#include "probe.h"

#include <inttypes.h>

#define BURST 16
#define PAUSE_NS 1000000

/* After SIGSTOP, say, or a pause of the virtual machine. To the books that was a silent feed. */
static void notice_pause(struct trader *trader, uint64_t now_ns)
{
    if (HP_LIKELY(now_ns < trader->chores_ns + PAUSE_NS))
        return;
    const struct settings *settings = hp_live_read(&trader->settings);
    trader->behind |= now_ns - trader->chores_ns > settings->silence_ms * 1000000;
    risk_note_time(&trader->gateway.risk, now_ns);
}

/* Sequence, decode and book, strategy, then risk and send. */
static void on_ticks(struct trader *trader, const struct hp_packet *packet, uint64_t received_ticks)
{
    const struct settings *settings = hp_live_read(&trader->settings);
    struct tick tick = {.arrival_ns = packet->stamp_ns,
                        .arrival_clock = packet->stamp_clock,
                        .received_ticks = received_ticks};
    struct span message;
    struct market_event event;
    feed_accept(&trader->feed, (struct span){packet->data, packet->size_bytes}, packet->line);
    if (trader->feed.run.count > 1)
        market_prefetch(&trader->market, &trader->feed.run);
    while (feed_next(&trader->feed, &message)) {
        if (!market_apply(&trader->market, message, &event) ||
            !strategy_decide(&settings->strategy, &event, &tick.order))
            continue;
        tick.order.id = trader->feed.run.sequence - 1;
        gateway_submit(&trader->gateway, &settings->limits, event.book, &tick,
                       trader->feed.stale || trader->behind);
    }
}

static size_t receive(struct trader *trader)
{
    struct hp_packet packets[BURST];
    size_t count = hp_port_receive(trader->port, packets, BURST);
    uint64_t received_ticks = count ? hp_clock_ticks(trader->clock) : 0;
    if (count)
        notice_pause(trader, hp_clock_at_ns(trader->clock, received_ticks));
    else
        trader->behind = false;
    for (size_t i = 0; i < count; i++) {
        struct span payload = {packets[i].data, packets[i].size_bytes};
        if (is_probe(payload)) {
            if (payload.data[PROBE_FLAGS] & PROBE_ANSWER_ME)
                gateway_answer_probe(&trader->gateway, get64(payload.data + MOLD_SEQUENCE));
            trader->probes += !(payload.data[PROBE_FLAGS] & PROBE_WARM_UP);
        } else if (packets[i].line == LINE_RECOVERY && is_soup(payload)) {
            gateway_on_datagram(&trader->gateway, payload);
        } else {
            on_ticks(trader, &packets[i], received_ticks);
        }
    }
    if (count)
        hp_port_release(trader->port, packets, count);
    return count;
}

/* A made-up print on a made-up book, through the strategy and up to the brink of sending. */
static void rehearse(struct trader *trader)
{
    static const struct book book = {
        .sides = {{.best_shares = 1, .best_key = 9900}, {.best_shares = 1, .best_key = ~10100u}},
        .symbol = "REHEARSE",
        .last_price = 10000};
    const struct settings *settings = hp_live_read(&trader->settings);
    const struct market_event event = {&book, book.last_price, UINT32_MAX};
    struct order order = {0};
    if (strategy_decide(&settings->strategy, &event, &order))
        gateway_rehearse(&trader->gateway, &settings->limits, &book, &order);
    trader->rehearsals++;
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
    trader->chores_ns = hp_clock_now_ns(trader->clock);
    uint64_t end_ns = UINT64_MAX;
    HP_LOG(gateway->log, "reading the feed over %s (%s)", trader->port->name, trader->port->mode);
    for (;;) {
        bool idle = !receive(trader);
        if (idle)
            hp_port_idle(trader->port);
        uint64_t now_ns = hp_clock_now_ns(trader->clock);
        if (HP_LIKELY(now_ns < trader->chores_ns))
            continue;

        notice_pause(trader, now_ns);
        trader->chores_ns = now_ns + CHORES_NS;
        trader_check_feed(trader, now_ns);
        gateway_do_chores(gateway, now_ns);
        if (idle && trader->warms)
            rehearse(trader);
        if (trader_should_stop(trader) && gateway_wind_down(gateway, now_ns, &end_ns))
            break;
    }
    HP_LOG(gateway->log, "stopped after %" PRIu64 " messages and %" PRIu64 " orders",
           trader->market.messages, gateway->orders_sent);
}
