#include "book/ladder.h"
#include "book/update.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LOCATES 65536
#define BLANK "        "

static const struct hp_pool_opts on_cache_lines = {.align_bytes = HP_CACHE_LINE_BYTES};

/* A book can take two: one for a halt's symbol and one for its own. */
static size_t symbol_slots(const struct capacities *capacities)
{
    return 3 * capacities->symbols;
}

static size_t tables_bytes(const struct capacities *capacities)
{
    return capacities->symbols * sizeof(uint64_t) +
           (LOCATES + symbol_slots(capacities)) * sizeof(uint32_t);
}

size_t market_footprint(const struct capacities *capacities)
{
    return tables_bytes(capacities) + HP_CACHE_LINE_BYTES + resting_footprint(capacities->orders) +
           hp_pool_footprint(sizeof(struct page), capacities->pages + LADDER_SPARE_PAGES,
                             &on_cache_lines) +
           hp_pool_footprint(sizeof(struct book), capacities->symbols, &on_cache_lines);
}

int market_init(struct market *market, struct hp_arena *arena, const struct capacities *capacities,
                struct hp_error *err)
{
    *market = (struct market){.capacities = *capacities};
    market->watched = hp_arena_alloc(arena, tables_bytes(capacities), HP_CACHE_LINE_BYTES);
    if (!market->watched)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "no room for the table of books");
    memset(market->watched, 0, tables_bytes(capacities));
    market->book_by_locate = (uint32_t *)(market->watched + capacities->symbols);
    market->book_by_symbol = market->book_by_locate + LOCATES;

    int rc = resting_init(&market->resting, arena, capacities->orders, err);
    if (!rc)
        rc = hp_pool_init(&market->pages, arena, sizeof(struct page),
                          capacities->pages + LADDER_SPARE_PAGES, &on_cache_lines, err);
    if (!rc)
        rc = hp_pool_init(&market->books, arena, sizeof(struct book), capacities->symbols,
                          &on_cache_lines, err);
    return rc;
}

static uint64_t padded(const char *symbol)
{
    uint64_t word;
    memcpy(memset(&word, ' ', sizeof word), symbol, strnlen(symbol, SYMBOL_BYTES));
    return word;
}

static int compare_symbols(const void *a, const void *b)
{
    return memcmp(a, b, SYMBOL_BYTES);
}

int market_watch(struct market *market, const char *const *symbols, size_t count,
                 struct hp_error *err)
{
    if (count > market->capacities.symbols)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, "raise it",
                            "%zu symbols are more than --max-symbols", count);
    for (size_t i = 0; i < count; i++)
        if (padded(symbols[i]) == padded("") || strlen(symbols[i]) > SYMBOL_BYTES)
            return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                                "the symbol \"%s\" must have 1 to %d characters", symbols[i],
                                SYMBOL_BYTES);
    for (size_t i = 0; i < count; i++)
        market->watched[i] = padded(symbols[i]);
    qsort(market->watched, count, SYMBOL_BYTES, compare_symbols);
    market->watched_count = count;
    return 0;
}

/* A locate is judged by the first symbol that comes with it. Until then it has no orders. */
static bool is_watched(struct market *market, uint16_t locate, const char *symbol)
{
    if (!market->watched_count)
        return true;
    if (market->book_by_locate[locate] || !symbol || !memcmp(symbol, BLANK, SYMBOL_BYTES))
        return false;
    if (bsearch(symbol, market->watched, market->watched_count, SYMBOL_BYTES, compare_symbols))
        return true;
    market->book_by_locate[locate] = UNWATCHED;
    return false;
}

struct book *market_open_book(struct market *market, uint16_t locate, const char *symbol)
{
    if (!is_watched(market, locate, symbol)) {
        market->unwatched++;
        return NULL;
    }
    struct book *book = hp_pool_get(&market->books);
    if (!book) {
        market->exhausted = "--max-symbols";
        return NULL;
    }
    *book = (struct book){
        .halts = NOT_TRADING, .index = hp_pool_index(&market->books, book), .locate = locate};
    memset(book->symbol, ' ', SYMBOL_BYTES);
    market->book_by_locate[locate] = book->index + 1;
    return book;
}

/* The slot of the book with this symbol, or else the free one where it would go. */
static uint32_t *symbol_slot(const struct market *market, const void *symbol)
{
    uint64_t word;
    memcpy(&word, symbol, sizeof word);
    size_t slots = symbol_slots(&market->capacities);
    for (size_t at = resting_hash(word) * slots >> 32;; at = at + 1 < slots ? at + 1 : 0) {
        uint32_t *slot = &market->book_by_symbol[at];
        if (!*slot || !memcmp(market_book_at(market, *slot - 1)->symbol, symbol, SYMBOL_BYTES))
            return slot;
    }
}

const struct book *market_find(const struct market *market, const char *symbol)
{
    uint64_t word = padded(symbol);
    uint32_t entry = *symbol_slot(market, &word);
    return entry ? market_book_at(market, entry - 1) : NULL;
}

static void set_symbol(struct market *market, struct book *book, const char *symbol,
                       struct market_event *event)
{
    if (!memcmp(book->symbol, symbol, SYMBOL_BYTES))
        return;
    uint32_t *slot = symbol_slot(market, symbol);
    *slot = *slot ? *slot : book->index + 1;
    memcpy(book->symbol, symbol, SYMBOL_BYTES);
    event->named = true;
}

void market_name(struct market *market, struct book *book, const char *symbol,
                 struct market_event *event)
{
    if (HP_LIKELY(book->named) || !memcmp(symbol, BLANK, SYMBOL_BYTES))
        return;
    book->named = true;
    set_symbol(market, book, symbol, event);
}

