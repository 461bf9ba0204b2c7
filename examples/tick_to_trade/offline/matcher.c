#include "offline/matcher.h"
#include "common/units.h"

#include <errno.h>
#include <stdlib.h>

int matcher_open(struct matcher *matcher, const struct market *market, size_t max_orders,
                 struct matcher_calls calls, struct hp_error *err)
{
    *matcher = (struct matcher){
        market, calls, .books = calloc(market->capacities.symbols, sizeof *matcher->books)};
    matcher->lacks_memory = !matcher->books;
    int rc = matcher_check(matcher, err);
    if (!rc)
        rc = hp_arena_create(&matcher->arena, hp_timers_footprint(max_orders),
                             &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, err);
    return rc ? rc : hp_timers_init(&matcher->expiries, &matcher->arena, max_orders, 0, err);
}

static enum side opposite(enum side side)
{
    return side == BID ? ASK : BID;
}

/* Whether a price on that side is as good as another, or better. */
static bool reaches(enum side side, uint32_t price, uint32_t other)
{
    return side == BID ? price >= other : price <= other;
}

static struct matched_book *ours_in(const struct matcher *matcher, const struct book *book)
{
    return &matcher->books[book->index];
}

void matcher_remove(struct matcher *matcher, struct matched_order *order)
{
    if (!order->is_resting)
        return;
    struct matched_order **link = &ours_in(matcher, order->book)->best[order->side];
    while (*link != order)
        link = &(*link)->next;
    *link = order->next;
    order->is_resting = false;
    queues_leave(&ours_in(matcher, order->book)->queues, order->side, order->price);
    hp_timers_cancel(&matcher->expiries, order->expiry);
}

static void expire(struct matcher *matcher, struct matched_order *order)
{
    matcher_remove(matcher, order);
    matcher->calls.on_expiry(matcher->calls.context, order);
}

/* Returns the shares, which are at most those offered. */
static uint32_t fill(struct matcher *matcher, struct matched_order *order, uint64_t offered,
                     uint32_t price)
{
    uint32_t shares = offered < order->shares ? (uint32_t)offered : order->shares;
    bool is_maker = order->is_resting;
    if (!(order->shares -= shares))
        matcher_remove(matcher, order);
    matcher->calls.on_fill(matcher->calls.context, order, shares, price, is_maker);
    return shares;
}

/* The level at that depth of a side, or no shares if there is none. Ask for them in order. */
static struct level level_at(struct matcher *matcher, const struct book *book, enum side side,
                             size_t depth, size_t *copied)
{
    size_t wanted = depth ? 2 * depth : 1;
    if (depth == *copied && wanted > matcher->level_capacity) {
        struct level *levels = reallocarray(matcher->levels, wanted, sizeof *levels);
        matcher->lacks_memory |= !levels;
        if (!levels)
            return (struct level){0};
        matcher->levels = levels;
        matcher->level_capacity = wanted;
    }
    if (depth == *copied)
        *copied = book_levels(book, side, matcher->levels, wanted);
    return depth < *copied ? matcher->levels[depth] : (struct level){0};
}

static void note_taken(struct matcher *matcher, const struct book *book, enum side side,
                       struct level level, uint32_t shares)
{
    matcher->lacks_memory |=
        !queues_take(&ours_in(matcher, book)->queues, side, level, shares, ++matcher->stamp);
}

static void take(struct matcher *matcher, struct matched_order *order)
{
    const struct queues *queues = &ours_in(matcher, order->book)->queues;
    enum side side = opposite(order->side);
    for (size_t depth = 0, copied = 0; order->shares; depth++) {
        struct level level = level_at(matcher, order->book, side, depth, &copied);
        if (!level.shares || !reaches(order->side, order->price, level.price))
            return;
        uint64_t left = level.shares - queues_taken(queues, side, level.price);
        if (left)
            note_taken(matcher, order->book, side, level, fill(matcher, order, left, level.price));
    }
}

