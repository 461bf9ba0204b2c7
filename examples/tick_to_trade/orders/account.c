#include "orders/account.h"

#include <errno.h>

#define BUCKETS (2 * MAX_OPEN_ORDERS)

static size_t power_of_two_from(size_t count)
{
    size_t power = 16;
    while (power < count)
        power *= 2;
    return power;
}

size_t account_footprint(size_t symbols, size_t kept_fills)
{
    return 2 * symbols * sizeof(struct holding) +
           power_of_two_from(3 * symbols) * sizeof(uint32_t) +
           MAX_OPEN_ORDERS * sizeof(struct open_order) + BUCKETS * sizeof(uint16_t) +
           fills_footprint(power_of_two_from(kept_fills));
}

int account_init(struct account *account, struct hp_arena *arena, size_t symbols, size_t kept_fills,
                 struct hp_error *err)
{
    size_t size_bytes = account_footprint(symbols, kept_fills) - HP_CACHE_LINE_BYTES;
    void *memory = hp_arena_alloc(arena, size_bytes, HP_CACHE_LINE_BYTES);
    if (!memory)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL, "no room for the account");
    *account = (struct account){.holdings = memset(memory, 0, size_bytes),
                                .symbols = (uint32_t)symbols,
                                .symbol_mask = (uint32_t)power_of_two_from(3 * symbols) - 1,
                                .first_free = 1};
    account->by_symbol = (uint32_t *)(account->holdings + 2 * symbols);
    account->orders = (struct open_order *)(account->by_symbol + account->symbol_mask + 1);
    account->buckets = (uint16_t *)(account->orders + MAX_OPEN_ORDERS);
    account->fills = fills_make(account->buckets + BUCKETS, power_of_two_from(kept_fills));
    for (uint16_t i = 0; i < MAX_OPEN_ORDERS - 1; i++)
        account->orders[i].next = (uint16_t)(i + 2);
    return 0;
}

struct holding *account_find_or_add(struct account *account, const char *symbol,
                                    const struct book *book)
{
    uint64_t key;
    memcpy(&key, symbol, sizeof key);
    size_t at = ((key ^ key >> 29) * UINT64_C(0x9E3779B97F4A7C15) >> 40) & account->symbol_mask;
    for (; account->by_symbol[at]; at = (at + 1) & account->symbol_mask)
        if (!memcmp(account->holdings[account->by_symbol[at] - 1].symbol, symbol, SYMBOL_BYTES))
            return &account->holdings[account->by_symbol[at] - 1];

    bool has_place = book && !account->holdings[book->index].symbol[0];
    if (!symbol[0] || (!has_place && account->early_count == account->symbols))
        return NULL;
    uint32_t index = has_place ? book->index : account->symbols + account->early_count++;
    account->by_symbol[at] = index + 1;
    memcpy(account->holdings[index].symbol, symbol, SYMBOL_BYTES);
    return &account->holdings[index];
}

/* The link that leads to the order with this id, or the empty one at the end of its bucket. */
static uint16_t *link_to(const struct account *account, uint64_t id)
{
    uint16_t *link = &account->buckets[id % BUCKETS];
    while (*link && account->orders[*link - 1].id != id)
        link = &account->orders[*link - 1].next;
    return link;
}

struct open_order *account_find(const struct account *account, uint64_t id)
{
    uint16_t link = *link_to(account, id);
    return link ? &account->orders[link - 1] : NULL;
}

static void file_under(struct account *account, struct open_order *order, uint64_t id)
{
    order->id = id;
    order->next = account->buckets[id % BUCKETS];
    account->buckets[id % BUCKETS] = (uint16_t)(order - account->orders + 1);
}

static void resize(struct open_order *order, uint32_t shares, uint32_t extra_shares)
{
    order->holding->open[order->side] +=
        shares + extra_shares - order->shares - order->extra_shares;
    order->shares = shares;
    order->extra_shares = extra_shares;
}

