/* The gateway's side towards the venue's replies. */
#include "orders/gateway.h"

#include <inttypes.h>

/* A replay shows each old order as open, and most of them as closed a moment later. So their
 * cancels wait until the replay pauses for the first time, but for no longer than the second.
 */
#define REPLAY_PAUSE_NS (2 * NS_PER_MS)
#define REPLAY_PATIENCE_NS (100 * NS_PER_MS)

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

static void keep_id_unused(struct gateway *gateway, const struct reply *reply)
{
    uint64_t next_id = reply->id + (reply->kind != REPLY_NEXT_ID);
    if (HP_UNLIKELY(next_id > gateway->next_id) && next_id - 1 <= gateway->bounds.max_id)
        gateway->next_id = next_id;
}

static void halt_for_reply(struct gateway *gateway, const struct reply *reply, const char *reason)
{
    if (!gateway->unknown_replies++)
        HP_LOG_ERROR(gateway->log, "reply %" PRIu64 ", about order %" PRIu64 ": %s", reply->number,
                     reply->id, reason);
    gateway_halt_for(gateway, HALT_BROKEN, reason);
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
                              .shares = fate->open_shares};
    const struct open_order *open = account_find(&gateway->account, reply->id);
    news.may_rest = open && open->time_in_force_s != IMMEDIATE_OR_CANCEL;
    if (news.handle)
        memcpy(news.symbol, fate->book->symbol, SYMBOL_BYTES);
    gateway->tell(gateway->listener, &news, gateway->tick.now_ns);
}

/* An order that fills in many pieces is one execution. */
static void tell_breakers(struct gateway *gateway, const struct fate *fate, bool is_first_fill)
{
    struct holding *holding = account_holding(&gateway->account, fate->book);
    bool is_reject = fate->kind == REJECTED || fate->kind == REPLACE_REJECTED;
    if (holding && fate->kind == FILLED && is_first_fill)
        breakers_on_execution(gateway, holding);
    else if (holding && (is_reject || fate->kind == ACCEPTED || fate->kind == REPLACED))
        breakers_on_answer(gateway, holding, fate->side, is_reject);
}

static enum booking book(struct gateway *gateway, const struct reply *reply, struct fate *fate)
{
    struct account *account = &gateway->account;
    const struct open_order *order = account_find(account, reply->id);
    bool is_first_fill = order && !order->filled;
    uint64_t fills = account->fills.count;
    uint32_t unanswered = account->unanswered;
    bool answers = reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_REPLACED ||
                   reply->kind == REPLY_REJECTED;

    enum booking booking = account_book(account, reply, fate);
    if (answers && account->unanswered < unanswered)
        gateway->waiting_ns = gateway->tick.now_ns;
    if (gateway->tell)
        tell_of_reply(gateway, reply, fate, account->fills.count > fills);
    if (booking == BOOKED)
        tell_breakers(gateway, fate, is_first_fill);
    order = account_find(account, reply->id);
    if (HP_UNLIKELY(order && order->is_unwanted && !order->cancel_is_sent))
        cancel_soon(gateway);
    return booking;
}

bool gateway_on_reply(struct gateway *gateway, const struct reply *reply, struct fate *fate)
{
    gateway->heard_ns = gateway->heard_ns ? gateway->tick.now_ns : 0;
    if (HP_UNLIKELY(reply->kind >= REPLY_UNREADABLE)) {
        halt_for_reply(gateway, reply, "a reply was not understood");
        return false;
    }
    gateway->day_is_over |= reply->kind == REPLY_DAY_OVER;
    keep_id_unused(gateway, reply);

    enum booking booking = book(gateway, reply, fate);
    if (HP_UNLIKELY(booking == NOT_BOOKED))
        halt_for_reply(gateway, reply, "a reply names an unknown order or fill");
    else if (HP_UNLIKELY(booking == BOOKED_OVERFILL))
        halt_for_reply(gateway, reply, "an order was filled beyond its size");
    else if (HP_UNLIKELY(booking == BOOKED_FOREIGN) && gateway->phase == READY)
        gateway_halt(gateway, HALT_FOREIGN_ORDER);
    gateway_check_loss(gateway);
    gateway_settle(gateway);
    return booking == BOOKED;
}
