/* Cancels. No limit, halt or replay holds one back: it leaves whenever the session is logged in. */
#include "orders/gateway.h"

/* How soon to try again with cancels that the connection did not take. */
#define RETRY_NS (100 * NS_PER_US)

static bool send_cancel(struct gateway *gateway, const struct open_order *open, uint64_t id)
{
    struct order order = {.request = REQUEST_CANCEL,
                          .id = id,
                          .shares = open->shares,
                          .price = open->price,
                          .filled = open->filled,
                          .side = open->side,
                          .is_short = open->is_short};
    memcpy(order.symbol, open->holding->symbol, SYMBOL_BYTES);
    bool is_sent = gateway->driver->send(gateway->driver, &order) == SENT;
    gateway->cancels_sent += is_sent;
    rate_count(&gateway->rate, gateway->tick.now_ns, is_sent);
    return is_sent;
}

/* While a replacement is on its way, the order may be under either id. */
static bool send_cancels(struct gateway *gateway, struct open_order *open)
{
    struct order_news news = {open->handle, .kind = NEWS_CANCEL_SENT};
    memcpy(news.symbol, open->holding->symbol, SYMBOL_BYTES);
    if (gateway->tell && gateway->wants_cancels_told && gateway->phase != OFFLINE)
        gateway->tell(gateway->listener, &news, gateway->tick.now_ns);
    bool is_sent = gateway->phase != OFFLINE && send_cancel(gateway, open, open->id) &&
                   (!open->next_id || send_cancel(gateway, open, open->next_id));
    account_note_cancel(&gateway->account, open, is_sent);
    return is_sent;
}

void gateway_cancel(struct gateway *gateway, order_handle handle)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || open->is_unwanted)
        return;
    open->is_unwanted = true;
    if (!send_cancels(gateway, open))
        gateway->sweep_ns = SWEEP_NOW;
}

void gateway_cancel_all(struct gateway *gateway)
{
    FOR_EACH_OPEN_ORDER(open, &gateway->account) {
        open->is_unwanted = true;
        gateway->sweep_ns = SWEEP_NOW;
    }
}

void gateway_cancel_resting(struct gateway *gateway, const char *reason)
{
    if (gateway->account.open_count)
        HP_LOG_WARN(gateway->log, "cancelling any resting orders: %s", reason);
    FOR_EACH_OPEN_ORDER(open, &gateway->account) {
        open->is_unwanted |= open->time_in_force_s != IMMEDIATE_OR_CANCEL;
        gateway->sweep_ns = SWEEP_NOW;
    }
}

void gateway_cancel_symbol(struct gateway *gateway, const struct holding *holding)
{
    for (enum side side = BID; side <= ASK; side++) {
        FOR_EACH_RESTING_ORDER(open, &gateway->account, holding, side) {
            gateway_cancel(gateway, open->handle);
        }
    }
}

void gateway_sweep(struct gateway *gateway)
{
    gateway->sweep_ns = gateway->latest_sweep_ns = 0;
    FOR_EACH_OPEN_ORDER(open, &gateway->account) {
        if (open->is_unwanted && !open->cancel_is_sent && !send_cancels(gateway, open)) {
            gateway->sweep_ns = gateway->tick.now_ns + RETRY_NS;
            return;
        }
    }
}
