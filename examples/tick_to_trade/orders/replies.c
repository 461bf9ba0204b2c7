/* The gateway's side towards the venue's replies. */
#include "orders/gateway.h"

#include <inttypes.h>

/* A replay shows each old order as open, and most of them as closed a moment later. So their
 * cancels wait until the replay pauses, or for a tenth of a second at most.
 */
#define REPLAY_PAUSE_NS (2 * NS_PER_MS)
#define REPLAY_PATIENCE_NS (100 * NS_PER_MS)

/* A venue may refuse a cancel while it is busy with a replacement. */
#define CANCEL_AGAIN_NS (250 * NS_PER_MS)

#define AT_ONCE_NS (100 * NS_PER_MS)

static void cancel_soon(struct gateway *gateway)
{
    uint64_t now_ns = gateway->tick.now_ns;
    if (gateway->phase != REPLAYING || gateway->sweep_ns == SWEEP_NOW) {
        gateway->sweep_ns = SWEEP_NOW;
        return;
    }
    if (!gateway->latest_sweep_ns)
        gateway->latest_sweep_ns = now_ns + REPLAY_PATIENCE_NS;
    gateway->sweep_ns = now_ns + REPLAY_PAUSE_NS < gateway->latest_sweep_ns
                            ? now_ns + REPLAY_PAUSE_NS
                            : gateway->latest_sweep_ns;
}

static void cancel_again_later(struct gateway *gateway)
{
    if (!gateway->sweep_ns)
        gateway->sweep_ns = gateway->tick.now_ns + CANCEL_AGAIN_NS;
}

/* Where ids are plentiful, ours never reach the upper half, and need not jump to one there. */
static void keep_id_unused(struct gateway *gateway, const struct reply *reply)
{
    uint64_t max_id = gateway->bounds.max_id;
    uint64_t next_id = reply->id + (reply->kind != REPLY_NEXT_ID);
    if (HP_UNLIKELY(next_id > gateway->next_id) &&
        next_id - 1 <= (max_id > UINT32_MAX ? max_id / 2 : max_id))
        gateway->next_id = next_id;
}

/* The journal knows whether an operator has lifted the halt for a reply that it has. */
static void halt_for_reply(struct gateway *gateway, const struct reply *reply, const char *reason)
{
    if (gateway->is_old_reply)
        return;
    gateway->unknown_replies++;
    if (!(gateway->halts & HALT_BIT(HALT_POSITIONS)))
        HP_LOG_ERROR(gateway->log, "reply %" PRIu64 ", about order %" PRIu64 ": %s", reply->number,
                     reply->id, reason);
    gateway_halt_for(gateway, HALT_POSITIONS, reason);
}

/* In the first replay every order is one that this process did not send. */
static void note_foreign(struct gateway *gateway, const struct reply *reply)
{
    if (gateway->was_ready && !(gateway->halts & HALT_BIT(HALT_FOREIGN_ORDER)))
        HP_LOG_WARN(gateway->log,
                    "order %" PRIu64 " for %.8s was entered or changed by somebody else", reply->id,
                    reply->symbol);
    if (gateway->phase == READY)
        gateway_halt(gateway, HALT_FOREIGN_ORDER);
}

static void tell_of_reply(struct gateway *gateway, const struct reply *reply,
                          const struct fate *fate, bool is_new_fill)
{
    bool accepts = reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_REPLACED;
    struct order_news news = {.kind = accepts                         ? NEWS_ACCEPTED
                                      : reply->kind == REPLY_REJECTED ? NEWS_REJECTED
                                                                      : NEWS_OTHER,
                              .handle = fate->book ? fate->handle : 0,
                              .id = reply->id,
                              .reference = reply->reference,
                              .has_reference = reply->has_reference,
                              .match = is_new_fill ? reply->match : 0,
                              .price = fate->price,
                              .shares = fate->open_shares,
                              .filled = is_new_fill ? reply->shares : 0};
    const struct open_order *open = account_find(&gateway->account, reply->id);
    news.may_rest = open && open->time_in_force_s != IMMEDIATE_OR_CANCEL;
    memcpy(news.symbol, news.handle ? fate->book->symbol : reply->symbol, SYMBOL_BYTES);
    gateway->tell(gateway->listener, &news, gateway->tick.now_ns);
}