static void rest(struct matcher *matcher, struct matched_order *order, uint64_t now_ns)
{
    struct matched_order **link = &ours_in(matcher, order->book)->best[order->side];
    while (*link && reaches(order->side, (*link)->price, order->price))
        link = &(*link)->next;
    order->next = *link;
    *link = order;
    order->is_resting = true;
    matcher->lacks_memory |=
        !queues_join(&ours_in(matcher, order->book)->queues, order->side, order->price);
    order->stamp = ++matcher->stamp;
    order->ceiling = order->ahead = book_shares_at(order->book, order->side, order->price);
    order->expiry = (struct hp_timer){0};
    if (order->time_in_force_s < MARKET_HOURS)
        matcher->lacks_memory |=
            !hp_timers_set(&matcher->expiries, now_ns + order->time_in_force_s * NS_PER_S,
                           (uintptr_t)order, &order->expiry);
}

static bool is_out_of_hours(const struct market *market, const struct matched_order *order)
{
    return market->closed || (market->after_hours && order->time_in_force_s == MARKET_HOURS);
}

void matcher_enter(struct matcher *matcher, struct matched_order *order, uint64_t now_ns)
{
    bool is_late = is_out_of_hours(matcher->market, order);
    order->is_resting = false;
    if (!is_late && !order->book->halts)
        take(matcher, order);
    if (order->shares && (is_late || order->time_in_force_s == IMMEDIATE_OR_CANCEL))
        expire(matcher, order);
    else if (order->shares)
        rest(matcher, order, now_ns);
}

void matcher_on_time(struct matcher *matcher, uint64_t now_ns)
{
    for (uint64_t word; hp_timers_expire(&matcher->expiries, now_ns, &word);)
        expire(matcher,
               (struct matched_order *)(uintptr_t)word); /* NOLINT(performance-no-int-to-ptr) */
}

/* The order that traded would have had to wait for those of ours that are ahead of it. */
static void on_execution(struct matcher *matcher, const struct market_event *event, uint64_t stamp)
{
    struct matched_order *const *best = &ours_in(matcher, event->book)->best[event->side];
    uint32_t price = event->reduced.price;
    for (uint32_t left = event->reduced.shares;
         left && *best && reaches(event->side, (*best)->price, price) &&
         ((*best)->price != price || (*best)->stamp < stamp);)
        left -= fill(matcher, *best, left, (*best)->price);
}

/* The shares that trade with us stay in the feed, so they count as taken. */
static void on_crossing_add(struct matcher *matcher, const struct market_event *event)
{
    enum side our_side = opposite(event->side);
    struct matched_order *const *best = &ours_in(matcher, event->book)->best[our_side];
    uint32_t left = event->added.shares;
    while (left && *best && reaches(our_side, (*best)->price, event->added.price))
        left -= fill(matcher, *best, left, (*best)->price);
    if (left == event->added.shares)
        return;
    struct level level;
    size_t depth = 0, copied = 0;
    do
        level = level_at(matcher, event->book, event->side, depth++, &copied);
    while (level.shares && level.price != event->added.price);
    if (level.shares)
        note_taken(matcher, event->book, event->side, level, event->added.shares - left);
}

static void on_add(struct matcher *matcher, const struct market_event *event)
{
    matcher->lacks_memory |=
        !queues_note_add(&ours_in(matcher, event->book)->queues, event, ++matcher->stamp);
    if (!event->book->halts)
        on_crossing_add(matcher, event);
}

/* The book is still as before the trade. One at a price where it shows nothing was with a hidden
 * order. The shares ahead of us trade first.
 */
