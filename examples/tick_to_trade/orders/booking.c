/* What each of the venue's replies does to the account. */
#include "common/units.h"
#include "orders/account.h"

/* Ends a change that account_uncount() began. The venue ignores a replacement of a dead order, so
 * one that is on its way ends along with the order.
 */
static enum booking tell(struct account *account, struct open_order *order, struct fate *fate,
                         enum fate_kind kind)
{
    fate->kind = kind;
    fate->handle = order->handle;
    fate->book = order->book;
    fate->side = order->side;
    fate->price = kind == FILLED ? fate->price : order->price;
    fate->open_shares = order->shares;
    if (order->shares)
        account_count(account, order);
    else
        account_close(account, order);
    return fate->book ? BOOKED : BOOKED_NOTHING;
}

static void end_replacement(struct open_order *order)
{
    order->next_id = 0;
    order->extra_shares = order->next_price = order->next_worth = 0;
}

static void move_to(struct open_order *order, uint32_t price)
{
    order->price = price;
    order->worth = price > order->worth ? price : order->worth;
}

static uint32_t total_filled(const struct reply *reply)
{
    return reply->has_totals ? reply->total_filled : 0;
}

/* Returns how many shares the venue has filled without our hearing of it. */
static uint32_t note_total(struct account *account, struct open_order *order,
                           const struct reply *reply)
{
    uint32_t unheard = total_filled(reply) - (uint32_t)least(total_filled(reply), order->filled);
    account->unheard_shares += unheard;
    order->filled += unheard;
    return unheard;
}

/* The order whose replacement has that id, or NULL. */
static struct open_order *find_replaced(const struct account *account, uint64_t id)
{
    if (!account->unanswered)
        return NULL;
    FOR_EACH_OPEN_ORDER(order, account) {
        if (order->next_id && order->next_id == id)
            return order;
    }
    return NULL;
}

struct open_order *account_find_either(const struct account *account, uint64_t id)
{
    struct open_order *order = account_find(account, id);
    return order ? order : find_replaced(account, id);
}

static enum booking book_foreign(struct account *account, const struct reply *reply)
{
    if (!reply->shares)
        return BOOKED_NOTHING;
    struct holding *holding = account_find_or_add(account, reply->symbol, NULL);
    if (!holding || account->open_count == MAX_OPEN_ORDERS)
        return NOT_BOOKED;
    const struct order order = {.id = reply->id,
                                .shares = reply->shares,
                                .price = reply->price,
                                .time_in_force_s = SYSTEM_HOURS,
                                .side = reply->side,
                                .is_short = reply->is_short};
    struct open_order *open = account_open(account, holding, NULL, &order);
    account_uncount(account, open);
    open->is_accepted = open->is_unwanted = true;
    open->filled = total_filled(reply);
    account_count(account, open);
    return BOOKED_FOREIGN;
}

static enum booking reject(struct account *account, struct open_order *order, struct fate *fate,
                           enum fate_kind kind)
{
    account_uncount(account, order);
    order->shares = kind == REJECTED ? 0 : order->shares;
    end_replacement(order);
    return tell(account, order, fate, kind);
}

static enum booking as_altered(enum booking booking, bool is_altered)
{
    return !is_altered ? booking : booking == BOOKED ? BOOKED_ALTERED : BOOKED_FOREIGN;
}

/* Somebody else's order took the id first, so the venue has ignored ours. */
static enum booking book_usurper(struct account *account, struct open_order *ours,
                                 const struct reply *reply, struct fate *fate)
{
    enum booking booking = reject(account, ours, fate, REJECTED);
    return book_foreign(account, reply) == NOT_BOOKED ? NOT_BOOKED : as_altered(booking, true);
}

/* The venue can accept a better price or fewer shares than were asked, or none. */
static enum booking book_acceptance(struct account *account, const struct reply *reply,
                                    struct fate *fate)
{
    bool replaces = reply->kind == REPLY_REPLACED;
    struct open_order *order = account_find(account, replaces ? reply->old_id : reply->id);
    if (replaces ? !order && account_find(account, reply->id) : order && order->is_accepted)
        return BOOKED_NOTHING;
    ++*(replaces ? &account->replaces : &account->accepts);
    if (!order)
        return book_foreign(account, reply);

