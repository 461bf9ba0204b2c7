#include "day.h"
#include "feed/source.h"
#include "random.h"

#include <stdlib.h>

#define MOST_BYTES_PER_MESSAGE 64

const struct day *day_of(uint64_t slice_messages)
{
    const uint64_t messages = slice_messages * DAY_SLICES;
    static struct source source;
    static struct day day;
    static uint64_t made;
    static unsigned char *bytes;
    if (made == messages)
        return &day;

    struct source_options options = {.seed = 1, .live_orders = messages / MESSAGES_PER_LIVE_ORDER};
    uint64_t random = ~options.seed;
    free(bytes);
    unsigned char *at = bytes = malloc(messages * MOST_BYTES_PER_MESSAGE);
    bench_require(
        bytes ? source_open(&source, &options, &bench_error)
              : hp_error_set(&bench_error, -1, HP_CAUSE_NO_SPACE, NULL, "no memory for the day"));
    for (uint64_t sequence = 1; at && sequence <= messages;) {
        uint16_t count = 0, size = MOLD_HEADER_BYTES;
        for (uint32_t wanted = 1 + random_below(&random, MAX_MESSAGES_PER_PACKET);
             count < wanted && (!count || (sequence + count - 1) % slice_messages); count++) {
            struct span message;
            bench_require(source_next(&source, &message, &bench_error) < 0);
            size = (uint16_t)mold_append(at + 2, size, message);
        }
        memcpy(at, &size, sizeof size);
        mold_write_header(at + 2, "HOTPATH001", sequence, count);
        sequence += count;
        at += 2 + size;
    }
    source_close(&source);
    day = (struct day){bytes, options.live_orders};
    made = messages;
    return &day;
}

struct books {
    struct market market;
    const unsigned char *at;
};

/* On huge pages, as the trader's books are. */
static void *open_books(const struct bench_round *round)
{
    const struct day *day = day_of(round->operations);
    struct capacities capacities = {GENERATOR_SYMBOLS, day->live_orders,
                                    2 * (uint64_t)GENERATOR_SYMBOLS + day->live_orders / 8};
    struct hp_arena *arena =
        bench_arena(sizeof(struct books) + market_footprint(&capacities), HP_PAGES_TRANSPARENT);
    struct books *books = hp_arena_alloc(arena, sizeof *books, HP_CACHE_LINE_BYTES);
    bench_require(market_init(&books->market, arena, &capacities, &bench_error));
    books->at = day->packets;
    return books;
}

static bool run(struct bench_round *round)
{
    struct books *books = round->state;
    struct market *market = &books->market;
    struct market_event event;
    bool right = true;
    bench_resume();
    for (uint64_t end = market->messages + round->operations; right && market->messages < end;) {
        struct run packet = {0};
        uint16_t size;
        memcpy(&size, books->at, sizeof size);
        right &= mold_open(&packet, (struct span){books->at + 2, size});
        if (packet.count > 1)
            itch_prefetch(market, &packet);
        while (packet.count)
            right &= itch_apply(market, run_take(&packet), &event);
        books->at += 2 + size;
    }
    bench_pause();

    round->bytes =
        (double)market_footprint(&market->capacities) / (double)market->capacities.orders;
    round->digest = market_order_count(market);
    for (uint16_t locate = 1; locate <= GENERATOR_SYMBOLS && market_book_of(market, locate);
         locate++) {
        const struct book *book = market_book_of(market, locate);
        round->digest += digest_of_book(locate, best_price(book, BID), best_shares(book, BID),
                                        best_price(book, ASK), best_shares(book, ASK),
                                        (uint64_t)book->volume, book->top_changes);
    }
    return right;
}

BENCH_SUBJECTS
{
    add_book_subject("hotpath", open_books, NULL, run);
}
