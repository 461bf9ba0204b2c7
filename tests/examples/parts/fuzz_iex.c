#include "book/levels.h"
#include "engine/feed_handler.h"
#include "feed/packets.h"
#include "fuzz.h"
#include "venues/iex/deep.h"
#include "venues/iex/iex.h"

static void check_event(void *listener, const struct market_event *event, const struct tick *tick)
{
    struct level levels[2][512];
    const struct book *book = event->book;
    (void)listener, (void)tick;
    require(!book->is_mid_event || !(event->top_changed || event->print_shares));
    require(book_levels(book, BID, levels[BID], 512) + book_levels(book, ASK, levels[ASK], 512) ==
            book->orders);
}

/* Each piece is a packet as it is, then the messages of one, and then one message. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct feed_handler handler;
    struct hp_arena *arena = fresh_arena();
    struct span input = {data, size}, piece;
    unsigned char packet[IEX_HEADER_BYTES + 2 + 256];
    handler = (struct feed_handler){.on_event = check_event};
    require(!feed_init(&handler.feed, arena, (struct held_room){16, 4096}, &iex_feed,
                       fresh_log(arena), NULL) &&
            !market_init(&handler.market, arena, &(struct capacities){4, 16, 4}, NULL));
    while (next_piece(&input, &piece)) {
        struct run run;
        struct session_name name;
        if (iex_feed.open_packet(piece, &run, &name))
            while (run.count)
                deep_time_ns(run_take(&run));
        for (int is_one = 0; is_one < 2; is_one++) {
            uint64_t next = handler.feed.sequencer.next;
            struct packet_header header = {{next, next + 1 + piece.size % 3 * !is_one},
                                           .size = IEX_HEADER_BYTES + piece.size};
            memcpy(packet + IEX_HEADER_BYTES, piece.data, piece.size);
            if (is_one)
                header.size = packet_append(MARKET_IEX, packet, IEX_HEADER_BYTES, piece);
            packet_write_header(MARKET_IEX, packet, header);
            feed_handler_on_packet(
                &handler, &(struct input){INPUT_PACKET, LINE_A, .bytes = {packet, header.size}});
        }
    }
    return 0;
}
