/* The books' parts against simple models, and the generator's shape. */
#include "test.h"

#include "feed/source.h"

static struct market market;
static struct market_event event;

static void open_market(struct market *opened, struct capacities capacities)
{
    assert_ok(market_init(opened, test_arena(market_footprint(&capacities)), &capacities, &err));
}

/* The fields of any message that the books read. */
struct fields {
    char type;
    uint16_t locate;
    uint64_t reference, new_reference;
    enum side side;
    uint32_t price, shares;
    const char *symbol;
    char code; /* of S and H */
};

static struct span encode(struct fields fields)
{
    static unsigned char message[64];
    char type = fields.type, symbol[SYMBOL_BYTES + 1];
    snprintf(symbol, sizeof symbol, "%-8s", fields.symbol ? fields.symbol : "");
    memset(message, 0, sizeof message);
    message[0] = (unsigned char)type;
    put16(message + ITCH_LOCATE, fields.locate);
    put64(message + ITCH_REFERENCE, type == 'Q' ? fields.shares : fields.reference);
    if (type == 'A' || type == 'P') {
        message[ITCH_ADD_SIDE] = fields.side == BID ? 'B' : 'S';
        put32(message + ITCH_ADD_SHARES, fields.shares);
        memcpy(message + ITCH_ADD_SYMBOL, symbol, SYMBOL_BYTES);
        put32(message + ITCH_ADD_PRICE, fields.price);
    } else if (type == 'U') {
        put64(message + ITCH_REPLACE_REFERENCE, fields.new_reference);
        put32(message + ITCH_REPLACE_SHARES, fields.shares);
        put32(message + ITCH_REPLACE_PRICE, fields.price);
    } else if (type == 'Q') {
        memcpy(message + ITCH_CROSS_SYMBOL, symbol, SYMBOL_BYTES);
        put32(message + ITCH_CROSS_PRICE, fields.price);
    } else if (type == 'R' || type == 'H' || type == 'S') {
        memcpy(message + ITCH_STOCK_SYMBOL, symbol, SYMBOL_BYTES);
        message[type == 'S' ? ITCH_SYSTEM_EVENT : ITCH_TRADING_STATE] = (unsigned char)fields.code;
    } else {
        put32(message + ITCH_REDUCE_SHARES, fields.shares);
    }
    return (struct span){message, itch_length(message[0])};
}

#define APPLY(...)                                                                                 \
    assert_true(itch_apply(&market, encode((struct fields){.type = __VA_ARGS__}), &event))

enum {
    PRICES = 6000
};

/* Rank 0 is a side's worst possible price, and the last rank its best. */
static uint32_t price_at(enum side side, uint32_t rank)
{
    uint32_t bid = rank == PRICES - 1 ? UINT32_MAX : rank * 700000;
    return side == BID ? bid : ~bid;
}

static void check_levels(enum side side, const uint32_t *model, size_t max_count)
{
    static struct level levels[PRICES];
    size_t count = book_levels(event.book, side, levels, max_count), at = 0;
    for (uint32_t rank = PRICES; rank-- && at < max_count;) {
        if (!model[rank])
            continue;
        assert_int_equal(levels[at].price, price_at(side, rank));
        assert_int_equal(levels[at++].shares, model[rank]);
    }
    assert_int_equal(at, count);
    assert_int_equal(best_price(event.book, side), count ? levels[0].price : 0);
    assert_int_equal(best_shares(event.book, side), count ? levels[0].shares : 0);
}

/* Grows at random, upwards and downwards in turn, and empties from either end in between. */
static void churn(enum side side)
{
    static uint32_t model[PRICES];
    for (uint32_t step = 0; step < 6 * 3 * PRICES; step++) {
        uint32_t phase = step / (3 * PRICES);
        bool sweeps = phase == 2 || phase == 4 || (phase % 2 && step / PRICES % 3 == 2);
        uint32_t rank = !sweeps     ? (uint32_t)random_under(PRICES)
                        : phase < 3 ? step % PRICES
                                    : PRICES - 1 - step % PRICES;
        if (model[rank]) {
            uint32_t shares = phase % 2 || random_under(8) == 0 ? model[rank] : 1;
            APPLY('X', .reference = rank, .shares = shares);
            model[rank] -= shares;
        } else if (phase % 2 == 0) {
            APPLY('A', .reference = rank, .side = side, .price = price_at(side, rank),
                  .shares = model[rank] = 100);
        }
        if (step % 100 == 99)
            check_levels(side, model, step % 1000 == 999 ? PRICES : 1 + random_under(20));
    }
}

