#include "orders/gateway.h"
#include "common/units.h"

#include <inttypes.h>

/* A queued order cannot be recalled, and will leave however late. So no more may join it. */
#define STALL_NS (50 * NS_PER_MS)

/* A cancel that is too late gets no reply, and a repeated one does no harm. */
#define RESEND_CANCELS_NS (100 * NS_PER_MS)

const char *const mark_names[] = {"link", "rx", "decide", "tx", NULL};

static void mark_unwanted(struct gateway *gateway, bool only_resting)
{
    struct account *account = &gateway->account;
    for (size_t i = 0; account->open_count && i < MAX_OPEN_ORDERS; i++)
        account->orders[i].is_unwanted |= !only_resting || account->orders[i].time_in_force_s;
    gateway->sweep_ns = 1;
}

void gateway_halt(struct gateway *gateway, const char *reason)
{
    if (gateway->halted)
        return;
    gateway->halted = reason;
    HP_LOG(gateway->log, "trading is halted: %s; %u orders may be live", reason,
           gateway->account.open_count);
    mark_unwanted(gateway, false);
}

void gateway_cancel_resting(struct gateway *gateway, const char *reason)
{
    if (!gateway->account.open_count)
        return;
    HP_LOG(gateway->log, "cancelling any resting orders: %s", reason);
    mark_unwanted(gateway, true);
}

static void check_kill_switch(struct gateway *gateway)
{
    if (HP_UNLIKELY(__atomic_load_n(gateway->kill_switch, __ATOMIC_RELAXED)))
        gateway_halt(gateway, "the kill switch was set");
}

static inline enum verdict check(const struct gateway *gateway, const struct book *book,
                                 const struct holding *holding, const struct order *order,
                                 const struct open_order *replaced)
{
    const struct codec *codec = gateway->codec;
    if (gateway->halted)
        return REFUSED_HALTED;
    if (gateway->phase != READY)
        return REFUSED_NOT_READY;
    if (gateway->day_is_over || gateway->tick.is_closed)
        return REFUSED_CLOSED;
    if (gateway->tick.is_stale)
        return REFUSED_STALE;
    if (book->halts)
        return REFUSED_SYMBOL_HALTED;
    if (!holding || order->side > ASK || !order->shares || !order->price ||
        order->price > codec->max_price || order->time_in_force_s > SYSTEM_HOURS)
        return REFUSED_MALFORMED;
    if ((uint64_t)order->shares + order->filled + order->prevented > codec->max_shares)
        return REFUSED_SIZE;
    enum verdict verdict =
        risk_check(gateway->limits, book, holding, order, replaced, gateway->tick.received_ns);
    return verdict || replaced || gateway->account.open_count < MAX_OPEN_ORDERS
               ? verdict
               : REFUSED_OPEN_ORDERS;
}

/* By a fresh reading of the clock, since the thread can be paused anywhere. */
static inline enum verdict check_time(struct gateway *gateway, uint64_t now_ns)
{
    if (now_ns > gateway->tick.fresh_ns + gateway->limits->max_age_ms * NS_PER_MS)
        return REFUSED_TOO_OLD;
    return rate_at(&gateway->rate, now_ns) < gateway->limits->orders_per_second ? ALLOWED
                                                                                : REFUSED_RATE;
}

static uint64_t trace_id(const struct tick *tick)
{
    return tick->sequence | (uint64_t)tick->orders << TRACE_ORDINAL_SHIFT;
}

/* After the send, so that the order does not wait for it. An arrival stamp on any other clock is
 * left out, since its offset from ours is unknown; so is one from the future.
 */
static void trace(struct gateway *gateway, uint64_t decided_ticks, enum hp_outcome outcome)
{
    struct tick *tick = &gateway->tick;
    if (!tick->sequence || !gateway->trace)
        return;
    struct hp_request request;
    uint64_t sent_ticks = outcome == HP_OUTCOME_COMPLETED ? hp_clock_ticks(gateway->clock) : 0;
    hp_request_begin(&request, trace_id(tick));
    tick->orders++;
    bool is_wall = tick->arrival_clock == HP_STAMP_WALL;
    uint64_t arrival_ns = is_wall ? tick->arrival_ns - hp_clock_to_wall_ns(gateway->clock, 0)
                                  : hp_clock_from_system_ns(gateway->clock, tick->arrival_ns);
    if ((is_wall || tick->arrival_clock == HP_STAMP_MONOTONIC) && arrival_ns <= tick->received_ns)
        hp_request_mark_ns(&request, LINK, arrival_ns);
    hp_request_mark(&request, RX, tick->received_ticks);
    if (gateway->receiver)
        request.threads[RX] = *gateway->receiver;
    hp_request_mark(&request, DECIDE, decided_ticks);
    hp_request_mark(&request, TX, sent_ticks);
    hp_trace_end(gateway->trace, &request, outcome);
}

