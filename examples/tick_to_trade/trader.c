#include "trader.h"
#include "probe.h"

#include <inttypes.h>

#define BURST 16
#define GATEWAY 0 /* the port's only destination */

static bool was_sent(enum hp_send answer)
{
    return answer == HP_SEND_SENT || answer == HP_SEND_QUEUED;
}

static void answer_probe(struct trader *trader, struct span probe)
{
    unsigned char flags = probe.data[PROBE_FLAGS];
    unsigned char *answer = flags & PROBE_ANSWER_ME ? hp_port_reserve(trader->port) : NULL;
    /* The exchange counts the answers that fail to come. */
    if (answer)
        was_sent(hp_port_commit(trader->port, GATEWAY, probe_write_answer(answer, probe)));
    trader->probes += !(flags & PROBE_WARM_UP);
}

static void send_order(struct trader *trader, struct tick *tick)
{
    if (feed_is_stale(&trader->feed)) {
        if (!trader->orders_withheld++)
            HP_LOG(trader->log, "the books missed %" PRIu64 " messages, so no more orders leave",
                   trader->feed.messages_missing);
        return;
    }
    tick->decided_ticks = hp_clock_ticks(trader->clock);
    unsigned char *packet = hp_port_reserve(trader->port);
    if (!packet ||
        !was_sent(hp_port_commit(trader->port, GATEWAY, ouch_write_enter(packet, &tick->order)))) {
        trader->orders_unsent++;
        HP_LOG(trader->log, "order %" PRIu64 " for %.8s was not sent (port error %d)",
               tick->order.id, tick->order.symbol, trader->port->last_error);
        return;
    }
    tick->sent_ticks = hp_clock_ticks(trader->clock);
    trader->orders_sent++;
    /* A full ring counts the refusal, and the report shows it. */
    (void)!hp_ring_push(trader->ticks, tick, sizeof *tick);
}

static void on_packet(struct trader *trader, const struct hp_packet *packet, uint64_t now_ticks)
{
    struct span payload = {packet->data, packet->size_bytes};
    if (is_probe(payload)) {
        answer_probe(trader, payload);
        return;
    }

    struct tick tick = {.arrival_ns = packet->stamp_ns,
                        .arrival_clock = packet->stamp_clock,
                        .received_ticks = now_ticks};
    struct mold messages;
    struct market_event event;
    for (feed_accept(&trader->feed, payload, &messages); messages.count;) {
        tick.order.id = messages.sequence;
        if (!market_apply(&trader->market, mold_take(&messages), &event))
            return;
        if (strategy_decide(&trader->strategy, &event, &tick.order))
            send_order(trader, &tick);
    }
}

void trader_run(struct trader *trader)
{
    struct hp_packet packets[BURST];
    HP_LOG(trader->log, "reading the feed over %s (%s)", trader->port->name, trader->port->mode);
    while (!trader->feed.ended && !trader->market.exhausted &&
           !__atomic_load_n(trader->stop, __ATOMIC_RELAXED)) {
        size_t count = hp_port_receive(trader->port, packets, BURST);
        if (!count) {
            hp_port_idle(trader->port);
            hp_cpu_relax();
            continue;
        }
        uint64_t now_ticks = hp_clock_ticks(trader->clock);
        for (size_t i = 0; i < count; i++)
            on_packet(trader, &packets[i], now_ticks);
        hp_port_release(trader->port, packets, count);
    }
    HP_LOG(trader->log, "stopping after %" PRIu64 " messages and %" PRIu64 " orders",
           trader->market.messages, trader->orders_sent);
}
