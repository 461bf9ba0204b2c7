#include "book/market.h"

#include <errno.h>
#include <inttypes.h>

#define LOCATES 65536
#define PREFETCHED 16
#define NOT_TRADING 1 /* by an H message; the next bits are the operational halts of h messages */

static const struct hp_pool_opts on_cache_lines = {.align_bytes = HP_CACHE_LINE_BYTES};

size_t market_footprint(const struct capacities *capacities)
{
    return LOCATES * sizeof(uint32_t) + HP_CACHE_LINE_BYTES +
           resting_footprint(capacities->orders) +
           hp_pool_footprint(sizeof(struct page), capacities->pages + LADDER_SPARE_PAGES,
                             &on_cache_lines) +
           hp_pool_footprint(sizeof(struct book), capacities->symbols, &on_cache_lines);
}

int market_init(struct market *market, struct hp_arena *arena, const struct capacities *capacities,
                struct hp_error *err)
{
    *market = (struct market){.capacities = *capacities};
    market->book_by_locate = hp_arena_alloc(arena, LOCATES * sizeof(uint32_t), HP_CACHE_LINE_BYTES);
    if (!market->book_by_locate)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "no room for the table of books");
    memset(market->book_by_locate, 0, LOCATES * sizeof(uint32_t));

    int rc = resting_init(&market->resting, arena, capacities->orders, err);
    if (!rc)
        rc = hp_pool_init(&market->pages, arena, sizeof(struct page),
                          capacities->pages + LADDER_SPARE_PAGES, &on_cache_lines, err);
    if (!rc)
        rc = hp_pool_init(&market->books, arena, sizeof(struct book), capacities->symbols,
                          &on_cache_lines, err);
    return rc;
}

static struct book *book_of(struct market *market, const unsigned char *message)
{
    uint32_t *entry = &market->book_by_locate[get16(message + ITCH_LOCATE)];
    if (HP_LIKELY(*entry))
        return hp_pool_at(&market->books, *entry - 1);
    struct book *book = hp_pool_get(&market->books);
    if (!book) {
        market->exhausted = "--max-symbols";
        return NULL;
    }
    *book = (struct book){.halts = NOT_TRADING, .index = hp_pool_index(&market->books, book)};
    memset(book->symbol, ' ', SYMBOL_BYTES);
    *entry = book->index + 1;
    return book;
}

static void name(struct book *book, const unsigned char *symbol)
{
    if (HP_LIKELY(book->named))
        return;
    memcpy(book->symbol, symbol, SYMBOL_BYTES);
    book->named = memcmp(symbol, "        ", SYMBOL_BYTES) != 0;
}

/* Asked before anything changes, so that a message is applied whole or not at all. */
static bool has_room(struct market *market, size_t new_orders)
{
    if (HP_UNLIKELY(hp_pool_in_use(&market->resting.pool) + new_orders > market->capacities.orders))
        market->exhausted = "--max-orders";
    else if (HP_UNLIKELY(hp_pool_in_use(&market->pages) >= market->capacities.pages))
        market->exhausted = "--max-pages";
    return !market->exhausted;
}

/* Each of these two returns whether the top of the book changed. */

static bool rest(struct market *market, struct book *book, struct resting_slot *slot,
                 struct resting order)
{
    struct book_side *side = &book->sides[order.side];
    uint64_t shares = ladder_add(&side->root, &market->pages, order.key, order.shares);
    resting_insert(&market->resting, slot, order);
    book->orders++;
    if (order.key < side->best_key)
        return false;
    side->best_key = order.key;
    side->best_shares = shares;
    return true;
}

static bool reduce(struct market *market, struct book *book, struct resting_slot *slot,
                   uint32_t shares)
{
    struct resting *order = resting_at(&market->resting, slot);
    struct book_side *side = &book->sides[order->side];
    struct level best = {.key = order->key};
    shares = shares < order->shares ? shares : order->shares;
    best.shares = ladder_subtract(&side->root, &market->pages, order->key, shares);
    if (!(order->shares -= shares)) {
        resting_remove(&market->resting, slot);
        book->orders--;
    }
    if (best.key != side->best_key)
        return false;
    if (!best.shares && !ladder_read(side->root, &best, 1))
        best.key = 0;
    side->best_key = best.key;
    side->best_shares = best.shares;
    return shares;
}

