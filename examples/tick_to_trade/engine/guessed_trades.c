/* Which trades of the feed are ours. */
#include "engine/guessed_trades.h"
#include "book/levels.h"

static struct unmatched *find_unmatched(struct guesses *all, uint64_t symbol, uint32_t price)
{
    for (struct unmatched *item = all->unmatched; item < all->unmatched + all->unmatched_count;
         item++)
        if (item->symbol == symbol && item->price == price)
            return item;
    return NULL;
}

void guesses_add_unmatched(struct own *own, uint64_t symbol, uint32_t price, int32_t shares)
{
    struct guesses *all = own->guesses;
    struct unmatched *item = find_unmatched(all, symbol, price);
    if (!item && all->unmatched_count == MAX_UNMATCHED) {
        own->overflows++;
        return;
    }
    if (!item)
        *(item = &all->unmatched[all->unmatched_count++]) = (struct unmatched){symbol, 0, price, 0};
    item->due_ns = due_in(all, FEED_PATIENCE_NS);
    item->shares = (int32_t)((uint32_t)item->shares + (uint32_t)shares);
    if (!item->shares)
        *item = all->unmatched[--all->unmatched_count];
}

void guesses_forget_unmatched(struct guesses *all)
{
    for (size_t i = all->unmatched_count; i--;) {
        if (all->unmatched[i].due_ns <= all->now_ns)
            all->unmatched[i] = all->unmatched[--all->unmatched_count];
        else
            all->due_ns = least(all->due_ns, all->unmatched[i].due_ns);
    }
}

static bool matches_a_fill(struct own *own, const struct own_held *trade)
{
    uint64_t symbol = word_of(trade->book->symbol);
    const struct unmatched *fills = find_unmatched(own->guesses, symbol, trade->price);
    if (!fills || fills->shares < (int64_t)trade->shares)
        return false;
    guesses_add_unmatched(own, symbol, trade->price, -(int32_t)trade->shares);
    own->prints++;
    return true;
}

/* An order that the feed has added with all its open shares has no more trades on arrival. Where
 * the feed has no orders, any trade at the price of one that rests may be its execution.
 */
static bool may_have_caused(const struct own *own, const struct guess *guess,
                            const struct own_held *trade)
{
    uint64_t now_ns = own->guesses->now_ns;
    bool is_within_limit = key_of(guess->side, guess->price) >= key_of(guess->side, trade->price);
    if (guess->number >= trade->requests_end || !guess->open || !is_within_limit)
        return false;
    if (now_ns < guess->taking_ns && guess->open > guess->shown && guess->open >= trade->shares)
        return true;
    return own->market->has_levels && guess->was_shown && guess->price == trade->price &&
           now_ns <
               trade->tick.now_ns + (trade->exceeds_others ? FEED_PATIENCE_NS : REPLY_PATIENCE_NS);
}

/* A trade also waits behind the earlier ones of its book, so that they keep their order. */
static bool is_in_doubt(struct own *own, const struct own_held *trade, size_t held_before)
{
    for (const struct own_held *held = own->guesses->held; held_before--; held++)
        if (held->book == trade->book)
            return true;
    FOR_EACH_GUESS(guess, own->guesses, word_of(trade->book->symbol)) {
        if (may_have_caused(own, guess, trade))
            return true;
    }
    return false;
}

bool guesses_pass_trade(struct own *own, const struct book *book, const struct staged *staged,
                        const struct tick *tick)
{
    struct own_held trade = {HELD_PRINT,
                             .book = book,
                             .match = staged->match,
                             .price = staged->price,
                             .shares = staged->shares,
                             .requests_end = own->end,
                             .tick = *tick};
    own->guesses->now_ns = tick->now_ns;
    if (matches_a_fill(own, &trade))
        return false;
    if (!is_in_doubt(own, &trade, own->held_count))
        return true;
    trade.exceeds_others = trade.shares > book_shares_at(book, BID, trade.price) +
                                              book_shares_at(book, ASK, trade.price);
    own->overflows += own->held_count == OWN_HELD;
    if (own->held_count < OWN_HELD)
        own->guesses->held[own->held_count++] = trade;
    due_in(own->guesses, REPLY_PATIENCE_NS);
    return false;
}

uint64_t guesses_held_shares(const struct own *own, const struct book *book, uint32_t price)
{
    uint64_t shares = 0;
    for (const struct own_held *held = own->guesses->held;
         held < own->guesses->held + own->held_count; held++)
        shares += held->book == book && held->price == price ? held->shares : 0;
    return shares;
}

/* The shares that left with it were taken for ours, and were not. */
static void let_go(struct own *own, const struct own_held *trade, own_teller tell, void *listener)
{
    struct market_event event = {.book = trade->book};
    ((struct book *)trade->book)->volume += trade->shares;
    FOR_EACH_GUESS(guess, own->guesses, word_of(trade->book->symbol)) {
        if (guess->price == trade->price && guess->was_shown && !guess->owed &&
            !guess->is_leaving && guess->shown < guess->open)
            guess->due_ns = due_in(own->guesses, 0);
    }
    market_note_print(trade->price, trade->shares, trade->match, &event);
    tell(listener, &event, &trade->tick);
}

void guesses_release_trades(struct own *own, own_teller tell, void *listener)
{
    struct own_held *held = own->guesses->held;
    size_t kept = 0;
    own->has_news = false;
    for (size_t i = 0; i < own->held_count; i++) {
        if (matches_a_fill(own, &held[i]))
            continue;
        if (is_in_doubt(own, &held[i], kept))
            held[kept++] = held[i];
        else
            let_go(own, &held[i], tell, listener);
    }
    own->held_count = kept;
}
