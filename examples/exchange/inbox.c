/* What arrives at the exchange: orders, cancels, re-requests, and answers to probes. */
#include "exchange.h"
#include "measure/probe.h"

#define BURST 16

static void on_order(struct exchange *exchange, const unsigned char *order, uint64_t now_ns)
{
    uint64_t sequence;
    struct ledger_entry *entry = NULL;
    uint64_t rejects = exchange->venue.rejects;
    exchange->orders_received++;
    venue_enter(&exchange->venue, order, now_ns);
    if (ouch_read_token(order + OUCH_REQUEST_TOKEN, &sequence) &&
        sequence < exchange->publisher.published) {
        entry = ledger_find(&exchange->ledger, sequence);
        exchange->orders_while_stale += sequence >= exchange->publisher.whole;
    }
    if (!entry || entry->is_probe) {
        exchange->orders_untimed++;
        return;
    }
    entry->answered = true;
    timing_record(&exchange->wire_to_wire, sequence, entry, now_ns,
                  exchange->venue.rejects > rejects ? HP_OUTCOME_REJECTED : HP_OUTCOME_COMPLETED);
}

static void on_answer(struct exchange *exchange, const unsigned char *text, uint64_t now_ns)
{
    uint64_t number;
    exchange->trader_seen = true;
    if (!ouch_read_token(text, &number))
        return;
    bool is_receipt = number - RECEIPT <= exchange->pacer.taken;
    for (; is_receipt && exchange->packets_done < number - RECEIPT; exchange->packets_done++)
        hp_pacer_finish(&exchange->pacer);
    struct ledger_entry *entry = ledger_at(&exchange->ledger, number);
    if (!entry || !entry->is_probe || entry->answered)
        return;
    entry->answered = true;
    exchange->answers_received++;
    timing_record(&exchange->echo, number, entry, now_ns, HP_OUTCOME_COMPLETED);
}

static void on_packet(struct exchange *exchange, struct span packet, uint64_t now_ns)
{
    const unsigned char *payload = packet.data + SOUP_HEADER_BYTES;
    unsigned char type = is_soup(packet) ? packet.data[SOUP_TYPE] : 0;
    size_t size = packet.size - SOUP_HEADER_BYTES;
    exchange->heard_ns = now_ns;
    if (type == 'U' && size == OUCH_ENTER_BYTES && payload[0] == 'O')
        on_order(exchange, payload, now_ns);
    else if (type == '+' && size == OUCH_ENTER_BYTES)
        on_answer(exchange, payload, now_ns);
    else if (type == 'U' && size == OUCH_CANCEL_BYTES && payload[0] == 'X')
        venue_cancel(&exchange->venue, payload, now_ns);
    else if (packet.size == MOLD_HEADER_BYTES && !memcmp(packet.data, SESSION, MOLD_SESSION_BYTES))
        publisher_serve(&exchange->publisher, packet);
    else
        exchange->packets_unknown++;
}

void exchange_poll(struct exchange *exchange, bool may_idle)
{
    const struct hp_clock *clock = &exchange->host.clock;
    struct hp_port *port = exchange->host.port;
    struct hp_packet packets[BURST];
    for (struct span packet;
         exchange->venue.stream.fd >= 0 && venue_read(&exchange->venue, &packet);)
        on_packet(exchange, packet, hp_clock_now_ns(clock));

    size_t count = hp_port_receive(port, packets, BURST);
    if (!count) {
        if (may_idle)
            hp_port_idle(port);
        return;
    }
    uint64_t now_ns = hp_clock_now_ns(clock);
    for (size_t i = 0; i < count; i++)
        on_packet(exchange, (struct span){packets[i].data, packets[i].size_bytes}, now_ns);
    hp_port_release(port, packets, count);
}
