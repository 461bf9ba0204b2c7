#include "venues/nasdaq/itch.h"
#include "book/update.h"

#define MOST_REORDERED 80 /* a packet of 1,472 bytes has at most 78 references */

enum kind {
    OTHER,
    ADD,
    CHANGE,
    TRADE,
    ANNOUNCE,
    SYSTEM
};

static const uint8_t kinds[256] = {
    ['A'] = ADD,      ['F'] = ADD,      ['E'] = CHANGE,   ['C'] = CHANGE, ['X'] = CHANGE,
    ['D'] = CHANGE,   ['U'] = CHANGE,   ['P'] = TRADE,    ['Q'] = TRADE,  ['R'] = ANNOUNCE,
    ['H'] = ANNOUNCE, ['h'] = ANNOUNCE, ['Y'] = ANNOUNCE, ['S'] = SYSTEM,
};

/* NULL for a message that has none. */
static const char *symbol_in(const unsigned char *message, enum kind kind)
{
    size_t offset = kind == ANNOUNCE    ? ITCH_STOCK_SYMBOL
                    : message[0] == 'Q' ? ITCH_CROSS_SYMBOL
                                        : ITCH_ADD_SYMBOL;
    return kind == CHANGE ? NULL : (const char *)message + offset;
}

static void add(struct market *market, struct book *book, const unsigned char *message,
                struct market_event *event)
{
    unsigned char side = message[ITCH_ADD_SIDE];
    static const bool is_side[256] = {['B'] = true, ['S'] = true};
    market_add(market, book, get64(message + ITCH_REFERENCE), side == 'S' ? ASK : BID,
               get32(message + ITCH_ADD_PRICE), is_side[side] * get32(message + ITCH_ADD_SHARES),
               event);
    if (HP_UNLIKELY(market->exhausted))
        return;
    event->book = book;
    book->listed = true;
    market_name(market, book, (const char *)message + ITCH_ADD_SYMBOL, event);
}

/* E, C, X, D and U act on the stored order, whichever locate they name. Volume goes by the locate.
 */
static void change(struct market *market, struct book *located, const unsigned char *message,
                   struct market_event *event)
{
    unsigned char type = message[0];
    uint64_t reference = get64(message + ITCH_REFERENCE);
    if (type == 'U') {
        market_replace(market, reference, get64(message + ITCH_REPLACE_REFERENCE),
                       get32(message + ITCH_REPLACE_PRICE), get32(message + ITCH_REPLACE_SHARES),
                       event);
        located->listed |= !market->exhausted;
        return;
    }
    uint32_t shares = type == 'D' ? UINT32_MAX : get32(message + ITCH_REDUCE_SHARES);
    market_reduce(market, reference, shares, event);
    located->listed = true;
    if (type == 'E' || (type == 'C' && message[ITCH_EXECUTED_PRINTABLE] == 'Y')) {
        located->volume += shares;
        if (event->book)
            market_note_print(type == 'C' ? get32(message + ITCH_EXECUTED_PRICE)
                                          : event->reduced.price,
                              shares, get64(message + ITCH_EXECUTED_MATCH), event);
    }
}

static void trade(struct market *market, struct book *book, const unsigned char *message,
                  struct market_event *event)
{
    bool cross = message[0] == 'Q';
    uint64_t shares = cross ? get64(message + ITCH_CROSS_SHARES) : get32(message + ITCH_ADD_SHARES);
    event->book = book;
    book->listed = true;
    book->volume += shares;
    market_name(market, book, symbol_in(message, TRADE), event);
    if (!cross)
        market_note_print(get32(message + ITCH_ADD_PRICE), (uint32_t)shares,
                          get64(message + ITCH_TRADE_MATCH), event);
    else if ((event->crossed = shares))
        book->cross_price = get32(message + ITCH_CROSS_PRICE);
}

static void announce(struct market *market, struct book *book, const unsigned char *message,
                     struct market_event *event)
{
    const char *symbol = symbol_in(message, ANNOUNCE);
    uint8_t halts = book->halts;
    event->book = book;
    if (message[0] == 'R') {
        market_name(market, book, symbol, event);
    } else if (message[0] == 'Y') {
        book->is_restricted = message[ITCH_SHORT_SALE_ACTION] != '0';
    } else if (message[0] == 'H') {
        market_halt(market, book, symbol, NOT_TRADING, message[ITCH_TRADING_STATE] != 'T', event);
    } else {
        /* An operational halt holds for one of Nasdaq's three markets. */
        unsigned char code = message[ITCH_HALT_MARKET];
        uint8_t reason = code == 'Q' ? 2 : code == 'B' ? 4 : 8;
        market_halt(market, book, symbol, reason, message[ITCH_HALT_ACTION] != 'T', event);
    }
    event->halt_changed = !halts != !book->halts;
}

