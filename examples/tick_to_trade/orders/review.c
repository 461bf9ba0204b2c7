/* Puts new limits in force, and judges the resting orders by them. */
#include "orders/gateway.h"

#include <stdlib.h>

/* As a new order would be judged. A replacement that is on its way may succeed or not. */
static enum verdict judge_again(const struct standing *standing, const struct open_order *open)
{
    uint32_t most_shares = open->shares + open->extra_shares;
    if (open->side == ASK && !open->is_short && standing->holding->position < most_shares)
        return REFUSED_SHORT_SALE;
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
    struct standing standing = {account_limits(account, holding),
                                NULL,
                                &passed,
                                *gross - holding_gross_with(&passed, BID, 0),
                                account->limits->gross_dollars,
                                gateway->tick.now_ns};
    for (enum side side = BID; side <= ASK; side++) {
        passed.open[side] = holding->open[side];
        passed.open_value[side] = holding->open_value[side];
        FOR_EACH_RESTING_ORDER(open, account, holding, side) {
            passed.open[side] -= open->shares + open->extra_shares;
            passed.open_value[side] -= open_order_value(open);
        }
    }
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

void gateway_review(struct gateway *gateway, struct holding *holding)
{
    uint64_t gross = gateway->account.ledger.gross - holding->gross +
                     (uint64_t)llabs(holding->position) * holding->mark;
    review_holding(gateway, holding, &gross);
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
