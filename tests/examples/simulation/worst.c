/* A strategy that does its worst: at every chance it places, replaces and cancels at random. */
#include "strategies/strategy.h"

#define KEPT_HANDLES 16

struct state {
    uint64_t random;
    order_handle handles[KEPT_HANDLES];
};

static uint32_t draw(struct state *state, uint32_t count)
{
    state->random = state->random * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state->random >> 33) % count;
}

static void act(struct context *context, const struct book *book)
{
    static const uint32_t times_in_force[] = {
        0, 0, 1, 86400, 100000, MARKET_HOURS, MARKET_HOURS, SYSTEM_HOURS};
    struct state *state = strategy_state(context);
    state->random += strategy_now_ns(context);
    for (uint32_t left = 1 + draw(state, 3); left; left--) {
        order_handle *handle = &state->handles[draw(state, KEPT_HANDLES)];
        uint32_t reach = draw(state, 4) ? 10 : 2000, luck = draw(state, 10);
        uint32_t price = best_price(book, (enum side)draw(state, 2)) +
                         100 * draw(state, 2 * reach) - 100 * reach + !draw(state, 50);
        uint32_t shares = draw(state, 120);
        if (luck < 6) {
            order_handle placed = strategy_place(context, book, (enum side)draw(state, 2), shares,
                                                 price, times_in_force[draw(state, 8)]);
            *handle = placed ? placed : *handle;
        } else if (luck < 9) {
            strategy_replace(context, *handle, shares, price);
        } else {
            strategy_cancel(context, *handle);
        }
    }
}

static void on_trade(struct context *context, const struct book *book, uint32_t price,
                     uint32_t shares)
{
    strategy_place(context, book, BID, shares, price, IMMEDIATE_OR_CANCEL);
}

static void on_fate(struct context *context, const struct fate *fate)
{
    act(context, fate->book);
}

static const struct strategy worst = {.name = "worst",
                                      .state_bytes = sizeof(struct state),
                                      .on_book = act,
                                      .on_trade = on_trade,
                                      .on_fate = on_fate};
STRATEGY(worst)