    if (!replaces && reply->symbol[0] &&
        (reply->side != order->side ||
         memcmp(reply->symbol, order->holding->symbol, SYMBOL_BYTES) != 0))
        return book_usurper(account, order, reply, fate);

    account_uncount(account, order);
    uint32_t most_shares = order->shares + order->extra_shares;
    bool is_altered = order->book && (replaces ? order->next_id != reply->id
                                               : reply->shares > order->shares + order->filled);
    order->is_unwanted |= is_altered;
    uint32_t asked_price = replaces && order->next_id ? order->next_price : order->price;
    if (replaces) {
        /* A cancel that named only the old id has missed. */
        order->cancel_is_sent &= order->next_id == reply->id;
        order->worth = order->next_worth;
        account_rename(account, order, reply->id);
        end_replacement(order);
    }
    note_total(account, order, reply);
    order->is_accepted = true;
    order->shares = reply->shares;
    order->extra_shares =
        order->next_id && most_shares > reply->shares ? most_shares - reply->shares : 0;
    move_to(order, reply->price ? reply->price : asked_price);
    return as_altered(tell(account, order, fate, replaces ? REPLACED : ACCEPTED), is_altered);
}

/* A broker may accept an order, and its venue then reject it. */
static enum booking book_rejection(struct account *account, const struct reply *reply,
                                   struct fate *fate)
{
    struct open_order *order = account_find_either(account, reply->id);
    account->rejects++;
    if (!order)
        return BOOKED_NOTHING;
    bool is_gone = order->id == reply->id || (order->id == reply->old_id && order->is_accepted);
    return reject(account, order, fate, is_gone ? REJECTED : REPLACE_REJECTED);
}

static enum booking book_refused_cancel(struct account *account, uint64_t id)
{
    struct open_order *order = account_find_either(account, id);
    if (order)
        account_note_cancel(account, order, false);
    return BOOKED_NOTHING;
}

bool account_give_up(struct account *account, struct open_order *order, struct fate *fate)
{
    *fate = (struct fate){0};
    return (!order->is_accepted || order->next_id) &&
           reject(account, order, fate, order->is_accepted ? REPLACE_REJECTED : REJECTED) == BOOKED;
}

/* A replacement that is on its way can bring back what was cancelled. */
static enum booking book_cancel(struct account *account, const struct reply *reply,
                                struct fate *fate)
{
    struct open_order *order = account_find(account, reply->id);
    account->cancels += reply->kind != REPLY_RESIZED;
    if (!order)
        return BOOKED_NOTHING;
    note_total(account, order, reply);
    uint32_t capped = reply->kind == REPLY_UNKNOWN_ORDER
                          ? order->shares
                          : (uint32_t)least(reply->shares, order->shares);
    uint32_t left = reply->kind == REPLY_RESIZED ? reply->shares : order->shares - capped;
    if (left == order->shares)
        return BOOKED_NOTHING;
    account_uncount(account, order);
    fate->shares = left < order->shares ? order->shares - left : 0;
    order->prevented += reply->kind == REPLY_PREVENTED ? fate->shares : 0;
    order->extra_shares += order->next_id ? fate->shares : 0;
    bool is_altered = order->book && left > order->shares;
    order->is_unwanted |= is_altered;
    order->shares = left;
    return as_altered(tell(account, order, fate, fate->shares ? CANCELED : REPLACED), is_altered);
}

/* A cancel can overtake the request that gives the order that id. */
static enum booking book_unknown_order(struct account *account, const struct reply *reply,
                                       struct fate *fate)
{
    const struct open_order *order = account_find_either(account, reply->id);
    if (!order || !order->is_accepted || order->next_id)
        return book_refused_cancel(account, reply->id);
    account->unheard_shares += reply->follows_gap ? order->shares : 0;
    return book_cancel(account, reply, fate);
}

