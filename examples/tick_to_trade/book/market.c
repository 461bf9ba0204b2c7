#include "book/update.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LOCATES 65536
#define MAX_STAGED ((size_t)65536)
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

static size_t staged_count(const struct capacities *capacities)
{
    return 256 + (capacities->orders < MAX_STAGED * 32 ? capacities->orders / 32 : MAX_STAGED);
}

size_t market_footprint(const struct capacities *capacities)
{
    return tables_bytes(capacities) + HP_CACHE_LINE_BYTES +
           hp_pool_footprint(sizeof(struct staged), staged_count(capacities), NULL) +
           order_index_footprint(capacities->orders) +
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

    int rc = order_index_init(&market->orders, arena, capacities->orders, err);
    if (!rc)
        rc = hp_pool_init(&market->pages, arena, sizeof(struct page),
                          capacities->pages + LADDER_SPARE_PAGES, &on_cache_lines, err);
    if (!rc)
        rc = hp_pool_init(&market->books, arena, sizeof(struct book), capacities->symbols,
                          &on_cache_lines, err);
    if (!rc)
        rc = hp_pool_init(&market->staged, arena, sizeof(struct staged), staged_count(capacities),
                          NULL, err);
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
    if (market_skips(market, locate) || !symbol || !memcmp(symbol, BLANK, SYMBOL_BYTES))
        return false;
    if (bsearch(symbol, market->watched, market->watched_count, SYMBOL_BYTES, compare_symbols))
        return true;
    market->book_by_locate[locate] = UNWATCHED;
    return false;
}

static struct book empty_book(uint32_t index, uint16_t locate)
{
    return (struct book){.index = index,
                         .halts = NOT_TRADING,
                         .locate = locate,
                         .sides = {empty_side(), empty_side()}};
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
    *book = empty_book(hp_pool_index(&market->books, book), locate);
    memset(book->symbol, ' ', SYMBOL_BYTES);
    market->book_by_locate[locate] = book->index + 1;
    return book;
}

/* Until it is listed, it is opened under locate 0, which it gives up at once. */
struct book *market_open_named(struct market *market, const char *symbol)
{
    bool is_blank = !memcmp(symbol, BLANK, SYMBOL_BYTES) || memchr(symbol, 0, SYMBOL_BYTES);
    struct book *book = is_blank ? NULL : market_open_book(market, 0, symbol);
    market->book_by_locate[0] = 0;
    if (book)
        market_give_name(market, book, symbol, &(struct market_event){0});
    return book;
}

