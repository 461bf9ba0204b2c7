// A user's strategy: bids once on each of the first ten books that have both sides.
#include "strategies/strategy.h"

#include <array>

namespace
{

constexpr std::array<strategy_key, 2> settings{{{"lot", 100, 1, 1000}, {}}};

void on_book(context *context, const book *book)
{
    auto &placed = *static_cast<int *>(strategy_state(context));
    auto &has_bid = *static_cast<bool *>(strategy_book_state(context, book));
    if (placed == 10 || has_bid || !best_price(book, BID) || !best_price(book, ASK))
        return;
    has_bid =
        strategy_place(context, book, BID, static_cast<uint32_t>(strategy_setting(context, 0)),
                       best_price(book, BID), MARKET_HOURS) != 0;
    placed += has_bid ? 1 : 0;
}

constexpr strategy first_ten = [] {
    strategy made{};
    made.name = "first_ten";
    made.settings = settings.data();
    made.state_bytes = sizeof(int);
    made.book_state_bytes = sizeof(bool);
    made.on_book = on_book;
    return made;
}();
STRATEGY(first_ten)

} // namespace
