/* The gateway's side towards the venue's replies: booking them, and recovering from their replay.
 */
#include "orders/gateway.h"

#include <inttypes.h>

static void raise_next_id(struct gateway *gateway, uint64_t id)
{
    gateway->next_id = id > gateway->next_id ? id : gateway->next_id;
}

void gateway_on_login(struct gateway *gateway)
{
    gateway->phase = REPLAYING;
}

void gateway_on_caught_up(struct gateway *gateway)
{
    struct account *account = &gateway->account;
    account_forget_unanswered(account);
    if (gateway->tell)
        gateway->tell(gateway->listener, &(struct order_news){.kind = NEWS_CAUGHT_UP},
                      gateway->tick.now_ns);
    gateway->phase = READY;
    gateway->sweep_ns = account->open_count ? 1 : 0;
    if (gateway->was_ready)
        return;
    gateway->was_ready = true;
    gateway->recovered_orders = account->open_count;
    raise_next_id(gateway, account->highest_id + 1);

    /* There is no telling how recent the earlier run's orders are, so they count as just sent. */
    uint64_t earlier = account->accepts + account->replaces + account->rejects;
    rate_at(&gateway->rate, gateway->tick.now_ns);
    gateway->rate.recent += gateway->rate.in_tenth[gateway->rate.at] = (uint32_t)earlier;
    if (earlier)
        HP_LOG(gateway->log,
               "recovered %" PRIu64 " shares bought and %" PRIu64
               " sold; cancelling %u open orders",
               account->shares_bought, account->shares_sold, account->open_count);
}

/* Before the first replay has ended, nothing has been sent that a cut could lose. */
void gateway_on_cut(struct gateway *gateway, const char *reason)
{
    gateway->phase = OFFLINE;
    if (gateway->was_ready)
        gateway_halt(gateway, reason);
}

static void halt_for_reply(struct gateway *gateway, const struct reply *reply, const char *reason)
{
    if (!gateway->unknown_replies++)
        HP_LOG(gateway->log, "reply %" PRIu64 ", about order %" PRIu64 ": %s", reply->number,
               reply->id, reason);
    gateway_halt(gateway, reason);
    gateway->sweep_ns = 1;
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

bool gateway_on_reply(struct gateway *gateway, const struct reply *reply, struct fate *fate)
{
    if (HP_UNLIKELY(reply->kind >= REPLY_UNREADABLE)) {
        halt_for_reply(gateway, reply, "a reply was not understood");
        return false;
    }
    gateway->day_is_over |= reply->kind == REPLY_DAY_OVER;
    if (HP_UNLIKELY(reply->kind == REPLY_NEXT_ID))
        raise_next_id(gateway, reply->id);

    uint64_t fills = gateway->account.fills.count;
    enum booking booking = account_book(&gateway->account, reply, fate);
    if (gateway->tell)
        tell_of_reply(gateway, reply, fate, gateway->account.fills.count > fills);
    if (HP_UNLIKELY(booking == NOT_BOOKED))
        halt_for_reply(gateway, reply, "a reply names an unknown order or fill");
    else if (HP_UNLIKELY(booking == BOOKED_OVERFILL))
        halt_for_reply(gateway, reply, "an order was filled beyond its size");
    else if (HP_UNLIKELY(booking == BOOKED_FOREIGN) && gateway->was_ready)
        halt_for_reply(gateway, reply, "the account has an order that is not ours");
    return booking == BOOKED;
}