struct open_order *account_open(struct account *account, struct holding *holding,
                                const struct book *book, const struct order *order)
{
    order_handle handle = account_next_handle(account);
    struct open_order *open = &account->orders[handle % MAX_OPEN_ORDERS];
    account->handles++;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table is never NULL */
    account->first_free = open->next;
    if (++account->open_count > account->peak_open_count)
        account->peak_open_count = account->open_count;
    *open = (struct open_order){.handle = handle,
                                .book = book,
                                .holding = holding,
                                .price = order->price,
                                .time_in_force_s = order->time_in_force_s,
                                .side = order->side,
                                .is_short = order->is_short};
    file_under(account, open, order->id);
    resize(open, order->shares, 0);
    return open;
}

/* A replacement of a dead order is ignored, so one that is on its way ends here too. */
static void close_order(struct account *account, struct open_order *order)
{
    resize(order, 0, 0);
    *link_to(account, order->id) = order->next;
    order->handle = 0;
    order->next = account->first_free;
    account->first_free = (uint16_t)(order - account->orders + 1);
    account->open_count--;
}

void account_note_replace(struct open_order *open, const struct order *replacement)
{
    open->next_id = replacement->id;
    resize(open, open->shares,
           replacement->shares > open->shares ? replacement->shares - open->shares : 0);
}

static enum booking tell(struct account *account, struct open_order *order, struct fate *fate,
                         enum fate_kind kind)
{
    fate->kind = kind;
    fate->handle = order->handle;
    fate->book = order->book;
    fate->side = order->side;
    fate->price = kind == FILLED ? fate->price : order->price;
    fate->open_shares = order->shares;
    if (!order->shares)
        close_order(account, order);
    return fate->book ? BOOKED : BOOKED_NOTHING;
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
                                .side = reply->side};
    struct open_order *open = account_open(account, holding, NULL, &order);
    open->is_accepted = open->is_unwanted = true;
    return BOOKED_FOREIGN;
}

/* The venue can accept a better price or fewer shares than were asked, or none. */
static enum booking book_acceptance(struct account *account, const struct reply *reply,
                                    struct fate *fate)
{
    bool replaces = reply->kind == REPLY_REPLACED;
    struct open_order *order = account_find(account, replaces ? reply->old_id : reply->id);
    if (order && order->is_accepted && !replaces)
        return BOOKED_NOTHING;
    ++*(replaces ? &account->replaces : &account->accepts);
    if (!order)
        return book_foreign(account, reply);

    uint32_t extra_shares =
        order->next_id && !replaces && order->shares + order->extra_shares > reply->shares
            ? order->shares + order->extra_shares - reply->shares
            : 0;
    if (replaces) {
        *link_to(account, order->id) = order->next;
        file_under(account, order, reply->id);
        order->next_id = 0;
    }
    order->is_accepted = true;
    order->price = reply->price;
    resize(order, reply->shares, extra_shares);
    return tell(account, order, fate, replaces ? REPLACED : ACCEPTED);
}

static enum booking book_rejection(struct account *account, uint64_t id, struct fate *fate)
{
    struct open_order *order = account_find(account, id);
    account->rejects++;
    if (order && !order->is_accepted) {
        resize(order, 0, 0);
        return tell(account, order, fate, REJECTED);
    }
    for (order = account->orders; account->handles && order < account->orders + MAX_OPEN_ORDERS;
         order++) {
        if (order->handle && order->next_id && order->next_id == id) {
            order->next_id = 0;
            resize(order, order->shares, 0);
            return tell(account, order, fate, REPLACE_REJECTED);
        }
    }
    return BOOKED_NOTHING;
}

