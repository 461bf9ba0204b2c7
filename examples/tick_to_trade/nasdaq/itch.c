#include "nasdaq/itch.h"

#include "book/ladder.h"

#define MOST_REORDERED 64 /* references in a packet; a full one of deletions has 69 */

static const char *text_at(const unsigned char *message, enum itch_offset offset)
{
    return (const char *)message + offset;
}

static struct book *book_of(struct market *market, const unsigned char *message, const char *symbol)
{
    return market_locate(market, get16(message + ITCH_LOCATE), symbol);
}

static void add(struct market *market, const unsigned char *message, struct market_event *event)
{
    const char *symbol = text_at(message, ITCH_ADD_SYMBOL);
    struct book *book = book_of(market, message, symbol);
    if (!book)
        return;
    unsigned char side = message[ITCH_ADD_SIDE];
    uint32_t shares = side == 'B' || side == 'S' ? get32(message + ITCH_ADD_SHARES) : 0;
    market_add(market, book, get64(message + ITCH_REFERENCE), side == 'S' ? ASK : BID,
               get32(message + ITCH_ADD_PRICE), shares, event);
    if (HP_UNLIKELY(market->exhausted))
        return;
    event->book = book;
    book->listed = true;
    market_name(market, book, symbol, event);
}

/* E, C, X, D and U act on the stored order, whichever locate they name. Volume goes by the locate.
 */
static void change(struct market *market, const unsigned char *message, struct market_event *event)
{
    struct book *located = book_of(market, message, NULL);
    if (!located)
        return;
    unsigned char type = message[0];
    uint64_t reference = get64(message + ITCH_REFERENCE);
    if (type == 'U') {
        market_replace(market, reference, get64(message + ITCH_REPLACE_REFERENCE),
                       get32(message + ITCH_REPLACE_PRICE), get32(message + ITCH_REPLACE_SHARES),
                       event);
    } else {
        uint32_t shares = type == 'D' ? UINT32_MAX : get32(message + ITCH_REDUCE_SHARES);
        uint32_t price = market_reduce(market, reference, shares, event);
        if (type == 'E' || (type == 'C' && message[ITCH_EXECUTED_PRINTABLE] == 'Y')) {
            located->volume += shares;
            if (event->book)
                market_note_print(type == 'C' ? get32(message + ITCH_EXECUTED_PRICE) : price,
                                  shares, event);
        }
    }
    located->listed |= !market->exhausted;
}

static void trade(struct market *market, const unsigned char *message, struct market_event *event)
{
    bool cross = message[0] == 'Q';
    const char *symbol = text_at(message, cross ? ITCH_CROSS_SYMBOL : ITCH_ADD_SYMBOL);
    struct book *book = book_of(market, message, symbol);
    if (!book)
        return;
    uint64_t shares = cross ? get64(message + ITCH_CROSS_SHARES) : get32(message + ITCH_ADD_SHARES);
    event->book = book;
    book->listed = true;
    book->volume += shares;
    market_name(market, book, symbol, event);
    if (!cross)
        market_note_print(get32(message + ITCH_ADD_PRICE), (uint32_t)shares, event);
    else if (shares)
        book->cross_price = get32(message + ITCH_CROSS_PRICE);
}

static void announce(struct market *market, const unsigned char *message,
                     struct market_event *event)
{
    const char *symbol = text_at(message, ITCH_STOCK_SYMBOL);
    struct book *book = book_of(market, message, symbol);
    if (!book)
        return;
    event->book = book;
    if (message[0] == 'R') {
        market_name(market, book, symbol, event);
    } else if (message[0] == 'H') {
        market_halt(market, book, symbol, NOT_TRADING, message[ITCH_TRADING_STATE] != 'T', event);
    } else {
        /* An operational halt holds for one of Nasdaq's three markets. */
        unsigned char code = message[ITCH_HALT_MARKET];
        uint8_t reason = code == 'Q' ? 2 : code == 'B' ? 4 : 8;
        market_halt(market, book, symbol, reason, message[ITCH_HALT_ACTION] != 'T', event);
    }
}

enum kind {
    OTHER,
    ADD,
    CHANGE,
    TRADE,
    ANNOUNCE,
    SYSTEM
};

static const uint8_t kinds[256] = {
    ['A'] = ADD,      ['F'] = ADD,      ['E'] = CHANGE, ['C'] = CHANGE, ['X'] = CHANGE,
    ['D'] = CHANGE,   ['U'] = CHANGE,   ['P'] = TRADE,  ['Q'] = TRADE,  ['R'] = ANNOUNCE,
    ['H'] = ANNOUNCE, ['h'] = ANNOUNCE, ['S'] = SYSTEM,
};

bool itch_apply(struct market *market, struct span message, struct market_event *event)
{
    *event = (struct market_event){0};
    if (HP_UNLIKELY(market->exhausted))
        return false;
    if (HP_UNLIKELY(!itch_is_readable(message))) {
        market->skipped++;
        return true;
    }

    const unsigned char *data = message.data;
    enum kind kind = kinds[data[0]];
    if (kind == ADD)
        add(market, data, event);
    else if (kind == CHANGE)
        change(market, data, event);
    else if (kind == TRADE)
        trade(market, data, event);
    else if (kind == ANNOUNCE)
        announce(market, data, event);
    else if (kind == SYSTEM)
        market->closed |= data[ITCH_SYSTEM_EVENT] == 'E' || data[ITCH_SYSTEM_EVENT] == 'C';
    market->messages += !market->exhausted;
    return !market->exhausted;
}

void itch_prefetch(const struct market *market, const struct mold *packet)
{
    for (struct mold rest = *packet; rest.count;) {
        struct span message = mold_take(&rest);
        itch_prefetch_message(market, message);
        __builtin_prefetch(market_book_of(market, itch_locate(message)));
    }
}

bool itch_may_reorder(const struct market *market, const struct mold *packet)
{
    uint64_t references[MOST_REORDERED];
    const struct book *books[MOST_REORDERED];
    size_t count = 0;
    if (market_order_count(market) + packet->count > market->capacities.orders ||
        hp_pool_in_use(&market->pages) + (size_t)packet->count * LADDER_SPARE_PAGES >=
            market->capacities.pages)
        return false;
    for (struct mold rest = *packet; rest.count;) {
        struct span message = mold_take(&rest);
        enum kind kind = itch_is_readable(message) ? kinds[message.data[0]] : OTHER;
        if (kind == OTHER ||
            (kind != SYSTEM && market->book_by_locate[itch_locate(message)] == UNWATCHED))
            continue;
        const struct book *book = market_book_of(market, itch_locate(message));
        if (!book || kind == SYSTEM || count + 2 > MOST_REORDERED)
            return false;
        for (int i = 0; kind <= CHANGE && i <= (message.data[0] == 'U'); i++) {
            struct market_order order;
            uint64_t reference =
                get64(message.data + (i ? ITCH_REPLACE_REFERENCE : ITCH_REFERENCE));
            if (market_find_order(market, reference, &order) && order.book != book)
                return false;
            for (size_t earlier = 0; earlier < count; earlier++)
                if (references[earlier] == reference && books[earlier] != book)
                    return false;
            references[count] = reference;
            books[count++] = book;
        }
    }
    return true;
}
