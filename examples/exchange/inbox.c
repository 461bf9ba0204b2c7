/* What arrives at the exchange: requests, re-requests, and answers to probes. */
#include "exchange.h"
#include "measure/probe.h"

#define BURST 16

/* The bits of a cause above these count the orders of one tick. */
#define SEQUENCE_BITS ((UINT64_C(1) << 48) - 1)

static void on_order(struct exchange *exchange, uint64_t cause, enum hp_outcome outcome,
                     uint64_t now_ns)
{
    uint64_t sequence = cause & SEQUENCE_BITS;
    struct sent_packet *entry = NULL;
    exchange->orders_received++;
    if (!cause) {
        exchange->orders_uncaused++;
        return;
    }
    if (sequence < exchange->publisher.published) {
        entry = sent_find(&exchange->sent, sequence);
        exchange->orders_while_stale +=
            sequence >= exchange->publisher.whole && !exchange->snapshot.server.logins;
    }
    if (!entry || entry->is_probe) {
        exchange->orders_untimed++;
        return;
    }
    entry->answered = true;
    exchange->sent_when_answered = exchange->sent.count;
    timing_record(&exchange->wire_to_wire, cause, entry, now_ns, outcome);
}

static void on_answer(struct exchange *exchange, const unsigned char *text, uint64_t now_ns)
{
    uint64_t number;
    exchange->trader_seen = true;
    if (!hex_read(text, &number))
        return;
    bool is_receipt = number - RECEIPT <= exchange->pacer.taken;
    for (; is_receipt && exchange->packets_done < number - RECEIPT; exchange->packets_done++)
        hp_pacer_finish(&exchange->pacer);
    struct sent_packet *entry = sent_at(&exchange->sent, number);
    if (!entry || !entry->is_probe || entry->answered)
        return;
    entry->answered = true;
    exchange->sent_when_answered = exchange->sent.count;
    exchange->answers_received++;
    timing_record(&exchange->echo, number, entry, now_ns, HP_OUTCOME_COMPLETED);
}

/* A cause belongs to the packet that follows it. */
static void on_soup(struct exchange *exchange, const struct soup_packet *packet, uint64_t now_ns)
{
    uint64_t cause = exchange->cause;
    enum request_kind kind = packet->type == 'U'
                                 ? venue_request(&exchange->venue, packet->payload, now_ns)
                                 : UNKNOWN_REQUEST;
    exchange->heard_ns = now_ns;
    exchange->cause = 0;
    if (kind == ORDER_TAKEN || kind == ORDER_REJECTED)
        on_order(exchange, cause, kind == ORDER_TAKEN ? HP_OUTCOME_COMPLETED : HP_OUTCOME_REJECTED,
                 now_ns);
    else if (packet->type == '+' && packet->payload.size == ANSWER_BYTES)
        on_answer(exchange, packet->payload.data, now_ns);
    else if (packet->type == '+' && packet->payload.size == CAUSE_BYTES &&
             hex_read(packet->payload.data, &cause))
        exchange->cause = cause;
    else if (kind == UNKNOWN_REQUEST)
        exchange->packets_unknown++;
}

static void on_datagram(struct exchange *exchange, struct span request, uint64_t now_ns)
{
    if (publisher_serve(&exchange->publisher, request))
        exchange->heard_ns = now_ns;
    else
        exchange->packets_unknown++;
}

/* What was read together arrived together, and gets one stamp. */
static void poll_session(struct exchange *exchange)
{
    struct server *server = &exchange->server;
    struct venue *venue = &exchange->venue;
    server_poll(server, exchange->polled_ns);
    uint64_t now_ns = exchange->polled_ns = hp_clock_now_ns(&exchange->host.clock);
    for (enum server_event event; (event = server_next(server, now_ns));) {
        if (event == SERVER_LOGIN)
            outbox_on_login(venue, &exchange->replies_sent, server);
        else
            on_soup(exchange, &server->packet, now_ns);
        if (venue->options.cut_after && venue->order_count >= venue->options.cut_after) {
            venue->options.cut_after = 0;
            server_hang_up(server);
        }
    }
}

void exchange_poll(struct exchange *exchange, bool may_idle)
{
    struct hp_port *port = exchange->host.port;
    struct hp_packet packets[BURST];
    size_t count = hp_port_receive(port, packets, BURST);
    uint64_t now_ns = count ? hp_clock_now_ns(&exchange->host.clock) : 0;
    for (size_t i = 0; i < count; i++)
        on_datagram(exchange, (struct span){packets[i].data, packets[i].size_bytes}, now_ns);
    if (count)
        hp_port_release(port, packets, count);
    poll_session(exchange);
    if (!count && may_idle)
        hp_port_idle(port);
}

void exchange_reply(struct exchange *exchange, uint64_t now_ns)
{
    struct venue *venue = &exchange->venue;
    struct snapshot *snapshot = &exchange->snapshot;
    venue_on_time(venue, now_ns);
    outbox_flush(venue, &exchange->replies_sent, &exchange->server, now_ns);
    if (snapshot->server.tcp)
        snapshot_poll(snapshot, venue, exchange->publisher.stored, now_ns);
    if (snapshot->sent < snapshot->size)
        exchange->heard_ns = snapshot->server.sent_ns > exchange->heard_ns
                                 ? snapshot->server.sent_ns
                                 : exchange->heard_ns;
}