static inline size_t encode(const struct gateway *gateway, unsigned char *bytes,
                            const struct order *order)
{
    size_t size = gateway->write_cause && order->cause
                      ? gateway->write_cause(bytes, trace_id(&gateway->tick))
                      : 0;
    return size + (order->old_id ? gateway->codec->write_replace
                                 : gateway->codec->write_enter)(bytes + size, order);
}

/* An id is used up once it is in the journal, whether or not the order then leaves. */
static inline bool transmit(struct gateway *gateway, struct order *order, uint64_t now_ns)
{
    if (HP_UNLIKELY(gateway->next_id > gateway->codec->max_id)) {
        gateway_halt(gateway, "the venue's order ids are used up");
        return false;
    }
    order->id = gateway->next_id++;
    if (gateway->audit && !audit_record(gateway->audit, order->old_id ? 'U' : 'O', order,
                                        hp_clock_to_wall_ns(gateway->clock, now_ns))) {
        gateway_halt(gateway, "the journal is full");
        return false;
    }
    unsigned char *bytes = hp_port_reserve(gateway->port);
    return bytes &&
           hp_port_commit(gateway->port, 0, encode(gateway, bytes, order)) <= HP_SEND_QUEUED;
}

HP_COLD static void note_refusal(struct gateway *gateway, const struct order *order,
                                 enum verdict verdict)
{
    if (!gateway->verdicts[verdict]++)
        HP_LOG(gateway->log, "refused %c %u %.8s at %u: %s; more such are only counted",
               order->side == BID ? 'B' : 'S', order->shares, order->symbol, order->price,
               verdict_names[verdict]);
}

static bool submit(struct gateway *gateway, const struct book *book, const struct holding *holding,
                   struct order *order, const struct open_order *replaced)
{
    check_kill_switch(gateway);
    order->cause = gateway->tick.sequence;
    enum verdict verdict = check(gateway, book, holding, order, replaced);
    uint64_t decided_ticks = hp_clock_ticks(gateway->clock);
    uint64_t now_ns = hp_clock_at_ns(gateway->clock, decided_ticks);
    if (HP_LIKELY(!verdict))
        verdict = check_time(gateway, now_ns);
    if (HP_UNLIKELY(verdict)) {
        trace(gateway, decided_ticks, HP_OUTCOME_REJECTED);
        note_refusal(gateway, order, verdict);
        return false;
    }

    if (HP_UNLIKELY(!transmit(gateway, order, now_ns))) {
        trace(gateway, decided_ticks, HP_OUTCOME_ERROR);
        gateway->orders_unsent++;
        HP_LOG(gateway->log, "order %" PRIu64 " for %.8s was not sent (last error %d)", order->id,
               order->symbol, -gateway->port->last_error);
        return false;
    }
    trace(gateway, decided_ticks, HP_OUTCOME_COMPLETED);
    gateway->orders_sent++;
    rate_count(&gateway->rate);
    /* A full ring counts the refusal, and the report shows it. */
    (void)!hp_ring_push(gateway->decisions, order, sizeof *order);
    return true;
}

order_handle gateway_place(struct gateway *gateway, const struct book *book, enum side side,
                           uint32_t shares, uint32_t price, uint32_t time_in_force_s)
{
    struct holding *holding = account_holding(&gateway->account, book);
    struct order order = {.shares = shares,
                          .price = price,
                          .time_in_force_s = time_in_force_s,
                          .side = side == BID || side == ASK ? (uint8_t)side : UINT8_MAX,
                          .is_short = side == ASK && holding && risk_is_short(holding, shares)};
    memcpy(order.symbol, book->symbol, SYMBOL_BYTES);
    if (!submit(gateway, book, holding, &order, NULL))
        return 0;
    return account_open(&gateway->account, holding, book, &order)->handle;
}