/* The slot of the book with this symbol, or else the free one where it would go. */
static uint32_t *symbol_slot(const struct market *market, const void *symbol)
{
    uint64_t word;
    memcpy(&word, symbol, sizeof word);
    size_t slots = symbol_slots(&market->capacities);
    for (size_t at = hash_below(word, market->orders.seed, slots);;
         at = at + 1 < slots ? at + 1 : 0) {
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

void market_give_name(struct market *market, struct book *book, const char *symbol,
                      struct market_event *event)
{
    if (!memcmp(symbol, BLANK, SYMBOL_BYTES))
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

static bool describe(const struct market *market, struct order_place place,
                     struct market_order *order)
{
    const struct order_bucket *bucket = place.bucket;
    if (bucket)
        *order = (struct market_order){
            .reference = bucket->references[place.at],
            .book = market_book_at(market, bucket->books[place.at]),
            .side = side_at(place),
            .price = price_of(side_at(place), bucket->keys[place.at]),
            .shares = bucket->shares[place.at],
            .is_concealed = bucket->sides[place.at] & CONCEALED,
        };
    return bucket;
}

bool market_find_order(const struct market *market, uint64_t reference, struct market_order *order)
{
    return describe(market, order_find(&market->orders, reference), order);
}

bool market_next_order(const struct market *market, size_t *cursor, struct market_order *order)
{
    return describe(market, order_index_next(&market->orders, cursor), order);
}

void market_conceal(struct market *market, uint64_t reference, bool conceals,
                    struct market_event *event)
{
    struct order_place place = order_find(&market->orders, reference);
    struct order_bucket *bucket = place.bucket;
    *event = (struct market_event){0};
    if (!bucket || (bool)(bucket->sides[place.at] & CONCEALED) == conceals ||
        (!conceals && !has_room(market, 0)))
        return;
    struct book *book = hp_pool_at(&market->books, bucket->books[place.at]);
    struct book_side *levels = &book->sides[side_at(place)];
    int32_t key = bucket->keys[place.at];
    uint32_t shares = bucket->shares[place.at];
    bucket->sides[place.at] ^= CONCEALED;
    book->orders = conceals ? book->orders - 1 : book->orders + 1;
    event->book = book;
    book->top_changes += event->top_changed =
        conceals ? side_subtract(levels, &market->pages, key, shares)
                 : side_add(levels, &market->pages, key, shares);
}

/* If the order replaced one that was in the book, that one's going may have changed the top. */
void market_take_back_add(struct market *market, struct market_event *event)
{
    struct book *book = (struct book *)event->book;
    struct market_event undoing;
    market_conceal(market, event->added.reference, true, &undoing);
    book->top_changes -= (uint64_t)event->top_changed + undoing.top_changed;
    event->is_unseen = !event->reduced.shares || event->was_concealed;
    book->top_changes += event->top_changed &= !event->is_unseen;
    event->added.shares = 0;
}

void market_take_back_print(struct market_event *event)
{
    struct book *book = (struct book *)event->book;
    book->volume -= event->print_shares;
    book->last_price = book->prior_price;
    book->prior_price = event->older_price;
    event->print_shares = 0;
    event->is_unseen |= !event->reduced.shares;
}

void market_reset(struct market *market)
{
    order_index_clear(&market->orders);
    for (uint32_t index = 0; index < market_book_count(market); index++) {
        struct book *book = hp_pool_at(&market->books, index);
        struct book empty = empty_book(index, book->locate);
        empty.named = book->named;
        memcpy(empty.symbol, book->symbol, SYMBOL_BYTES);
        ladder_free(&book->sides[BID].deep, &market->pages);
        ladder_free(&book->sides[ASK].deep, &market->pages);
        *book = empty;
    }
    market->closed = market->after_hours = false;
}

int market_explain_stop(const struct market *market, struct hp_error *err)
{
    return hp_error_set(
        err, -ENOSPC, HP_CAUSE_NO_SPACE, "raise it",
        "stopped at %s after %" PRIu64 " messages, with %zu symbols, %zu orders and "
        "%zu pages of levels",
        market->exhausted, market->messages + market->skipped, hp_pool_in_use(&market->books),
        market_order_count(market), hp_pool_in_use(&market->pages));
}

struct symbol_text text_of_symbol(const char symbol[SYMBOL_BYTES])
{
    struct symbol_text shown = {{0}};
    size_t length = SYMBOL_BYTES;
    while (length && symbol[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length; i++) {
        char c = symbol[i];
        bool plain = (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
        shown.text[i] =
            (char)(plain || (i && c >= ' ' && c <= '~' && c != ',' && c != '"') ? c : '?');
    }
    return shown;
}

void market_print(const struct market *market, FILE *out)
{
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    fputs("locate,symbol,orders,bid,bid_size,ask,ask_size,volume,top_changes\n", out);
    for (unsigned locate = 0; locate < LOCATES; locate++) {
        const struct book *book = market_book_of(market, (uint16_t)locate);
        if (!book || !book->listed)
            continue;
        fprintf(out, "%u,%s", locate, text_of_symbol(book->named ? book->symbol : BLANK).text);
        const struct book empty = empty_book(0, 0);
        const struct book *top = book->halts & OVERPRICED ? &empty : book;
        fprintf(out, ",%u,%u,%" PRIu64 ",%u,%" PRIu64 ",", top->orders, best_price(top, BID),
                best_shares(top, BID), best_price(top, ASK), best_shares(top, ASK));
        uint64_t high = (uint64_t)(book->volume / nineteen_digits);
        fprintf(out, "%.0" PRIu64 "%0*" PRIu64 ",%" PRIu64 "\n", high, high ? 19 : 1,
                (uint64_t)(book->volume % nineteen_digits), book->top_changes);
    }
}