TEST(a_side_equals_an_array_of_levels_at_any_depth)
{
    open_market(&market, (struct capacities){1, PRICES, 1000});
    churn(BID);
    churn(ASK);
    assert_int_equal(hp_pool_in_use(&market.pages), 0);
    assert_true(hp_pool_high_water(&market.pages) > 500);
}

TEST(references_that_collide_are_all_found_and_leave_no_trace)
{
    uint64_t references[60], next = 0;
    struct market_order order;
    open_market(&market, (struct capacities){1, 60, 10});
    for (uint32_t i = 0; i < 60; i++) {
        while (order_home(&market.orders, next) < market.orders.buckets + 58)
            next++;
        APPLY('A', .reference = references[i] = next++, .shares = i + 1);
    }
    size_t seen = 0;
    for (size_t cursor = 0; market_next_order(&market, &cursor, &order); seen++)
        assert_int_equal(order.reference, references[order.shares - 1]);
    assert_int_equal(seen, 60);
    for (uint32_t i = 0; i < 60; i++) {
        APPLY('D', .reference = references[i * 7 % 60]);
        assert_false(market_find_order(&market, references[i * 7 % 60], &order));
    }
    assert_int_equal(market.unknown_references, 0);
    for (size_t i = 0; i < 60; i++)
        assert_int_equal(market.orders.buckets[i].passed, 0);
}

/* Steps that defeat a mask, and those that defeat a known multiplier: its inverse, and Fibonacci's.
 */
TEST(no_pattern_of_references_makes_searches_long)
{
    static const uint64_t steps[] = {
        1, 1 << 16, UINT64_C(1) << 32, UINT64_C(1) << 48, UINT64_C(0xF1DE83E19937733D), 832040};
    open_market(&market, (struct capacities){1, 20000, 10});
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        uint64_t passes = 0;
        market_reset(&market);
        for (uint64_t n = 0; n < 20000; n++)
            APPLY('A', .reference = n * steps[i], .shares = 1);
        for (size_t at = 0; at < 20000; at++)
            passes += market.orders.buckets[at].passed;
        assert_int_equal(market_order_count(&market), 20000);
        assert_in_range(passes, 0, 2000);
    }

    /* Nor do references that were chosen to collide in another run. */
    uint64_t seed = market.orders.seed, crowded = 0;
    open_market(&market, (struct capacities){1, 500, 10});
    for (uint64_t reference = 0; market_order_count(&market) < 500; reference++)
        if (!hash_below(reference, seed, 500))
            APPLY('A', .reference = reference, .shares = 1);
    for (size_t at = 0; at < 500; at++)
        crowded += market.orders.buckets[at].passed;
    assert_in_range(crowded, 0, 5000);
}

TEST(an_event_tells_what_a_message_did)
{
    open_market(&market, (struct capacities){4, 10, 10});
    APPLY('H', .locate = 7, .symbol = "IBM", .code = 'T');
    const struct book *book = event.book;
    assert_true(event.named && !book->halts && market_find(&market, "IBM") == book);
    APPLY('A', .locate = 7, .reference = 1, .price = 500, .shares = 10, .symbol = "IBM");
    assert_true(event.top_changed && !event.named);
    APPLY('A', .locate = 7, .reference = 2, .price = 400, .shares = 10, .symbol = "OTHER");
    assert_true(!event.top_changed && !event.named && !market_find(&market, "OTHER"));
    APPLY('U', .locate = 7, .reference = 1, .new_reference = 3, .price = 500, .shares = 10);
    assert_true(event.book == book && !event.top_changed);
    APPLY('E', .locate = 7, .reference = 3, .shares = 4);
    assert_true(event.top_changed && event.print_price == 500 && event.print_shares == 4);
    APPLY('Q', .locate = 7, .price = 450, .shares = 9);
    APPLY('Q', .locate = 7, .price = 999);
    assert_true(book->cross_price == 450 && book->last_price == 500 && !event.print_shares);
    APPLY('R', .locate = 2, .symbol = "ABCDEFGH");
    assert_true(event.named && market_find(&market, "ABCDEFGH") == market_book_at(&market, 1));
    APPLY('S', .code = 'M');
    assert_false(market.closed);
    APPLY('S', .code = 'E');
    assert_true(market.closed && market_book_count(&market) == 2);
}

