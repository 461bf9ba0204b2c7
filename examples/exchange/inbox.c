/* What arrives at the exchange: orders, and answers to probes. */
#include "exchange.h"
#include "probe.h"

#define BURST 16

static void on_order(struct exchange *exchange, const unsigned char *order, uint64_t now_ns)
{
    uint64_t sequence;
    struct ledger_entry *entry = NULL;
    exchange->orders_received++;
    if (ouch_read_token(order + OUCH_REQUEST_TOKEN, &sequence) &&
        sequence < exchange->next_sequence)
        entry = ledger_find(&exchange->ledger, sequence);
    if (!entry || entry->is_probe) {
        exchange->orders_untimed++;
        return;
    }
    entry->answered = true;
    hp_hist_record(&exchange->wire_to_wire, now_ns - entry->due_ns);
}

static void on_answer(struct exchange *exchange, const unsigned char *text, uint64_t now_ns)
{
    uint64_t number;
    struct ledger_entry *entry =
        ouch_read_token(text, &number) ? ledger_at(&exchange->ledger, number) : NULL;
    exchange->trader_seen = true;
    if (!entry || !entry->is_probe || entry->answered)
        return;
    entry->answered = true;
    exchange->answers_received++;
    hp_hist_record(&exchange->echo, now_ns - entry->due_ns);
}

static void on_packet(struct exchange *exchange, const struct hp_packet *packet, uint64_t now_ns)
{
    const unsigned char *payload = packet->data + SOUP_HEADER_BYTES;
    bool fits = packet->size_bytes == SOUP_HEADER_BYTES + OUCH_ENTER_BYTES &&
                get16(packet->data) == OUCH_ENTER_BYTES + 1;
    if (fits && packet->data[SOUP_TYPE] == 'U' && payload[0] == 'O')
        on_order(exchange, payload, now_ns);
    else if (fits && packet->data[SOUP_TYPE] == '+')
        on_answer(exchange, payload, now_ns);
    else
        exchange->packets_unknown++;
}

void exchange_poll(struct exchange *exchange)
{
    struct hp_port *port = exchange->host.port;
    struct hp_packet packets[BURST];
    size_t count = hp_port_receive(port, packets, BURST);
    if (!count) {
        hp_port_idle(port);
        return;
    }
    uint64_t now_ns = hp_clock_now_ns(&exchange->host.clock);
    for (size_t i = 0; i < count; i++)
        on_packet(exchange, &packets[i], now_ns);
    hp_port_release(port, packets, count);
}