static int64_t signed_shares(const struct fill *fill)
{
    return fill->side == BID ? fill->shares : -(int64_t)fill->shares;
}

static uint64_t *volume_of(struct account *account, const struct fill *fill)
{
    return fill->side == BID ? &account->shares_bought : &account->shares_sold;
}

static void trade(struct account *account, struct fill *fill)
{
    *volume_of(account, fill) += fill->shares;
    fill->cost_change = ledger_trade(&account->ledger, &account->holdings[fill->holding],
                                     signed_shares(fill), fill->price);
    if (fill->book)
        account_mark(account, fill->book, 0);
}

static bool is_for_symbol(const struct account *account, const struct fill *fill,
                          const char *symbol)
{
    return !memcmp(account->holdings[fill->holding].symbol, symbol, SYMBOL_BYTES);
}

static bool has_come_before(const struct account *account, const struct reply *reply)
{
    if (fills_find(&account->fills, reply->id, reply->match))
        return true;
    const struct fill *fill =
        reply->may_repeat ? fills_find(&account->fills, ANY_ID, reply->match) : NULL;
    return fill && fill->side == reply->side && is_for_symbol(account, fill, reply->symbol);
}

/* For an order that is not open here, though a reply about its fill leaves shares of it open. */
static enum booking book_rest(struct account *account, const struct reply *reply,
                              const struct fill *fill)
{
    struct reply rest = {.side = (uint8_t)fill->side,
                         .has_totals = true,
                         .shares = reply->has_totals ? reply->left_open : 0,
                         .price = fill->price,
                         .id = reply->id,
                         .total_filled = reply->total_filled};
    memcpy(rest.symbol, account->holdings[fill->holding].symbol, SYMBOL_BYTES);
    return book_foreign(account, &rest);
}

static enum booking book_fill(struct account *account, const struct reply *reply, struct fate *fate)
{
    if (has_come_before(account, reply)) {
        account->repeated_fills++;
        return BOOKED_NOTHING;
    }
    struct open_order *order = account_find_either(account, reply->id);

    /* Some venues accept nothing that fills at once, so a fill may be all that is known of an
     * order.
     */
    struct holding *holding =
        order ? order->holding : account_find_or_add(account, reply->symbol, NULL);
    if (!holding)
        return NOT_BOOKED;
    struct fill fill = {.id = reply->id,
                        .match = reply->match,
                        .book = order ? order->book : NULL,
                        .holding = (uint32_t)(holding - account->holdings),
                        .shares = reply->shares,
                        .price = reply->price,
                        .side = order ? order->side : reply->side};
    trade(account, &fill);
    fills_add(&account->fills, fill);
    if (!fill.book)
        ledger_mark(&account->ledger, holding, NULL, fill.price);
    if (!order)
        return book_rest(account, reply, &fill) == NOT_BOOKED ? NOT_BOOKED : BOOKED_FOREIGN;
    account_uncount(account, order);
    bool overfills = reply->shares > order->shares;
    order->filled += reply->shares;
    order->is_accepted = true;
    order->shares -= (uint32_t)least(order->shares, reply->shares);
    order->shares -= (uint32_t)least(order->shares, note_total(account, order, reply));
    enum booking booking = tell(account, order, fate, FILLED);
    return overfills ? BOOKED_OVERFILL : booking;
}

/* Some venues give a broken fill's shares back to its order. No risk check has seen those, so the
 * order is cancelled.
 */
static bool adjust_order(struct account *account, const struct reply *reply,
                         const struct fill *fill, uint32_t added_shares)
{
    struct open_order *order = account_find(account, reply->id);
    if (!order)
        return book_rest(account, reply, fill) != NOT_BOOKED;
    bool has_grown = reply->left_open > order->shares;
    account_uncount(account, order);
    order->is_unwanted |= has_grown;
    order->filled = has_grown ? reply->total_filled : order->filled + added_shares;
    if (has_grown || (added_shares && reply->left_open))
        order->shares = reply->left_open;
    account_count(account, order);
    return true;
}