TEST(a_reset_empties_the_books_and_keeps_their_names)
{
    open_market(&market, (struct capacities){4, 500, 100});
    for (int pass = 0; pass < 3; pass++) {
        APPLY('H', .locate = 7, .symbol = "IBM", .code = 'T');
        for (uint32_t i = 0; i < 500; i++)
            APPLY('A', .locate = 7, .reference = i, .side = i % 2, .price = i, .shares = 1);
        APPLY('P', .locate = 7, .price = 5, .shares = 1);
        APPLY('S', .code = 'E');
        market_reset(&market);
        const struct book *book = market_find(&market, "IBM");
        assert_true(book == market_book_at(&market, 0) && book->halts && !book->last_price);
        assert_true(!best_shares(book, BID) && !best_shares(book, ASK) && !market.closed);
        assert_int_equal(hp_pool_in_use(&market.pages) + market.ignored_adds, 0);
    }
}

static void assert_same_books(const struct book *a, const struct book *b)
{
    assert_memory_equal(a->symbol, b->symbol, SYMBOL_BYTES);
    assert_true(a->orders == b->orders && a->top_changes == b->top_changes &&
                a->volume == b->volume);
    assert_true(a->last_price == b->last_price && a->halts == b->halts);
    for (enum side side = BID; side <= ASK; side++)
        assert_true(best_price(a, side) == best_price(b, side) &&
                    best_shares(a, side) == best_shares(b, side));
}

static struct span random_message(uint16_t locates)
{
    /* Mostly a reference of the locate's own, as on a sound feed. */
    uint16_t locate = (uint16_t)random_under(locates);
    uint64_t references[2];
    for (int i = 0; i < 2; i++)
        references[i] = random_under(4) * 64 + (random_under(8) ? locate : random_under(locates));
    return encode((struct fields){"AAADEXUUP"[random_under(9)], locate, references[0],
                                  references[1], (enum side)random_under(2),
                                  (uint32_t)random_under(9), 1 + (uint32_t)random_under(3), "X",
                                  0});
}

TEST(messages_that_may_be_reordered_give_the_same_books)
{
    static struct market reordered;
    unsigned char packet[MOLD_MAX_BYTES];
    int allowed = 0;
    for (int round = 0; round < 40000; round++) {
        if (round % 400 == 0) {
            open_market(&market, (struct capacities){4, round % 800 ? 100 : 9, 200});
            open_market(&reordered, market.capacities);
        }
        struct run run = {.next = packet, .count = 3};
        for (size_t i = 0, at = 0; i < run.count; i++)
            at = mold_append(packet, at, random_message(4));
        bool may = itch_may_reorder(&reordered, &run);
        allowed += may;
        for (struct run rest = run; rest.count;)
            itch_apply(&market, run_take(&rest), &event);
        for (int turn = 0; turn < 2; turn++)
            for (struct run rest = run; rest.count;) {
                struct span message = run_take(&rest);
                if ((may && itch_locate(message) % 2) == turn)
                    itch_apply(&reordered, message, &event);
            }
        assert_int_equal(market.messages, reordered.messages);
        for (uint32_t index = 0; index < market_book_count(&market); index++)
            assert_same_books(market_book_at(&market, index), market_book_at(&reordered, index));
    }
    assert_in_range(allowed, 4000, 30000);
}

static struct source source;

static void close_source(void *unused)
{
    (void)unused;
    source_close(&source);
}

static void open_source(struct source_options options)
{
    memset(&source, 0, sizeof source);
    at_test_end(close_source, NULL);
    assert_ok(source_open(&source, &options, &err));
}

static struct span next_message(void)
{
    struct span message;
    assert_int_equal(source_next(&source, &message, &err), 1);
    return message;
}