bool gateway_replace(struct gateway *gateway, order_handle handle, uint32_t shares, uint32_t price)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || !open->book || open->next_id || open->is_unwanted)
        return false;
    struct order order = {.old_id = open->id,
                          .shares = shares,
                          .price = price,
                          .time_in_force_s = open->time_in_force_s,
                          .filled = open->filled,
                          .prevented = open->prevented,
                          .side = open->side,
                          .is_short = open->is_short};
    memcpy(order.symbol, open->holding->symbol, SYMBOL_BYTES);
    if (!submit(gateway, open->book, open->holding, &order, open))
        return false;
    account_note_replace(open, &order);
    return true;
}

/* A full journal stops no cancel. */
bool gateway_send_cancel(struct gateway *gateway, uint64_t id, const char *symbol)
{
    unsigned char *bytes = hp_port_reserve(gateway->port);
    if (!bytes)
        return false;
    struct order order = {.id = id};
    memcpy(order.symbol, symbol, SYMBOL_BYTES);
    if (gateway->audit)
        audit_record(gateway->audit, 'X', &order, hp_clock_wall_ns(gateway->clock));
    bool sent =
        hp_port_commit(gateway->port, 0, gateway->codec->write_cancel(bytes, id)) <= HP_SEND_QUEUED;
    gateway->cancels_sent += sent;
    return sent;
}

/* While a replacement is on its way, the order may be under either id. */
static bool send_cancels(struct gateway *gateway, struct open_order *open)
{
    const char *symbol = open->holding->symbol;
    open->cancel_is_sent = gateway->phase == READY &&
                           gateway_send_cancel(gateway, open->id, symbol) &&
                           (!open->next_id || gateway_send_cancel(gateway, open->next_id, symbol));
    return open->cancel_is_sent;
}

void gateway_cancel(struct gateway *gateway, order_handle handle)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || open->is_unwanted)
        return;
    open->is_unwanted = true;
    if (!send_cancels(gateway, open) || (gateway->is_lossy && !gateway->sweep_ns))
        gateway->sweep_ns = 1;
}

void gateway_rehearse(struct gateway *gateway, const struct book *book)
{
    const struct holding *holding = &gateway->account.holdings[book->index];
    struct order order = {.cause = 1, .shares = 1, .price = best_price(book, BID)};
    bool flows = gateway->phase == READY && !gateway->port->queued;
    unsigned char *bytes = flows ? hp_port_reserve(gateway->port) : NULL;
    order.id = check(gateway, book, holding, &order, NULL);
    if (bytes) {
        encode(gateway, bytes, &order);
        hp_port_abort(gateway->port);
    }
    gateway->rehearsals++;
}

/* Where the port is full, the next poll goes on. */
static void sweep(struct gateway *gateway, uint64_t now_ns)
{
    struct open_order *orders = gateway->account.orders;
    bool any = false;
    for (struct open_order *open = orders; open < orders + MAX_OPEN_ORDERS; open++)
        if (open->handle && open->is_unwanted && !open->cancel_is_sent &&
            !send_cancels(gateway, open))
            return;
    for (struct open_order *open = orders; gateway->is_lossy && open < orders + MAX_OPEN_ORDERS;
         open++) {
        any |= open->handle && open->is_unwanted;
        open->cancel_is_sent = false;
    }
    gateway->sweep_ns = any ? now_ns + RESEND_CANCELS_NS : 0;
}

void gateway_poll(struct gateway *gateway, uint64_t now_ns)
{
    /* Retried here too, so that a pause of this thread is not taken for a stall of the port. */
    if (gateway->port->queued)
        hp_port_idle(gateway->port);
    if (!gateway->port->queued || !gateway->flowing_ns)
        gateway->flowing_ns = now_ns;
    else if (now_ns - gateway->flowing_ns > STALL_NS)
        gateway_halt(gateway, "sends have stalled");

    check_kill_switch(gateway);
    rate_at(&gateway->rate, now_ns);
    if (gateway->sweep_ns && now_ns >= gateway->sweep_ns && gateway->phase == READY)
        sweep(gateway, now_ns);
}
