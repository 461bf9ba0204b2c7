#include "feed/snapshot.h"
#include "venues/nasdaq/itch.h"

#include <stdlib.h>

struct message {
    unsigned char bytes[64];
};

static struct message begin(char type, uint16_t locate)
{
    struct message message = {{(unsigned char)type}};
    put16(message.bytes + ITCH_LOCATE, locate);
    return message;
}

static void put(FILE *out, const struct message *message)
{
    unsigned char header[SOUP_HEADER_BYTES];
    size_t size = message->bytes[0] == 'G' ? GLIMPSE_END_BYTES : itch_length(message->bytes[0]);
    soup_begin(header, 'S', size);
    fwrite(header, 1, sizeof header, out);
    fwrite(message->bytes, 1, size, out);
}

/* The bits of halts after the first are the decoder's, one for each of Nasdaq's markets. */
static void put_symbol(FILE *out, const struct book *book)
{
    struct message message = begin('R', book->locate);
    memcpy(message.bytes + ITCH_STOCK_SYMBOL, book->symbol, SYMBOL_BYTES);
    put(out, &message);
    message.bytes[0] = 'H';
    message.bytes[ITCH_TRADING_STATE] = book->halts & NOT_TRADING ? 'H' : 'T';
    put(out, &message);
    message.bytes[0] = 'Y';
    message.bytes[ITCH_SHORT_SALE_ACTION] = '1';
    if (book->is_restricted)
        put(out, &message);
    for (int market = 0; market < 3; market++) {
        message.bytes[0] = 'h';
        message.bytes[ITCH_HALT_MARKET] = (unsigned char)"QBX"[market];
        message.bytes[ITCH_HALT_ACTION] = 'H';
        if (book->halts & 2 << market)
            put(out, &message);
    }
}

static void put_order(FILE *out, const struct market_order *order)
{
    struct message message = begin('A', order->book->locate);
    put64(message.bytes + ITCH_REFERENCE, order->reference);
    message.bytes[ITCH_ADD_SIDE] = order->side == BID ? 'B' : 'S';
    put32(message.bytes + ITCH_ADD_SHARES, order->shares);
    memcpy(message.bytes + ITCH_ADD_SYMBOL, order->book->symbol, SYMBOL_BYTES);
    put32(message.bytes + ITCH_ADD_PRICE, order->price);
    put(out, &message);
}

static bool take(struct snapshot *snapshot, const struct venue *venue, uint64_t next_sequence)
{
    const struct market *market = venue->matcher.market;
    free(snapshot->packets);
    snapshot->packets = NULL;
    snapshot->size = snapshot->sent = 0;
    FILE *out = open_memstream(&snapshot->packets, &snapshot->size);
    if (!out)
        return false;
    struct message message = begin('S', 0);
    message.bytes[ITCH_SYSTEM_EVENT] = market->closed ? 'E' : 'O';
    put(out, &message);
    for (uint32_t index = 0; index < market_book_count(market); index++)
        put_symbol(out, market_book_at(market, index));
    struct market_order order;
    for (size_t cursor = 0; market_next_order(market, &cursor, &order);)
        put_order(out, &order);
    for (uint32_t i = 0; i < venue->live_count; i++) {
        const struct venue_order *own = &venue->orders[venue->live[i]];
        put_order(out, &(struct market_order){own->reference, own->matched.book, own->matched.side,
                                              own->price, own->shares, false});
    }
    message.bytes[0] = 'G';
    soup_write_number(message.bytes + 1, next_sequence);
    put(out, &message);
    bool failed = ferror(out);
    return !fclose(out) && !failed;
}

void snapshot_poll(struct snapshot *snapshot, const struct venue *venue, uint64_t next_sequence,
                   uint64_t now_ns)
{
    struct server *server = &snapshot->server;
    server_poll(server, now_ns);
    for (enum server_event event; (event = server_next(server, now_ns));) {
        if (event == SERVER_LOGIN && take(snapshot, venue, next_sequence))
            server_accept(server, 1);
        else if (event == SERVER_LOGIN)
            server_hang_up(server);
    }
    unsigned char *room = server_reserve(server);
    if (!room)
        return;
    size_t size = snapshot->size - snapshot->sent;
    size = size < SERVER_BATCH_BYTES ? size : SERVER_BATCH_BYTES;
    memcpy(room, snapshot->packets + snapshot->sent, size);
    snapshot->sent += size;
    server_commit(server, size, now_ns);
}

void snapshot_close(struct snapshot *snapshot)
{
    server_close(&snapshot->server);
    free(snapshot->packets);
    snapshot->packets = NULL;
}
