/* The books' parts against simple models, and the generator's shape. */
#include "test.h"

#include "book/ladder.h"
#include "feed/source.h"

TEST(a_ladder_equals_an_array_of_levels_at_any_depth)
{
    enum {
        KEYS = 6000
    };
    static uint64_t model[KEYS];
    static struct level levels[KEYS];
    struct hp_pool pages;
    struct page *root = NULL;
    assert_ok(hp_pool_init(&pages, test_arena(1 << 20), sizeof(struct page), 4000, NULL, &err));

    /* Grows at random, upwards and downwards in turn, emptying in between. */
    for (uint32_t step = 0; step < 360000; step++) {
        uint32_t phase = step / 60000;
        uint32_t key = phase == 2   ? step % KEYS
                       : phase == 4 ? KEYS - 1 - step % KEYS
                                    : (uint32_t)random_under(KEYS);
        if (phase % 2 && step % 60000 >= 60000 - KEYS)
            key = step % KEYS;
        if (model[key] && (phase % 2 || random_under(4) == 0)) {
            uint32_t shares = (uint32_t)(phase % 2 || random_under(2) ? model[key] : 1);
            assert_int_equal(ladder_subtract(&root, &pages, key, shares), model[key] -= shares);
        } else if (phase % 2 == 0) {
            assert_int_equal(ladder_add(&root, &pages, key, 100), model[key] += 100);
        }
        if (step % 1000 != 999)
            continue;
        size_t count = ladder_read(root, levels, KEYS);
        size_t at = 0;
        for (uint32_t wanted = KEYS; wanted--;) {
            if (!model[wanted])
                continue;
            assert_int_equal(levels[at].price, wanted);
            assert_int_equal(levels[at++].shares, model[wanted]);
        }
        assert_int_equal(at, count);
    }
    assert_null(root);
    assert_int_equal(hp_pool_in_use(&pages), 0);
    assert_true(hp_pool_high_water(&pages) > 500);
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
        const struct book *book =
            hp_pool_at(&source.market.books, source.market.book_by_locate[locate] - 1);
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
    assert_in_range(hp_pool_in_use(&source.market.resting.pool), 19000, 20000);
    assert_in_range(1000 * lower / references, 325, 342);
    assert_true(last_reference > 8 * references && stubs > 100);
    assert_in_range(by_type['A'] / 500, 426, 446);
    assert_in_range(by_type['D'] / 500, 416, 436);
    assert_in_range(by_type['U'] / 500, 78, 84);
    assert_in_range(by_type['E'] / 500, 19, 23);
    assert_true(by_type['X'] && by_type['F'] && by_type['P'] && by_type['I'] && by_type['C']);

    /* Locate 1 is the busiest, and its book is deep. */
    const struct book *busiest =
        hp_pool_at(&source.market.books, source.market.book_by_locate[1] - 1);
    assert_true(by_locate[1] > 500000 / 20);
    assert_true(ladder_read(busiest->sides[BID].root, levels, 4000) > 60);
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
    size_t live = hp_pool_in_use(&source.market.resting.pool);
    source_close(&source);

    open_source((struct source_options){.feed = write_file("day", file, size),
                                        .capacities = {8000, 500, 2000}});
    for (int pass = 0; pass < 3; pass++) {
        assert_memory_equal(next_message().data, file + 2, 12);
        for (int i = 1; i < 20000; i++)
            next_message();
        for (size_t i = 0; i < live; i++)
            assert_int_equal(next_message().data[0], 'D');
        assert_int_equal(hp_pool_in_use(&source.market.resting.pool), 0);
    }
    assert_int_equal(source.market.unknown_references + source.market.ignored_adds, 0);
}