/* A venue can also refuse an order by accepting it as dead, or by cancelling it at once. The second
 * takes back the credit for its acceptance. before is the order as it was, or all zero.
 */
static int rejects_in(const struct gateway *gateway, const struct fate *fate,
                      const struct open_order *before)
{
    bool is_killed = !fate->open_shares && before->time_in_force_s != IMMEDIATE_OR_CANCEL &&
                     !before->filled && !before->is_unwanted;
    if (fate->kind == REJECTED || fate->kind == REPLACE_REJECTED)
        return 1;
    if (fate->kind == ACCEPTED || fate->kind == REPLACED)
        return is_killed ? 1 : -1;
    return fate->kind == CANCELED && is_killed &&
                   gateway->tick.now_ns < before->accepted_ns + AT_ONCE_NS
               ? 2
               : 0;
}

/* An order that fills in many pieces is one execution. */
static void judge_fate(struct gateway *gateway, const struct fate *fate,
                       const struct open_order *before)
{
    struct holding *holding = account_holding(&gateway->account, fate->book);
    if (!holding || gateway->is_unchecked)
        return;
    if (fate->kind == FILL_CHANGED)
        gateway_review(gateway, holding);
    else if (fate->kind == FILLED && !before->filled)
        breakers_on_execution(gateway, holding);
    breakers_on_answer(gateway, holding, fate->side, rejects_in(gateway, fate, before));
}

static enum booking book(struct gateway *gateway, const struct reply *reply, struct fate *fate)
{
    struct account *account = &gateway->account;
    struct open_order *order = account_find(account, reply->id);
    const struct open_order before = order ? *order : (struct open_order){0};
    uint64_t fills = account->fills.count;
    uint32_t unanswered = account->unanswered;
    bool accepts = reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_REPLACED;

    enum booking booking = account_book(account, reply, fate);
    if ((accepts || reply->kind == REPLY_REJECTED || (order && !before.is_accepted)) &&
        account->unanswered < unanswered)
        gateway->waiting_ns = gateway->tick.now_ns;
    if (gateway->tell)
        tell_of_reply(gateway, reply, fate, account->fills.count > fills);
    if (booking == BOOKED)
        judge_fate(gateway, fate, &before);
    order = refuses_a_cancel(reply->kind) ? account_find_either(account, reply->id)
                                          : account_find(account, reply->id);
    if (!order && fate->kind == REPLACE_REJECTED)
        order = account_order(account, fate->handle);
    if (order && accepts)
        order->accepted_ns = gateway->tick.now_ns;
    if (HP_UNLIKELY(order && order->is_unwanted && !order->cancel_is_sent))
        (refuses_a_cancel(reply->kind) ? cancel_again_later : cancel_soon)(gateway);
    return booking;
}

bool gateway_on_reply(struct gateway *gateway, const struct reply *reply, struct fate *fate)
{
    gateway->heard_ns = gateway->heard_ns ? gateway->tick.now_ns : 0;
    if (HP_UNLIKELY(reply->kind == REPLY_UNREADABLE || reply->kind >= REPLY_KINDS)) {
        halt_for_reply(gateway, reply, "a reply was not understood");
        return false;
    }
    gateway->day_is_over |= reply->kind == REPLY_DAY_OVER;
    keep_id_unused(gateway, reply);

    uint64_t unheard_shares = gateway->account.unheard_shares;
    enum booking booking = book(gateway, reply, fate);
    if (HP_UNLIKELY(booking == NOT_BOOKED))
        halt_for_reply(gateway, reply, "a reply names an unknown order or fill");
    else if (HP_UNLIKELY(booking == BOOKED_OVERFILL))
        halt_for_reply(gateway, reply, "an order was filled beyond its size");
    else if (HP_UNLIKELY(gateway->account.unheard_shares > unheard_shares))
        halt_for_reply(gateway, reply, "the venue has filled shares that it never reported");
    else if (HP_UNLIKELY(booking == BOOKED_FOREIGN || booking == BOOKED_ALTERED))
        note_foreign(gateway, reply);
    gateway_check_loss(gateway);
    gateway_settle(gateway);
    return booking == BOOKED || booking == BOOKED_ALTERED;
}
