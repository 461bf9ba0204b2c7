#include "venues/iex/deep.h"
#include "book/levels.h"

static void note_system_event(struct market *market, unsigned char code)
{
    if (code == 'E' || code == 'C' || code == 'O' || code == 'S')
        market->closed = code == 'E' || code == 'C';
    if (code == 'M' || code == 'O' || code == 'S' || code == 'R')
        market->after_hours = code == 'M';
}

static void note_status(struct market *market, struct book *book, const unsigned char *message,
                        struct market_event *event)
{
    unsigned char code = message[DEEP_CODE];
    bool was_halted = book->halts;
    event->book = book;
    if (message[0] == 'P')
        book->is_restricted = code;
    else if (message[0] == 'H')
        market_halt(market, book, book->symbol, NOT_TRADING, code != 'T', event);
    else
        market_halt(market, book, book->symbol, DEEP_OPERATIONAL, code != 'N', event);
    event->halt_changed = was_halted != !!book->halts;
}

static void apply_to_book(struct market *market, struct book *book, const unsigned char *message,
                          struct market_event *event)
{
    unsigned char type = message[0], flags = message[DEEP_CODE];
    if (HP_UNLIKELY(type != DEEP_BID && type != DEEP_ASK && type != 'T')) {
        note_status(market, book, message, event);
        return;
    }
    int64_t price = (int64_t)get_le64(message + DEEP_PRICE);
    uint32_t shares = get_le32(message + DEEP_SHARES);
    if (type != 'T')
        market_stage_level(market, book, type == DEEP_BID ? BID : ASK, price, shares,
                           flags & DEEP_ENDS_EVENT, event);
    else if (HP_UNLIKELY(flags & DEEP_IS_CROSS))
        market_note_cross(market, book, price, shares, event);
    else
        market_stage_trade(market, book, price, shares, get_le64(message + DEEP_TRADE_ID), event);
}

/* A symbol trades only once it has had both its trading status and its operational one. */
bool deep_apply(struct market *market, struct span message, struct market_event *event)
{
    static const bool is_about_a_book[256] = {[DEEP_BID] = true, [DEEP_ASK] = true, ['T'] = true,
                                              ['H'] = true,      ['O'] = true,      ['P'] = true};
    *event = (struct market_event){0};
    if (HP_UNLIKELY(market->exhausted))
        return false;
    if (HP_UNLIKELY(!deep_is_readable(message))) {
        market->skipped++;
        return true;
    }
    const unsigned char *bytes = message.data;
    struct book *book = is_about_a_book[bytes[0]]
                            ? market_book_named(market, (const char *)bytes + DEEP_SYMBOL,
                                                NOT_TRADING | DEEP_OPERATIONAL)
                            : NULL;
    if (HP_LIKELY(book))
        apply_to_book(market, book, bytes, event);
    else if (bytes[0] == 'S')
        note_system_event(market, bytes[DEEP_CODE]);
    market->messages += !market->exhausted;
    return !market->exhausted;
}