static void on_level_trade(struct matcher *matcher, const struct market_event *event)
{
    struct matched_book *ours = ours_in(matcher, event->book);
    uint32_t price = event->added.price, traded = event->added.shares, given = 0;
    enum side side = book_shares_at(event->book, BID, price) ? BID : ASK;
    if (!book_shares_at(event->book, side, price))
        return;
    queues_note_level(&ours->queues, side, price, traded, UINT64_MAX);
    for (struct matched_order *order = ours->best[side], *next;
         order && reaches(side, order->price, price); order = next) {
        uint64_t ahead = order->price == price ? order->ahead : 0;
        next = order->next;
        order->ahead -= least(ahead, traded);
        if (traded > ahead + given && !event->book->halts)
            given += fill(matcher, order, traded - ahead - given, order->price);
    }
}

/* Shares that leave without a trade were behind us, unless too few are left for that. An opposite
 * level that crosses us trades the shares of it that we have not taken before.
 */
static void on_level(struct matcher *matcher, const struct market_event *event)
{
    struct matched_book *ours = ours_in(matcher, event->book);
    const struct level level = {event->added.price, event->added.shares};
    enum side side = event->side, our_side = opposite(side);
    queues_note_level(&ours->queues, side, level.price, 0, level.shares);
    for (struct matched_order *order = ours->best[side];
         order && reaches(side, order->price, level.price); order = order->next)
        order->ceiling = order->price == level.price ? level.shares : order->ceiling;

    struct matched_order *const *best = &ours->best[our_side];
    uint64_t offered = level.shares - queues_taken(&ours->queues, side, level.price),
             left = offered;
    while (left && *best && reaches(our_side, (*best)->price, level.price) && !event->book->halts)
        left -= fill(matcher, *best, left, (*best)->price);
    if (left < offered)
        note_taken(matcher, event->book, side, level, (uint32_t)(offered - left));
}

/* An event's levels already lack the shares of all its trades, so they count after those. */
static void on_staged(struct matcher *matcher, const struct market_event *event)
{
    (event->staging == STAGED_TRADE ? on_level_trade : on_level)(matcher, event);
    for (enum side side = BID; side <= ASK && event->staging == STAGED_LAST_LEVEL; side++)
        for (struct matched_order *order = ours_in(matcher, event->book)->best[side]; order;
             order = order->next)
            order->ahead = least(order->ahead, order->ceiling);
}

static void expire_out_of_hours(struct matcher *matcher)
{
    const struct market *market = matcher->market;
    if (matcher->was_after_hours == market->after_hours && matcher->was_closed == market->closed)
        return;
    matcher->was_after_hours = market->after_hours;
    matcher->was_closed = market->closed;
    for (size_t i = 0; i < (size_t)2 * market_book_count(market); i++) {
        for (struct matched_order *order = matcher->books[i / 2].best[i % 2], *next; order;
             order = next) {
            next = order->next;
            if (is_out_of_hours(market, order))
                expire(matcher, order);
        }
    }
}

/* An auction's executions, and trades with hidden orders, are not both a reduction and a print. */
void matcher_on_change(struct matcher *matcher, const struct market_event *event)
{
    if (!event->book) {
        expire_out_of_hours(matcher);
        return;
    }
    if (event->staging) {
        on_staged(matcher, event);
        return;
    }
    if (event->reduced.shares) {
        uint64_t stamp = queues_note_reduction(&ours_in(matcher, event->book)->queues, event);
        if (event->print_shares && !event->book->halts)
            on_execution(matcher, event, stamp);
    }
    if (event->added.shares)
        on_add(matcher, event);
}

int matcher_check(const struct matcher *matcher, struct hp_error *err)
{
    return matcher->lacks_memory ? hp_error_set(err, -ENOMEM, HP_CAUSE_NO_SPACE, NULL,
                                                "the matcher ran out of memory")
                                 : 0;
}

void matcher_close(struct matcher *matcher)
{
    for (size_t i = 0; matcher->books && i < matcher->market->capacities.symbols; i++)
        queues_free(&matcher->books[i].queues);
    free(matcher->books);
    free(matcher->levels);
    hp_arena_destroy(&matcher->arena);
    *matcher = (struct matcher){0};
}
