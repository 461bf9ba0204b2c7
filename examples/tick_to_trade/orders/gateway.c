#include "orders/gateway.h"
#include "common/units.h"

#include <inttypes.h>

/* How soon to try again with cancels that the connection did not take. */
#define RETRY_CANCELS_NS (100 * NS_PER_US)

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

static inline enum verdict check(const struct gateway *gateway, const struct book *book,
                                 const struct holding *holding, const struct order *order,
                                 const struct open_order *replaced)
{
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
        order->price > gateway->bounds.max_price || order->time_in_force_s > SYSTEM_HOURS)
        return REFUSED_MALFORMED;
    if ((uint64_t)order->shares + order->filled + order->prevented > gateway->bounds.max_shares)
        return REFUSED_SIZE;
    enum verdict verdict =
        risk_check(gateway->limits, book, holding, order, replaced, gateway->tick.now_ns);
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

/* An order that the account could not hold is refused even where no risk check applies. */
static enum verdict check_room(const struct gateway *gateway, const struct holding *holding,
                               const struct order *order)
{
    if (!holding || !order->shares)
        return REFUSED_MALFORMED;
    return order->old_id || gateway->account.open_count < MAX_OPEN_ORDERS ? ALLOWED
                                                                          : REFUSED_OPEN_ORDERS;
}

struct order_news gateway_news_of(const struct gateway *gateway, const struct order *order)
{
    struct order_news news = {.kind = NEWS_SENT,
                              .handle = order->old_id
                                            ? account_find(&gateway->account, order->old_id)->handle
                                            : account_next_handle(&gateway->account),
                              .id = order->id,
                              .price = order->price,
                              .shares = order->shares,
                              .side = order->side,
                              .may_rest = order->time_in_force_s != IMMEDIATE_OR_CANCEL};
    memcpy(news.symbol, order->symbol, SYMBOL_BYTES);
    return news;
}

HP_COLD static void note_unsent(struct gateway *gateway, const struct order *order,
                                enum sending sending)
{
    gateway->orders_unsent++;
    HP_LOG(gateway->log, "order %" PRIu64 " for %.8s was not sent", order->id, order->symbol);
    if (sending == NOT_JOURNALED)
        gateway_halt(gateway, "the journal is full");
}

HP_COLD static void note_refusal(struct gateway *gateway, const struct order *order,
                                 enum verdict verdict)
{
    if (!gateway->verdicts[verdict]++)
        HP_LOG(gateway->log, "refused %c %u %.8s at %u: %s; more such are only counted",
               order->side == BID ? 'B' : 'S', order->shares, order->symbol, order->price,
               verdict_names[verdict]);
}

/* An id is used up whether or not the order then leaves, since the journal may have it. */
static bool submit(struct gateway *gateway, const struct book *book, const struct holding *holding,
                   struct order *order, const struct open_order *replaced)
{
    struct order_driver *driver = gateway->driver;
    if (HP_UNLIKELY(gateway->next_id > gateway->bounds.max_id))
        gateway_halt(gateway, "the venue's order ids are used up");
    order->cause = gateway->tick.sequence;
    enum verdict verdict = HP_UNLIKELY(gateway->is_unchecked)
                               ? check_room(gateway, holding, order)
                               : check(gateway, book, holding, order, replaced);
    uint64_t now_ns = driver->now_ns(driver);
    if (HP_LIKELY(!verdict && !gateway->is_unchecked))
        verdict = check_time(gateway, now_ns);
    if (HP_UNLIKELY(verdict)) {
        driver->refused(driver, order);
        note_refusal(gateway, order, verdict);
        return false;
    }

    order->id = gateway->next_id++;
    enum sending sending = driver->send(driver, order);
    if (HP_UNLIKELY(sending != SENT)) {
        note_unsent(gateway, order, sending);
        return false;
    }
    gateway->orders_sent++;
    rate_count(&gateway->rate);
    if (gateway->tell) {
        struct order_news news = gateway_news_of(gateway, order);
        gateway->tell(gateway->listener, &news, now_ns);
    }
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
    if (!open || !open->book || open->next_id || open->is_unwanted ||
        open->time_in_force_s == IMMEDIATE_OR_CANCEL)
        return false;
    struct order order = {.request = REQUEST_REPLACE,
                          .old_id = open->id,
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
    return is_sent;
}

/* While a replacement is on its way, the order may be under either id. */
static bool send_cancels(struct gateway *gateway, struct open_order *open)
{
    open->cancel_is_sent = gateway->phase == READY && send_cancel(gateway, open, open->id) &&
                           (!open->next_id || send_cancel(gateway, open, open->next_id));
    return open->cancel_is_sent;
}

void gateway_cancel(struct gateway *gateway, order_handle handle)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || open->is_unwanted)
        return;
    open->is_unwanted = true;
    if (!send_cancels(gateway, open))
        gateway->sweep_ns = 1;
}

struct order gateway_rehearse(struct gateway *gateway, const struct book *book)
{
    struct order order = {.cause = 1, .shares = 1, .price = best_price(book, BID)};
    order.id = check(gateway, book, &gateway->account.holdings[book->index], &order, NULL);
    gateway->rehearsals++;
    return order;
}

bool gateway_poll(struct gateway *gateway, uint64_t now_ns)
{
    struct open_order *orders = gateway->account.orders;
    rate_at(&gateway->rate, now_ns); /* so that an order seldom has to move the window */
    if (HP_LIKELY(!gateway->sweep_ns) || now_ns < gateway->sweep_ns || gateway->phase != READY)
        return false;
    gateway->sweep_ns = 0;
    for (struct open_order *open = orders; !gateway->sweep_ns && open < orders + MAX_OPEN_ORDERS;
         open++)
        if (open->handle && open->is_unwanted && !open->cancel_is_sent &&
            !send_cancels(gateway, open))
            gateway->sweep_ns = now_ns + RETRY_CANCELS_NS;
    return true;
}