/* A break is a correction to no shares. */
static enum booking book_correction(struct account *account, const struct reply *reply,
                                    struct fate *fate)
{
    struct fill *fill = fills_find(&account->fills, reply->id, reply->match);

    /* A reply that names its symbol may name the order by a later id than the fill did. */
    if (!fill && reply->symbol[0])
        fill = fills_find(&account->fills, ANY_ID, reply->match);
    if (!fill || (reply->symbol[0] && !is_for_symbol(account, fill, reply->symbol)))
        return NOT_BOOKED;
    bool breaks = reply->kind == REPLY_BROKEN;
    uint32_t added_shares =
        breaks ? 0 : reply->shares - (uint32_t)least(reply->shares, fill->shares);
    if (!fill->shares || (!breaks && fill->shares == reply->shares && fill->price == reply->price))
        return BOOKED_NOTHING;
    *volume_of(account, fill) -= fill->shares;
    ledger_undo(&account->ledger, &account->holdings[fill->holding], signed_shares(fill),
                fill->price, fill->cost_change);
    fill->shares = breaks ? 0 : reply->shares;
    fill->price = breaks ? fill->price : reply->price;
    trade(account, fill);
    account->changed_fills++;
    *fate = (struct fate){FILL_CHANGED, .book = fill->book, .side = fill->side,
                          .shares = fill->shares, .price = fill->price};
    if (reply->has_totals && !adjust_order(account, reply, fill, added_shares))
        return NOT_BOOKED;
    return fill->book ? BOOKED : BOOKED_NOTHING;
}

/* A notice can say that the venue has moved an order. */
static void book_notice(struct account *account, const struct reply *reply)
{
    struct open_order *order = reply->price ? account_find(account, reply->id) : NULL;
    if (!order)
        return;
    account_uncount(account, order);
    move_to(order, reply->price);
    account_count(account, order);
}

void account_describe(const struct account *account, struct reply *reply)
{
    const struct open_order *order = account_find(account, reply->id);
    const struct fill *fill = order ? NULL : fills_find(&account->fills, reply->id, reply->match);
    const struct open_order *replaced = reply->kind == REPLY_REPLACED && reply->old_id == reply->id
                                            ? find_replaced(account, reply->id)
                                            : NULL;
    if (replaced)
        reply->old_id = replaced->id;
    if (order && reply->kind == REPLY_CANCELED && reply->shares == ALL_SHARES)
        reply->shares = order->shares;
    if (reply->symbol[0] || reply->kind == REPLY_NEXT_ID || (!order && !fill))
        return;
    memcpy(reply->symbol, order ? order->holding->symbol : account->holdings[fill->holding].symbol,
           SYMBOL_BYTES);
    reply->side = order ? order->side : (uint8_t)fill->side;
}

enum booking account_book(struct account *account, const struct reply *reply, struct fate *fate)
{
    *fate = (struct fate){.shares = reply->shares, .price = reply->price};
    switch (reply->kind) {
    case REPLY_ACCEPTED:
    case REPLY_REPLACED:
        return book_acceptance(account, reply, fate);
    case REPLY_REJECTED:
        return book_rejection(account, reply, fate);
    case REPLY_FILLED:
        return book_fill(account, reply, fate);
    case REPLY_CANCELED:
    case REPLY_PREVENTED:
    case REPLY_RESIZED:
        return book_cancel(account, reply, fate);
    case REPLY_BROKEN:
    case REPLY_CORRECTED:
        return book_correction(account, reply, fate);
    case REPLY_CANCEL_REFUSED:
        return book_refused_cancel(account, reply->id);
    case REPLY_UNKNOWN_ORDER:
        return book_unknown_order(account, reply, fate);
    case REPLY_NOTICE:
        book_notice(account, reply);
        return BOOKED_NOTHING;
    default:
        return BOOKED_NOTHING;
    }
}
