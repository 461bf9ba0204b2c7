#include "fuzz.h"
#include "settings.h"

static void check_book(const struct book *book)
{
    for (int side = BID; side <= ASK; side++) {
        struct level levels[64] = {{0}};
        size_t count = ladder_read(book->sides[side].root, levels, 64);
        require(count <= book->orders && levels[0].key == book->sides[side].best_key &&
                levels[0].shares == book->sides[side].best_shares);
        for (size_t i = 1; i < count; i++)
            require(levels[i].key < levels[i - 1].key && levels[i].shares);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct market market;
    struct market_event event;
    struct order order;
    struct span input = {data, size}, message;
    require(!market_init(&market, fresh_arena(), &(struct capacities){8, 40, 10}, NULL));
    while (next_piece(&input, &message)) {
        if (!market_apply(&market, message, &event) || !event.book)
            continue;
        check_book(event.book);
        if (strategy_decide(&demo_settings.strategy, &event, &order))
            require(order.price && !event.book->halts);
    }
    return 0;
}