static void add(struct market *market, struct book *book, const unsigned char *message)
{
    unsigned char side_code = message[ITCH_ADD_SIDE];
    struct resting order = {.reference = get64(message + ITCH_REFERENCE),
                            .shares = get32(message + ITCH_ADD_SHARES),
                            .book = book->index,
                            .side = side_code == 'S' ? ASK : BID};
    order.key = side_flip(order.side, get32(message + ITCH_ADD_PRICE));
    struct resting_slot *slot = resting_find(&market->resting, order.reference);
    if (HP_UNLIKELY(slot->order || !order.shares || (side_code != 'B' && side_code != 'S')))
        market->ignored_adds++;
    else if (has_room(market, 1))
        book->top_changes += rest(market, book, slot, order);
    else
        return;
    book->listed = true;
    name(book, message + ITCH_ADD_SYMBOL);
}

static void replace(struct market *market, struct book *book, struct resting_slot *slot,
                    const unsigned char *message)
{
    struct resting order = *resting_at(&market->resting, slot);
    const struct book_side *side = &book->sides[order.side];
    const struct book_side before = *side;
    if (!has_room(market, 0))
        return;
    reduce(market, book, slot, order.shares);
    order.reference = get64(message + ITCH_REPLACE_REFERENCE);
    order.shares = get32(message + ITCH_REPLACE_SHARES);
    order.key = side_flip(order.side, get32(message + ITCH_REPLACE_PRICE));
    slot = resting_find(&market->resting, order.reference);
    if (HP_UNLIKELY(slot->order || !order.shares))
        market->ignored_adds++;
    else
        rest(market, book, slot, order);
    book->top_changes +=
        side->best_key != before.best_key || side->best_shares != before.best_shares;
}

static void print(struct book *book, uint32_t price, uint32_t shares, struct market_event *event)
{
    *event = (struct market_event){book, price, shares};
    book->prior_price = book->last_price;
    book->last_price = price;
}

/* E, C, X, D and U act on the stored order, whichever locate they name; volume goes by the locate.
 */
static void change(struct market *market, struct book *located, const unsigned char *message,
                   struct market_event *event)
{
    unsigned char type = message[0];
    uint32_t shares = type == 'D' ? UINT32_MAX : get32(message + ITCH_REDUCE_SHARES);
    bool prints = type == 'E' || (type == 'C' && message[ITCH_EXECUTED_PRINTABLE] == 'Y');
    struct resting_slot *slot = resting_find(&market->resting, get64(message + ITCH_REFERENCE));
    if (HP_LIKELY(slot->order)) {
        const struct resting *order = resting_at(&market->resting, slot);
        struct book *book = hp_pool_at(&market->books, order->book);
        event->book = book;
        if (prints)
            print(book,
                  type == 'C' ? get32(message + ITCH_EXECUTED_PRICE)
                              : side_flip(order->side, order->key),
                  shares, event);
        if (type == 'U')
            replace(market, book, slot, message);
        else
            book->top_changes += reduce(market, book, slot, shares);
    } else {
        market->unknown_references++;
    }
    if (prints)
        located->volume += shares;
    located->listed |= !market->exhausted;
}

static void trade(struct book *book, const unsigned char *message, struct market_event *event)
{
    book->listed = true;
    if (message[0] == 'P') {
        name(book, message + ITCH_ADD_SYMBOL);
        book->volume += get32(message + ITCH_ADD_SHARES);
        print(book, get32(message + ITCH_ADD_PRICE), get32(message + ITCH_ADD_SHARES), event);
    } else {
        name(book, message + ITCH_CROSS_SYMBOL);
        book->volume += get64(message + ITCH_CROSS_SHARES);
    }
}

static void announce(struct book *book, const unsigned char *message)
{
    if (message[0] == 'R') {
        name(book, message + ITCH_STOCK_SYMBOL);
        return;
    }
    unsigned char market_code = message[ITCH_HALT_MARKET];
    bool operational = message[0] == 'h';
    int bit = !operational ? NOT_TRADING : market_code == 'Q' ? 2 : market_code == 'B' ? 4 : 8;
    bool trading = message[operational ? ITCH_HALT_ACTION : ITCH_TRADING_STATE] == 'T';
    book->halts = (uint8_t)(trading ? book->halts & ~bit : book->halts | bit);
}

