#include "fuzz.h"
#include "venues/nasdaq/itch.h"

static void check_book(const struct book *book)
{
    for (enum side side = BID; side <= ASK; side++) {
        struct level levels[64] = {{0}};
        size_t count = book_levels(book, side, levels, 64);
        require(count <= book->orders && levels[0].price == best_price(book, side) &&
                levels[0].shares == best_shares(book, side));
        for (size_t i = 1; i < count; i++)
            require(key_of(side, levels[i].price) < key_of(side, levels[i - 1].price) &&
                    levels[i].shares);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct market market;
    struct market_event event;
    struct span input = {data, size}, message;
    require(!market_init(&market, fresh_arena(), &(struct capacities){8, 40, 10}, NULL));
    market.orders.seed = 1; /* so that a finding can be repeated */
    while (next_piece(&input, &message)) {
        if (!itch_apply(&market, message, &event) || !event.book)
            continue;
        check_book(event.book);
    }
    return 0;
}
