#include "feed/deep_writer.h"
#include "book/levels.h"
#include "common/units.h"
#include "venues/nasdaq/itch.h"

#include <search.h>
#include <stdlib.h>

/* ITCH has only the time of day. This is a midnight in New York, in January 2026. */
#define MIDNIGHT_NS (UINT64_C(1767330000) * NS_PER_S)

struct message {
    unsigned char bytes[80];
};

struct own_level {
    uint64_t key;
    int64_t shares;
};

static int compare_levels(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static uint64_t level_key(const struct book *book, enum side side, uint32_t price)
{
    return (uint64_t)book->index << 33 | (uint64_t)side << 32 | price;
}

static struct own_level *find_own(const struct deep_writer *writer, uint64_t key)
{
    struct own_level **found = tfind(&key, &writer->own_levels, compare_levels);
    return found ? *found : NULL;
}

static uint32_t with_own_shares(const struct deep_writer *writer, const struct book *book,
                                enum side side, uint32_t price, uint64_t shares)
{
    const struct own_level *own = find_own(writer, level_key(book, side, price));
    return (uint32_t)least(shares + (own ? (uint64_t)own->shares : 0), UINT32_MAX);
}

static struct message begin(const struct deep_writer *writer, unsigned char type,
                            unsigned char code, const struct book *book)
{
    struct message message = {{type, code}};
    put_le64(message.bytes + DEEP_TIME, writer->time_ns);
    memset(message.bytes + DEEP_SYMBOL, ' ', deep_length('H') - DEEP_SYMBOL);
    if (book)
        memcpy(message.bytes + DEEP_SYMBOL, book->symbol, SYMBOL_BYTES);
    return message;
}

static void put(const struct deep_writer *writer, struct message message)
{
    writer->put(writer->context, (struct span){message.bytes, deep_length(message.bytes[0])});
}

/* With any update that the book has staged. */
static void put_level(const struct deep_writer *writer, const struct book *book, enum side side,
                      uint32_t price, bool ends_event)
{
    uint64_t shares = book_shares_at(book, side, price);
    FOR_EACH_STAGED(item, writer->market, book) {
        shares =
            !item->is_trade && item->side == side && item->price == price ? item->shares : shares;
    }
    struct message message =
        begin(writer, side == BID ? DEEP_BID : DEEP_ASK, ends_event && !book->is_mid_event, book);
    put_le32(message.bytes + DEEP_SHARES, with_own_shares(writer, book, side, price, shares));
    put_le64(message.bytes + DEEP_PRICE, price);
    put(writer, message);
}

static void put_trade(const struct deep_writer *writer, const struct book *book,
                      unsigned char flags, struct level trade, uint64_t match)
{
    struct message message = begin(writer, 'T', flags, book);
    put_le32(message.bytes + DEEP_SHARES, (uint32_t)least(trade.shares, UINT32_MAX));
    put_le64(message.bytes + DEEP_PRICE, trade.price);
    put_le64(message.bytes + DEEP_TRADE_ID, match);
    put(writer, message);
}

static void translate_news(const struct deep_writer *writer, const unsigned char *itch,
                           const struct book *book)
{
    unsigned char code = itch[ITCH_SYSTEM_EVENT];
    if (itch[0] == 'S')
        put(writer, begin(writer, 'S', code == 'Q' ? 'R' : code == 'C' ? 'E' : code, NULL));
    if (!book)
        return;
    if (itch[0] == 'H')
        put(writer, begin(writer, 'H', book->halts & NOT_TRADING ? 'H' : 'T', book));
    if (itch[0] == 'H' || itch[0] == 'h')
        put(writer, begin(writer, 'O', book->halts & ~NOT_TRADING ? 'O' : 'N', book));
    if (itch[0] == 'Y')
        put(writer, begin(writer, 'P', book->is_restricted, book));
}

void deep_writer_translate(struct deep_writer *writer, struct span message,
                           const struct market_event *event)
{
    const struct book *book = event->book;
    if (!itch_is_readable(message))
        return;
    writer->time_ns = MIDNIGHT_NS + itch_time_ns(message);
    translate_news(writer, message.data, book);
    if (event->crossed)
        put_trade(writer, book, DEEP_IS_CROSS,
                  (struct level){book->cross_price, get64(message.data + ITCH_CROSS_SHARES)}, 0);
    if (event->print_shares)
        put_trade(writer, book, 0, (struct level){event->print_price, event->print_shares},
                  event->match);
    if (event->reduced.shares)
        put_level(writer, book, event->side, event->reduced.price, !event->added.shares);
    if (event->added.shares)
        put_level(writer, book, event->side, event->added.price, true);
}

void deep_writer_pass_on(struct deep_writer *writer, struct span message,
                         const struct market_event *event)
{
    struct message copy;
    const unsigned char *bytes = message.data;
    writer->time_ns = deep_time_ns(message) ? deep_time_ns(message) : writer->time_ns;
    if (deep_is_readable(message) && bytes[0] == 'S' && bytes[DEEP_CODE] == 'C') {
        put(writer, begin(writer, 'S', 'E', NULL));
    } else if (event->staging >= STAGED_LEVEL && event->added.price) {
        memcpy(copy.bytes, bytes, deep_length(bytes[0]));
        put_le32(copy.bytes + DEEP_SHARES,
                 with_own_shares(writer, event->book, event->side, event->added.price,
                                 event->added.shares));
        put(writer, copy);
    } else {
        writer->put(writer->context, message);
    }
}

void deep_writer_end_session(struct deep_writer *writer)
{
    put(writer, begin(writer, 'S', 'C', NULL));
}

static struct own_level *add_own(struct deep_writer *writer, uint64_t key)
{
    struct own_level *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    *own = (struct own_level){key, 0};
    if (tsearch(own, &writer->own_levels, compare_levels))
        return own;
    free(own);
    return NULL;
}

void deep_writer_change(struct deep_writer *writer, const struct book *book, enum side side,
                        uint32_t price, int64_t shares, bool ends_event)
{
    uint64_t key = level_key(book, side, price);
    struct own_level *own = find_own(writer, key);
    writer->lacks_memory |= !own && !(own = add_own(writer, key));
    if (own && (own->shares += shares) <= 0) {
        tdelete(own, &writer->own_levels, compare_levels);
        free(own);
    }
    put_level(writer, book, side, price, ends_event);
}

void deep_writer_trade(struct deep_writer *writer, const struct book *book, uint32_t price,
                       uint32_t shares, uint64_t match)
{
    put_trade(writer, book, 0, (struct level){price, shares}, match);
}

void deep_writer_close(struct deep_writer *writer)
{
    tdestroy(writer->own_levels, free);
    writer->own_levels = NULL;
}