/* A file that is sent over and over opens again with each pass. */
static void note_system_event(struct market *market, unsigned char code)
{
    if (code == 'E' || code == 'C' || code == 'O' || code == 'S')
        market->closed = code == 'E' || code == 'C';
    if (code == 'M' || code == 'O' || code == 'S' || code == 'Q')
        market->after_hours = code == 'M';
}

static void apply(struct market *market, const unsigned char *message, struct market_event *event)
{
    enum kind kind = kinds[message[0]];
    uint16_t locate = get16(message + ITCH_LOCATE);
    if (market_skips(market, locate) && kind != SYSTEM) {
        market->unwatched++;
        return;
    }
    struct book *book = (struct book *)market_book_of(market, locate);
    if (HP_UNLIKELY(!book) && kind != OTHER && kind != SYSTEM &&
        !(book = market_open_book(market, locate, symbol_in(message, kind))))
        return;

    if (kind == ADD)
        add(market, book, message, event);
    else if (HP_LIKELY(kind == CHANGE))
        change(market, book, message, event);
    else if (kind == TRADE)
        trade(market, book, message, event);
    else if (kind == ANNOUNCE)
        announce(market, book, message, event);
    else if (kind == SYSTEM)
        note_system_event(market, message[ITCH_SYSTEM_EVENT]);
}

bool itch_apply(struct market *market, struct span message, struct market_event *event)
{
    *event = (struct market_event){0};
    if (HP_UNLIKELY(market->exhausted))
        return false;
    if (HP_UNLIKELY(!itch_is_readable(message))) {
        market->skipped++;
        return true;
    }
    apply(market, message.data, event);
    market->messages += !market->exhausted;
    return !market->exhausted;
}

/* The second pass needs the books that the first one fetched. Fetching the leaves of deep books in
 * a third costs as much as it saves.
 */
void itch_prefetch(const struct market *market, const struct run *packet)
{
    const struct book *books[PREFETCHED_MESSAGES];
    size_t count = 0;
    for (struct run rest = *packet; rest.count && count < PREFETCHED_MESSAGES;) {
        struct span message = run_take(&rest);
        const struct book *book =
            message.size < ITCH_REFERENCE + 8 ? NULL : market_book_of(market, itch_locate(message));
        if (!book)
            continue;
        market_prefetch_order(market, get64(message.data + ITCH_REFERENCE));
        prefetch_lines((uintptr_t)book, sizeof *book);
        if (HP_UNLIKELY(message.data[0] == 'U' && message.size >= ITCH_REPLACE_SHARES))
            market_prefetch_order(market, get64(message.data + ITCH_REPLACE_REFERENCE));
        books[count++] = book;
    }
    for (size_t i = 0; i < count; i++) {
        prefetch_lines((uintptr_t)books[i]->sides[BID].deep.root, sizeof(struct page));
        prefetch_lines((uintptr_t)books[i]->sides[ASK].deep.root, sizeof(struct page));
    }
}

/* The references that a packet has named so far, each with its locate. */
struct named_orders {
    uint64_t filter; /* a bit for each one's remainder, which spares most searches */
    size_t count;
    uint64_t references[MOST_REORDERED];
    uint16_t locates[MOST_REORDERED];
};

/* False if another locate has named it, or there is no room to tell. */
static inline bool claim(struct named_orders *named, uint64_t reference, uint16_t locate)
{
    uint64_t bit = UINT64_C(1) << reference % 61;
    if (HP_UNLIKELY(named->count == MOST_REORDERED))
        return false;
    if (HP_UNLIKELY(named->filter & bit))
        for (size_t i = 0; i < named->count; i++)
            if (named->references[i] == reference && named->locates[i] != locate)
                return false;
    named->filter |= bit;
    named->references[named->count] = reference;
    named->locates[named->count++] = locate;
    return true;
}

/* An add needs no look-up: whether its reference is in use can change only by another message that
 * names it.
 */
bool itch_may_reorder(const struct market *market, const struct run *packet)
{
    struct named_orders named;
    named.filter = named.count = 0;
    if (!market_has_room_for(market, packet->count))
        return false;
    for (struct run rest = *packet; rest.count;) {
        struct span message = run_take(&rest);
        enum kind kind = itch_is_readable(message) ? kinds[message.data[0]] : OTHER;
        uint16_t locate = itch_locate(message);
        const struct book *book = market_book_of(market, locate);
        if (HP_UNLIKELY(kind == SYSTEM ||
                        (!book && kind != OTHER && !market_skips(market, locate))))
            return false;
        if (!book || (kind != ADD && kind != CHANGE))
            continue;
        uint64_t reference = get64(message.data + ITCH_REFERENCE);
        if (!claim(&named, reference, locate) ||
            (kind == CHANGE && market_rests_elsewhere(market, reference, locate)) ||
            (message.data[0] == 'U' &&
             !claim(&named, get64(message.data + ITCH_REPLACE_REFERENCE), locate)))
            return false;
    }
    return true;
}