void market_halt(struct market *market, struct book *book, const char *symbol, uint8_t reason,
                 bool halted, struct market_event *event)
{
    if (!memcmp(book->symbol, BLANK, SYMBOL_BYTES))
        set_symbol(market, book, symbol, event);
    book->halts = (uint8_t)(halted ? book->halts | reason : book->halts & ~reason);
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
    struct level best = {.price = order->key};
    shares = shares < order->shares ? shares : order->shares;
    best.shares = ladder_subtract(&side->root, &market->pages, order->key, shares);
    if (!(order->shares -= shares)) {
        resting_remove(&market->resting, slot);
        book->orders--;
    }
    if (best.price != side->best_key)
        return false;
    if (!best.shares && !ladder_read(side->root, &best, 1))
        best.price = 0;
    side->best_key = best.price;
    side->best_shares = best.shares;
    return shares;
}

void market_add(struct market *market, struct book *book, uint64_t reference, enum side side,
                uint32_t price, uint32_t shares, struct market_event *event)
{
    struct resting order = {reference, side_flip(side, price), shares, book->index, side};
    struct resting_slot *slot = resting_find(&market->resting, reference);
    if (HP_UNLIKELY(slot->order || !shares))
        market->ignored_adds++;
    else if (has_room(market, 1))
        book->top_changes += event->top_changed = rest(market, book, slot, order);
}

uint32_t market_reduce(struct market *market, uint64_t reference, uint32_t shares,
                       struct market_event *event)
{
    struct resting_slot *slot = resting_find(&market->resting, reference);
    if (HP_UNLIKELY(!slot->order)) {
        market->unknown_references++;
        return 0;
    }
    const struct resting order = *resting_at(&market->resting, slot);
    struct book *book = hp_pool_at(&market->books, order.book);
    event->book = book;
    book->top_changes += event->top_changed = reduce(market, book, slot, shares);
    return side_flip(order.side, order.key);
}

void market_replace(struct market *market, uint64_t reference, uint64_t new_reference,
                    uint32_t price, uint32_t shares, struct market_event *event)
{
    struct resting_slot *slot = resting_find(&market->resting, reference);
    if (HP_UNLIKELY(!slot->order)) {
        market->unknown_references++;
        return;
    }
    struct resting order = *resting_at(&market->resting, slot);
    struct book *book = hp_pool_at(&market->books, order.book);
    const struct book_side *side = &book->sides[order.side];
    const struct book_side before = *side;
    if (!has_room(market, 0))
        return;
    reduce(market, book, slot, order.shares);
    order.reference = new_reference;
    order.shares = shares;
    order.key = side_flip(order.side, price);
    slot = resting_find(&market->resting, order.reference);
    if (HP_UNLIKELY(slot->order || !order.shares))
        market->ignored_adds++;
    else
        rest(market, book, slot, order);
    event->book = book;
    book->top_changes += event->top_changed =
        side->best_key != before.best_key || side->best_shares != before.best_shares;
}

static bool describe(const struct market *market, const struct resting_slot *slot,
                     struct market_order *order)
{
    if (!slot->order)
        return false;
    const struct resting *found = resting_at(&market->resting, slot);
    *order = (struct market_order){found->reference, market_book_at(market, found->book),
                                   found->side, side_flip(found->side, found->key), found->shares};
    return true;
}

bool market_find_order(const struct market *market, uint64_t reference, struct market_order *order)
{
    return describe(market, resting_find(&market->resting, reference), order);
}

bool market_next_order(const struct market *market, size_t *cursor, struct market_order *order)
{
    while (*cursor <= market->resting.mask)
        if (describe(market, &market->resting.index[(*cursor)++], order))
            return true;
    return false;
}

void market_reset(struct market *market)
{
    for (size_t at = 0; at <= market->resting.mask; at++)
        for (struct resting_slot *slot = &market->resting.index[at]; slot->order;)
            reduce(market, hp_pool_at(&market->books, resting_at(&market->resting, slot)->book),
                   slot, UINT32_MAX);
    for (uint32_t index = 0; index < market_book_count(market); index++) {
        struct book *book = hp_pool_at(&market->books, index);
        struct book empty = {
            .halts = NOT_TRADING, .index = index, .locate = book->locate, .named = book->named};
        memcpy(empty.symbol, book->symbol, SYMBOL_BYTES);
        *book = empty;
    }
    market->closed = false;
}

size_t book_levels(const struct book *book, enum side side, struct level *levels, size_t max_count)
{
    size_t count = ladder_read(book->sides[side].root, levels, max_count);
    for (size_t i = 0; i < count; i++)
        levels[i].price = side_flip(side, levels[i].price);
    if (!count && max_count && best_shares(book, side))
        levels[count++] = (struct level){best_price(book, side), best_shares(book, side)};
    return count;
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
        const struct book *book = market_book_of(market, (uint16_t)locate);
        if (!book || !book->listed)
            continue;
        fprintf(out, "%u,", locate);
        print_symbol(book->named ? book->symbol : BLANK, out);
        fprintf(out, ",%u,%u,%" PRIu64 ",%u,%" PRIu64 ",", book->orders, best_price(book, BID),
                book->sides[BID].best_shares, best_price(book, ASK), book->sides[ASK].best_shares);
        uint64_t high = (uint64_t)(book->volume / nineteen_digits);
        fprintf(out, "%.0" PRIu64 "%0*" PRIu64 ",%" PRIu64 "\n", high, high ? 19 : 1,
                (uint64_t)(book->volume % nineteen_digits), book->top_changes);
    }
}