bool market_apply(struct market *market, struct span message, struct market_event *event)
{
    enum kind {
        OTHER,
        ADD,
        CHANGE,
        TRADE,
        ANNOUNCE
    };
    static const uint8_t kinds[256] = {
        ['A'] = ADD,    ['F'] = ADD,      ['E'] = CHANGE,   ['C'] = CHANGE,
        ['X'] = CHANGE, ['D'] = CHANGE,   ['U'] = CHANGE,   ['P'] = TRADE,
        ['Q'] = TRADE,  ['R'] = ANNOUNCE, ['H'] = ANNOUNCE, ['h'] = ANNOUNCE,
    };
    *event = (struct market_event){0};
    if (HP_UNLIKELY(market->exhausted))
        return false;
    if (HP_UNLIKELY(!itch_is_readable(message))) {
        market->skipped++;
        return true;
    }

    enum kind kind = kinds[message.data[0]];
    struct book *book = kind == OTHER ? NULL : book_of(market, message.data);
    event->book = book;
    if (book && kind == ADD)
        add(market, book, message.data);
    else if (book && kind == CHANGE)
        change(market, book, message.data, event);
    else if (book && kind == TRADE)
        trade(book, message.data, event);
    else if (book)
        announce(book, message.data);
    market->messages += !market->exhausted;
    return !market->exhausted;
}

static void prefetch_page(const struct page *page)
{
    for (size_t at = 0; at < sizeof *page; at += HP_CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)page + at);
}

struct guess {
    const struct resting_slot *slot;
    const struct book *book;
};

/* Each pass needs what the one before fetched: the index and the book, then the order and the first
 * page of levels. A wrong guess costs only a wasted fetch.
 */
void market_prefetch(const struct market *market, const struct mold *packet)
{
    const struct resting_orders *resting = &market->resting;
    struct guess guesses[PREFETCHED];
    struct guess *end = guesses;
    for (struct mold rest = *packet; rest.count && end < guesses + PREFETCHED;) {
        struct span message = mold_take(&rest);
        uint32_t entry = message.size < ITCH_REFERENCE + 8
                             ? 0
                             : market->book_by_locate[get16(message.data + ITCH_LOCATE)];
        if (!entry)
            continue;
        end->slot =
            &resting->index[resting_hash(get64(message.data + ITCH_REFERENCE)) >> resting->shift];
        end->book = hp_pool_at(&market->books, entry - 1);
        __builtin_prefetch(end->slot);
        __builtin_prefetch(end++->book);
        if (HP_UNLIKELY(message.data[0] == 'U' && message.size >= ITCH_REPLACE_SHARES))
            __builtin_prefetch(
                &resting->index[resting_hash(get64(message.data + ITCH_REPLACE_REFERENCE)) >>
                                resting->shift]);
    }
    for (const struct guess *guess = guesses; guess < end; guess++) {
        __builtin_prefetch(
            hp_pool_at(&resting->pool, guess->slot->order - (guess->slot->order > 0)));
        prefetch_page(guess->book->sides[BID].root);
        prefetch_page(guess->book->sides[ASK].root);
    }
}

int market_explain_stop(const struct market *market, struct hp_error *err)
{
    return hp_error_set(
        err, -ENOSPC, HP_CAUSE_NO_SPACE, "raise it",
        "stopped at %s after %" PRIu64 " messages, with %zu symbols, %zu orders and "
        "%zu pages of levels",
        market->exhausted, market->messages + market->skipped, hp_pool_in_use(&market->books),
        hp_pool_in_use(&market->resting.pool), hp_pool_in_use(&market->pages));
}

void print_symbol(const char symbol[SYMBOL_BYTES], FILE *out)
{
    size_t length = SYMBOL_BYTES;
    while (length && symbol[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++) {
        char c = symbol[i];
        bool plain = (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
        fputc(plain || (i && c >= ' ' && c <= '~' && c != ',' && c != '"') ? c : '?', out);
    }
}

void market_print(const struct market *market, FILE *out)
{
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    fputs("locate,symbol,orders,bid,bid_size,ask,ask_size,volume,top_changes\n", out);
    for (unsigned locate = 0; locate < LOCATES; locate++) {
        uint32_t entry = market->book_by_locate[locate];
        const struct book *book = entry ? hp_pool_at(&market->books, entry - 1) : NULL;
        if (!book || !book->listed)
            continue;
        fprintf(out, "%u,", locate);
        print_symbol(book->symbol, out);
        fprintf(out, ",%u,%u,%" PRIu64 ",%u,%" PRIu64 ",", book->orders, best_price(book, BID),
                book->sides[BID].best_shares, best_price(book, ASK), book->sides[ASK].best_shares);
        uint64_t high = (uint64_t)(book->volume / nineteen_digits);
        fprintf(out, "%.0" PRIu64 "%0*" PRIu64 ",%" PRIu64 "\n", high, high ? 19 : 1,
                (uint64_t)(book->volume % nineteen_digits), book->top_changes);
    }
}