TEST(the_generator_has_the_shape_of_a_real_day)
{
    static struct level levels[4000];
    static uint32_t by_locate[GENERATOR_SYMBOLS + 1];
    uint64_t by_type[256] = {0};
    uint64_t references = 0, lower = 0, last_reference = 0, stubs = 0;
    open_source((struct source_options){.seed = 1, .live_orders = 20000});
    for (int i = 0; i < 100000; i++)
        next_message();
    for (int i = 0; i < 500000; i++) {
        const unsigned char *message = next_message().data;
        uint16_t locate = get16(message + ITCH_LOCATE);
        const struct book *book = market_book_of(&source.market, locate);
        assert_true(!best_price(book, ASK) || best_price(book, BID) < best_price(book, ASK));
        by_type[message[0]]++;
        by_locate[locate]++;
        if (!strchr("AFU", message[0]))
            continue;
        uint64_t reference =
            get64(message + (message[0] == 'U' ? ITCH_REPLACE_REFERENCE : ITCH_REFERENCE));
        references++;
        lower += reference < last_reference;
        last_reference = reference;
        stubs += message[0] == 'A' && get32(message + ITCH_ADD_PRICE) > 1999000000;
    }
    assert_int_equal(hp_pool_in_use(&source.market.books), 8000);
    assert_int_equal(source.market.unknown_references + source.market.ignored_adds, 0);
    assert_in_range(market_order_count(&source.market), 19000, 20000);
    assert_in_range(1000 * lower / references, 325, 342);
    assert_true(last_reference > 8 * references && stubs > 100);
    assert_in_range(by_type['A'] / 500, 426, 446);
    assert_in_range(by_type['D'] / 500, 416, 436);
    assert_in_range(by_type['U'] / 500, 78, 84);
    assert_in_range(by_type['E'] / 500, 19, 23);
    assert_true(by_type['X'] && by_type['F'] && by_type['P'] && by_type['I'] && by_type['C']);

    /* Locate 1 is the busiest, and its book is deep. */
    const struct book *busiest = market_book_of(&source.market, 1);
    assert_true(by_locate[1] > 500000 / 20);
    assert_true(book_levels(busiest, BID, levels, 4000) > 60);
}

TEST(a_file_repeats_with_empty_books_between_passes)
{
    static unsigned char file[1 << 20];
    size_t size = 0;
    open_source((struct source_options){.seed = 2, .live_orders = 500});
    for (int i = 0; i < 20000; i++) {
        struct span message = next_message();
        put16(file + size, (uint16_t)message.size);
        memcpy(file + size + 2, message.data, message.size);
        size += 2 + message.size;
    }
    size_t live = market_order_count(&source.market);
    source_close(&source);

    open_source((struct source_options){.feed = write_file("day", file, size),
                                        .capacities = {8000, 500, 2000}});
    for (int pass = 0; pass < 3; pass++) {
        assert_memory_equal(next_message().data, file + 2, 12);
        for (int i = 1; i < 20000; i++)
            next_message();
        for (size_t i = 0; i < live; i++)
            assert_int_equal(next_message().data[0], 'D');
        assert_int_equal(market_order_count(&source.market), 0);
    }
    assert_int_equal(source.market.unknown_references + source.market.ignored_adds, 0);
}

TEST(watched_books_are_those_of_the_whole_feed)
{
    const char *symbols[] = {"KAB", "A", "NONE1234", "TOOLONG12", ""};
    open_source((struct source_options){.seed = 3, .live_orders = 2000});
    open_market(&market, (struct capacities){3, 2000, 1000});
    assert_int_equal(market_watch(&market, symbols, 4, &err), -ENOSPC);
    assert_int_equal(market_watch(&market, symbols + 3, 1, &err), -EINVAL);
    assert_int_equal(market_watch(&market, symbols + 4, 1, &err), -EINVAL);
    assert_ok(market_watch(&market, symbols, 3, &err));
    for (int i = 0; i < 100000; i++)
        assert_true(itch_apply(&market, next_message(), &event));
    assert_int_equal(market_book_count(&market), 2);
    for (int i = 0; i < 2; i++)
        assert_same_books(market_find(&market, symbols[i]),
                          market_find(&source.market, symbols[i]));
    assert_true(market_find(&market, "A")->top_changes > 100);
    assert_in_range(market.unwatched, 90000, 95000);
    assert_int_equal(market.unknown_references, 0);
}
