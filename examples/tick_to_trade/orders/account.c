#include "orders/account.h"

#include <errno.h>
#include <stdlib.h>

#define BUCKETS (2 * MAX_OPEN_ORDERS)

static size_t power_of_two_from(size_t count)
{
    size_t power = 16;
    while (power < count)
        power *= 2;
    return power;
}

/* There may be positions in symbols that the feed lacks. */
static size_t holding_count(size_t symbols)
{
    return symbols + symbols / 8 + 16;
}

size_t account_footprint(size_t symbols, size_t kept_fills)
{
    return holding_count(symbols) * sizeof(struct holding) +
           power_of_two_from(3 * holding_count(symbols) / 2) * sizeof(uint32_t) +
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
    uint32_t count = (uint32_t)holding_count(symbols);
    *account =
        (struct account){.holdings = memset(memory, 0, size_bytes),
                         .holding_count = count,
                         .first_full = count,
                         .symbol_mask = (uint32_t)power_of_two_from(3 * (size_t)count / 2) - 1,
                         .first_free = 1};
    account->by_symbol = (uint32_t *)(account->holdings + count);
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
    while (!has_place && account->first_full &&
           account->holdings[account->first_full - 1].symbol[0])
        account->first_full--;
    if (!symbol[0] || (!has_place && !account->first_full))
        return NULL;
    uint32_t index = has_place ? book->index : account->first_full - 1;
    account->by_symbol[at] = index + 1;
    if (has_place && index >= account->first_unused)
        account->first_unused = index + 1;
    memcpy(account->holdings[index].symbol, symbol, SYMBOL_BYTES);
    return &account->holdings[index];
}

void account_set_limits(struct account *account, const struct limits *limits,
                        struct sections sections)
{
    account->limits = limits;
    account->sections = sections;
    account->sections_version++;
}

static int compare_symbols(const void *a, const void *b)
{
    return memcmp(a, b, SYMBOL_BYTES);
}

void account_find_section(const struct account *account, struct holding *holding)
{
    const struct sections *all = &account->sections;
    const struct symbol_section *found =
        bsearch(holding->symbol, all->items, all->count, sizeof *found, compare_symbols);
    holding->section = found ? (uint32_t)(found - all->items + 1) : 0;
    holding->sections_version = account->sections_version;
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
    return account_order_at(account, *link_to(account, id));
}

static uint16_t link_of(const struct account *account, const struct open_order *order)
{
    return (uint16_t)(order - account->orders + 1);
}

static void file_under(struct account *account, struct open_order *order, uint64_t id)
{
    order->id = id;
    order->next = account->buckets[id % BUCKETS];
    account->buckets[id % BUCKETS] = link_of(account, order);
}

void account_rename(struct account *account, struct open_order *order, uint64_t id)
{
    *link_to(account, order->id) = order->next;
    file_under(account, order, id);
}

/* With a sign of -1 the unsigned sums wrap round, which takes the order out of them. */
static inline void add_to_sums(struct account *account, const struct open_order *order, int sign)
{
    struct holding *holding = order->holding;
    uint32_t is_replaced = order->next_id != 0;
    holding->open[order->side] += (uint32_t)sign * (order->shares + order->extra_shares);
    holding->open_value[order->side] += (uint64_t)sign * open_order_value(order);
    account->unanswered += (uint32_t)sign * (!order->is_accepted + is_replaced);
    if (order->time_in_force_s != IMMEDIATE_OR_CANCEL && !order->cancel_is_sent)
        account->cancels_owed += (uint32_t)sign * (1 + is_replaced);
    ledger_update_gross(&account->ledger, holding);
}

void account_uncount(struct account *account, const struct open_order *order)
{
    add_to_sums(account, order, -1);
}

void account_count(struct account *account, const struct open_order *order)
{
    add_to_sums(account, order, 1);
}

static void join_resting(struct account *account, struct open_order *order)
{
    uint16_t *oldest = &order->holding->resting[order->side];
    uint16_t own = link_of(account, order);
    order->older = *oldest ? account->orders[*oldest - 1].older : own;
    order->younger = *oldest = *oldest ? *oldest : own;
    account->orders[order->older - 1].younger = account->orders[*oldest - 1].older = own;
}

static void leave_resting(struct account *account, const struct open_order *order)
{
    uint16_t *oldest = &order->holding->resting[order->side];
    uint16_t own = link_of(account, order);
    if (*oldest == own)
        *oldest = order->younger == own ? 0 : order->younger;
    account->orders[order->older - 1].younger = order->younger;
    account->orders[order->younger - 1].older = order->older;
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
                                .shares = order->shares,
                                .price = order->price,
                                .worth = order_worth(book, order->side, order->price),
                                .time_in_force_s = order->time_in_force_s,
                                .side = order->side,
                                .is_short = order->is_short};
    file_under(account, open, order->id);
    if (open->time_in_force_s != IMMEDIATE_OR_CANCEL)
        join_resting(account, open);
    account_count(account, open);
    return open;
}

void account_close(struct account *account, struct open_order *order)
{
    if (order->time_in_force_s != IMMEDIATE_OR_CANCEL)
        leave_resting(account, order);
    *link_to(account, order->id) = order->next;
    order->handle = 0;
    order->next = account->first_free;
    account->first_free = link_of(account, order);
    account->open_count--;
}

void account_note_replace(struct account *account, struct open_order *open,
                          const struct order *replacement)
{
    account_uncount(account, open);
    open->next_id = replacement->id;
    open->next_price = replacement->price;
    open->next_worth = order_worth(open->book, open->side, replacement->price);
    open->extra_shares =
        replacement->shares > open->shares ? replacement->shares - open->shares : 0;
    account_count(account, open);
}

void account_note_cancel(struct account *account, struct open_order *open, bool is_sent)
{
    account_uncount(account, open);
    open->cancel_is_sent = is_sent;
    account_count(account, open);
}
