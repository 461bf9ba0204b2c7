#include "orders/gateway.h"

#include <inttypes.h>

/* A queued order cannot be recalled, and will leave however late. So no more may join it. */
#define STALL_NS 50000000

/* A cancel that is too late gets no reply, and a repeated one does no harm. */
#define SWEEP_NS 100000000
#define WIND_DOWN_NS 500000000

const char *const mark_names[] = {"link", "rx", "decide", "tx", NULL};

static bool commit(struct gateway *gateway, size_t size_bytes)
{
    enum hp_send answer = hp_port_commit(gateway->port, 0, size_bytes);
    return answer == HP_SEND_SENT || answer == HP_SEND_QUEUED;
}

static void gateway_halt(struct gateway *gateway, const char *reason)
{
    if (gateway->risk.halted)
        return;
    gateway->risk.halted = reason;
    HP_LOG(gateway->log, "trading is halted: %s; %zu orders may be live", reason,
           hp_pool_in_use(&gateway->risk.open.pool));
}

static void check_kill_switch(struct gateway *gateway)
{
    if (HP_UNLIKELY(__atomic_load_n(gateway->kill_switch, __ATOMIC_RELAXED)))
        gateway_halt(gateway, "the kill switch was set");
}

/* After the send, so that the order does not wait for it. An arrival stamp on any other clock is
 * left out, since its offset from ours is unknown; so is one from the future.
 */
static void trace(struct gateway *gateway, const struct tick *tick, uint64_t decided_ticks,
                  enum hp_outcome outcome)
{
    struct hp_request request;
    uint64_t sent_ticks = outcome == HP_OUTCOME_COMPLETED ? hp_clock_ticks(gateway->clock) : 0;
    hp_request_begin(&request, tick->order.id);
    bool is_wall = tick->arrival_clock == HP_STAMP_WALL;
    uint64_t arrival_ns = tick->arrival_ns - (is_wall ? hp_clock_to_wall_ns(gateway->clock, 0) : 0);
    if ((is_wall || tick->arrival_clock == HP_STAMP_MONOTONIC) && arrival_ns <= tick->received_ns)
        hp_request_mark_ns(&request, LINK, arrival_ns);
    hp_request_mark(&request, RX, tick->received_ticks);
    hp_request_mark(&request, DECIDE, decided_ticks);
    hp_request_mark(&request, TX, sent_ticks);
    hp_trace_end(gateway->trace, &request, outcome);
}

void gateway_submit(struct gateway *gateway, const struct limits *limits, const struct book *book,
                    struct tick *tick, bool stale)
{
    struct order *order = &tick->order;
    memcpy(order->symbol, book->symbol, SYMBOL_BYTES);
    check_kill_switch(gateway);
    /* After a pause, gateway_poll() has not yet moved the rate's window on. */
    risk_note_time(&gateway->risk, tick->received_ns);
    enum verdict verdict = risk_check(&gateway->risk, limits, book, order, stale);
    uint64_t decided_ticks = hp_clock_ticks(gateway->clock);
    if (HP_UNLIKELY(verdict != ALLOWED)) {
        trace(gateway, tick, decided_ticks, HP_OUTCOME_REJECTED);
        if (!gateway->verdicts[verdict]++)
            HP_LOG(gateway->log, "refused %c %u %.8s at %u: %s; more such are only counted",
                   order->side, order->shares, order->symbol, order->price, verdict_names[verdict]);
        return;
    }

    unsigned char *packet = hp_port_reserve(gateway->port);
    if (HP_UNLIKELY(!packet || !commit(gateway, ouch_write_enter(packet, order)))) {
        trace(gateway, tick, decided_ticks, HP_OUTCOME_ERROR);
        gateway->orders_unsent++;
        HP_LOG(gateway->log, "order %" PRIu64 " for %.8s was not sent (last error %d)", order->id,
               order->symbol, -gateway->port->last_error);
        return;
    }
    trace(gateway, tick, decided_ticks, HP_OUTCOME_COMPLETED);

    gateway->orders_sent++;
    risk_note_sent(&gateway->risk, book, order);
    /* A full ring counts the refusal, and the report shows it. */
    (void)!hp_ring_push(gateway->orders, order, sizeof *order);
}

void gateway_rehearse(struct gateway *gateway, const struct limits *limits, const struct book *book,
                      const struct order *order)
{
    bool allowed = risk_check(&gateway->risk, limits, book, order, false) == ALLOWED;
    bool flowing =
        !gateway->port->queued && (!gateway->session || gateway->session->state == SESSION_UP);
    unsigned char *packet = allowed && flowing ? hp_port_reserve(gateway->port) : NULL;
    if (packet) {
        ouch_write_enter(packet, order);
        hp_port_abort(gateway->port);
    }
}

void gateway_on_datagram(struct gateway *gateway, struct span packet)
{
    if (packet.data[SOUP_TYPE] == 'S')
        risk_note_reply(&gateway->risk, (struct span){packet.data + SOUP_HEADER_BYTES,
                                                      packet.size - SOUP_HEADER_BYTES});
}

/* Stops where the port is full, and goes on from there at the next call. */
static void cancel_open_orders(struct gateway *gateway, uint64_t now_ns)
{
    const struct resting_orders *open = &gateway->risk.open;
    for (; gateway->sweep_cursor <= open->mask; gateway->sweep_cursor++) {
        const struct resting_slot *slot = &open->index[gateway->sweep_cursor];
        if (!slot->order)
            continue;
        unsigned char *packet = hp_port_reserve(gateway->port);
        if (!packet ||
            !commit(gateway, ouch_write_cancel(packet, resting_at(open, slot)->reference)))
            return;
        gateway->cancels_sent++;
    }
    gateway->sweep_cursor = 0;
    gateway->sweep_ns = now_ns + SWEEP_NS;
}

void gateway_poll(struct gateway *gateway, uint64_t now_ns)
{
    struct session *session = gateway->session;
    for (struct span reply; session && session_poll(session, now_ns, &reply);)
        risk_note_reply(&gateway->risk, reply);
    if (session && (session->cuts || session->state == SESSION_OVER))
        gateway_halt(gateway,
                     session->cuts ? "the order session was cut" : "the order session is over");

    /* Retried here too, so that a pause of this thread is not taken for a stall of the port. */
    if (gateway->port->queued)
        hp_port_idle(gateway->port);
    if (!gateway->port->queued || !gateway->flowing_ns)
        gateway->flowing_ns = now_ns;
    else if (now_ns - gateway->flowing_ns > STALL_NS)
        gateway_halt(gateway, "sends have stalled");

    check_kill_switch(gateway);
    risk_note_time(&gateway->risk, now_ns);
    if (gateway->risk.halted && hp_pool_in_use(&gateway->risk.open.pool) &&
        now_ns >= gateway->sweep_ns)
        cancel_open_orders(gateway, now_ns);
}

bool gateway_wind_down(struct gateway *gateway, uint64_t now_ns, uint64_t *end_ns)
{
    gateway_halt(gateway, STOPPING);
    if (*end_ns == UINT64_MAX)
        *end_ns = now_ns + WIND_DOWN_NS;
    return now_ns > *end_ns || !hp_pool_in_use(&gateway->risk.open.pool);
}