/* A replacement that is on its way can bring back what was cancelled. */
static enum booking book_cancel(struct account *account, const struct reply *reply,
                                struct fate *fate)
{
    struct open_order *order = account_find(account, reply->id);
    account->cancels += reply->kind != REPLY_RESIZED;
    if (!order)
        return BOOKED_NOTHING;
    uint32_t capped = reply->shares < order->shares ? reply->shares : order->shares;
    uint32_t left = reply->kind == REPLY_RESIZED ? reply->shares : order->shares - capped;
    if (left == order->shares)
        return BOOKED_NOTHING;
    fate->shares = left < order->shares ? order->shares - left : 0;
    order->prevented += reply->kind == REPLY_PREVENTED ? fate->shares : 0;
    resize(order, left, order->next_id ? order->extra_shares + fate->shares : 0);
    return tell(account, order, fate, fate->shares ? CANCELED : REPLACED);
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

static enum booking book_fill(struct account *account, const struct reply *reply, struct fate *fate)
{
    if (fills_find(&account->fills, reply->id, reply->match)) {
        account->repeated_fills++;
        return BOOKED_NOTHING;
    }
    struct open_order *order = account_find(account, reply->id);
    if (!order)
        return NOT_BOOKED;
    struct fill fill = {.id = reply->id,
                        .match = reply->match,
                        .book = order->book,
                        .holding = (uint32_t)(order->holding - account->holdings),
                        .shares = reply->shares,
                        .price = reply->price,
                        .side = order->side};
    trade(account, &fill);
    fills_add(&account->fills, fill);
    bool overfills = reply->shares > order->shares;
    order->filled += reply->shares;
    order->is_accepted = true;
    resize(order, overfills ? 0 : order->shares - reply->shares, order->extra_shares);
    enum booking booking = tell(account, order, fate, FILLED);
    return overfills ? BOOKED_OVERFILL : booking;
}

/* A break is a correction to no shares. Neither reopens the order. */
static enum booking book_correction(struct account *account, const struct reply *reply,
                                    struct fate *fate)
{
    struct fill *fill = fills_find(&account->fills, reply->id, reply->match);
    if (!fill)
        return NOT_BOOKED;
    bool breaks = reply->kind == REPLY_BROKEN;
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
    return fill->book ? BOOKED : BOOKED_NOTHING;
}

/* A notice can say that the venue has moved an order. */
static void note_price(struct open_order *order, uint32_t price)
{
    if (order && price)
        order->price = price;
}

void account_describe(const struct account *account, struct reply *reply)
{
    const struct open_order *order = account_find(account, reply->id);
    const struct fill *fill = order ? NULL : fills_find(&account->fills, reply->id, reply->match);
    if (reply->symbol[0] || reply->kind == REPLY_NEXT_ID || (!order && !fill))
        return;
    memcpy(reply->symbol, order ? order->holding->symbol : account->holdings[fill->holding].symbol,
           SYMBOL_BYTES);
    reply->side = order ? order->side : (uint8_t)fill->side;
}

enum booking account_book(struct account *account, const struct reply *reply, struct fate *fate)
{
    *fate = (struct fate){.shares = reply->shares, .price = reply->price};
    if (reply->kind != REPLY_NEXT_ID && reply->id > account->highest_id)
        account->highest_id = reply->id;
    switch (reply->kind) {
    case REPLY_ACCEPTED:
    case REPLY_REPLACED:
        return book_acceptance(account, reply, fate);
    case REPLY_REJECTED:
        return book_rejection(account, reply->id, fate);
    case REPLY_FILLED:
        return book_fill(account, reply, fate);
    case REPLY_CANCELED:
    case REPLY_PREVENTED:
    case REPLY_RESIZED:
        return book_cancel(account, reply, fate);
    case REPLY_BROKEN:
    case REPLY_CORRECTED:
        return book_correction(account, reply, fate);
    case REPLY_NOTICE:
        note_price(account_find(account, reply->id), reply->price);
        return BOOKED_NOTHING;
    default:
        return BOOKED_NOTHING;
    }
}

void account_forget_unanswered(struct account *account)
{
    for (struct open_order *order = account->orders; order < account->orders + MAX_OPEN_ORDERS;
         order++) {
        if (order->handle && !order->is_accepted) {
            close_order(account, order);
        } else if (order->handle) {
            order->next_id = 0;
            order->cancel_is_sent = false;
            resize(order, order->shares, 0);
        }
    }
}
