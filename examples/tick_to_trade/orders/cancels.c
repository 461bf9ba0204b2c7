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

/* As a new order would be judged. A replacement that is on its way may succeed or not. */
static enum verdict judge_again(const struct standing *standing, const struct open_order *open)
{
    uint32_t most_shares = open->shares + open->extra_shares;
    enum verdict verdict = risk_check_order(standing, open->shares, open->price);
    if (!verdict && open->next_id)
        verdict = risk_check_order(standing, most_shares, open->next_price);
    return verdict ? verdict
                   : risk_check_position(standing, open->side,
                                         open->next_price > open->price ? open->next_price
                                                                        : open->price,
                                         most_shares, open_order_value(open));
}

/* Takes the holding's orders one by one, as if they were being placed, so the oldest stay. gross
 * counts every position, and the orders that have passed so far.
 */
static void review_holding(struct gateway *gateway, struct holding *holding, uint64_t *gross)
{
    const struct account *account = &gateway->account;
    struct holding passed = {
        .position = holding->position, .anchor = holding->anchor, .mark = holding->mark};
    struct standing standing = {account_limits(account, holding), NULL, &passed,
                                *gross - holding_gross_with(&passed, BID, 0),
                                account->limits->gross_dollars, gateway->tick.now_ns};
    for (enum side side = BID; side <= ASK; side++) {
        FOR_EACH_RESTING_ORDER(open, account, holding, side) {
            if (open->is_unwanted)
                continue;
            standing.book = open->book;
            if (judge_again(&standing, open)) {
                gateway_cancel(gateway, open->handle);
                continue;
            }
            passed.open[side] += open->shares + open->extra_shares;
            passed.open_value[side] += open_order_value(open);
        }
    }
    *gross = standing.other_gross + holding_gross_with(&passed, BID, 0);
}

void gateway_set_limits(struct gateway *gateway, const struct limits *limits,
                        struct sections sections)
{
    struct account *account = &gateway->account;
    uint64_t gross = (uint64_t)account->ledger.exposure, cancels = gateway->cancels_sent;
    account_set_limits(account, limits, sections);
    FOR_EACH_OPEN_ORDER(open, account) {
        const uint16_t *oldest = open->holding->resting;
        if (open == account_order_at(account, oldest[BID] ? oldest[BID] : oldest[ASK]))
            review_holding(gateway, open->holding, &gross);
    }
    if (gateway->cancels_sent > cancels)
        HP_LOG_WARN(gateway->log, "cancelled the resting orders that do not pass the new limits");
    gateway_check_loss(gateway);
}
