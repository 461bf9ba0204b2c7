#include "engine/own.h"
#include "book/update.h"
#include "common/units.h"
#include "engine/guesses.h"

#include <errno.h>

/* A feed that has not shown an order this long after its acceptance may never show it. */
#define PATIENCE_NS NS_PER_S

#define EITHER_SIDE 2 /* of a trade with a hidden order */

static size_t tables_bytes(bool must_guess)
{
    return must_guess ? sizeof(struct guesses) : sizeof(struct own_tables);
}

size_t own_footprint(bool must_guess)
{
    return tables_bytes(must_guess) + HP_CACHE_LINE_BYTES;
}

int own_init(struct own *own, struct hp_arena *arena, struct market *market, bool must_guess,
             struct hp_error *err)
{
    void *tables = hp_arena_alloc(arena, tables_bytes(must_guess), HP_CACHE_LINE_BYTES);
    if (!tables)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL, "no room to track our orders");
    memset(tables, 0, tables_bytes(must_guess));
    *own = (struct own){market, must_guess ? NULL : tables, must_guess ? tables : NULL, .first = 1,
                        .end = 1};
    return 0;
}

static size_t spread(uint64_t value, size_t limit)
{
    return ((value ^ value >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 44) % limit;
}

/* NULL if the number is not there. Each is kept plus one, so that 0 can mean a free place. */
static uint64_t *recent_find(struct recent *recent, uint64_t number)
{
    uint64_t *bucket = recent->buckets[spread(number, RECENT_BUCKETS)];
    for (size_t way = 0; number < UINT64_MAX && way < RECENT_WAYS; way++)
        if (bucket[way] == number + 1)
            return &bucket[way];
    return NULL;
}

static void recent_add(struct recent *recent, uint64_t number)
{
    uint64_t *bucket = recent->buckets[spread(number, RECENT_BUCKETS)];
    if (recent_find(recent, number))
        return;
    memmove(bucket + 1, bucket, (RECENT_WAYS - 1) * sizeof *bucket);
    bucket[0] = number + 1;
}

static uint64_t word_of(const char *symbol)
{
    uint64_t word;
    memcpy(&word, symbol, sizeof word);
    return word;
}

/* The next unsettled request in that symbol after the given one, newest first, or with NULL the
 * first. It takes the settled ones out of the chain as it goes.
 */
static struct own_request *next_request(struct own *own, const char *symbol,
                                        struct own_request *after)
{
    uint64_t word = word_of(symbol);
    uint64_t *link = after ? &after->older : &own->tables->newest[spread(word, OWN_CHAINS)];
    while (own->unsettled && *link >= own->first) {
        struct own_request *request = &own->tables->requests[*link % OWN_REQUESTS];
        if (!request->handle)
            *link = request->older;
        else if (request->symbol == word)
            return request;
        else
            link = &request->older;
    }
    return NULL;
}

#define FOR_EACH_REQUEST(request, own, symbol)                                                     \
    for (struct own_request * (request) = NULL; ((request) = next_request(own, symbol, request));)

static void settle(struct own *own, struct own_request *request)
{
    own->unsettled -= request->handle != 0;
    request->handle = 0;
    own->has_news = own->held_count;
}

/* The feed adds what is left of an order after its trades on arrival. Once the replies have brought
 * the order down to that many shares, they have named all those trades.
 */
static void settle_if_known(struct own *own, struct own_request *request)
{
    if (request->is_accepted && request->open_shares <= request->shown_shares)
        settle(own, request);
}

static void note_request(struct own *own, const struct order_news *news)
{
    const struct own_request *latest = next_request(own, news->symbol, NULL);
    uint64_t symbol = word_of(news->symbol);
    uint64_t *newest = &own->tables->newest[spread(symbol, OWN_CHAINS)];
    struct own_request *request = &own->tables->requests[own->end % OWN_REQUESTS];
    if (latest && latest->id == news->id)
        return;
    if (own->end - own->first == OWN_REQUESTS) {
        own->overflows += request->handle && !request->is_accepted;
        settle(own, request);
        own->first++;
    }
    *request = (struct own_request){.handle = news->handle,
                                    .id = news->id,
                                    .symbol = symbol,
                                    .until_ns = UINT64_MAX,
                                    .number = own->end,
                                    .older = *newest,
                                    .price = news->price,
                                    .shares = news->shares,
                                    .side = news->side,
                                    .may_rest = news->may_rest};
    *newest = own->end++;
    own->unsettled++;
    own->has_rested |= news->may_rest;
}

static bool hold(struct own *own, struct own_held held)
{
    bool has_room = own->held_count < OWN_HELD;
    if (has_room)
        own->tables->held[own->held_count++] = held;
    own->overflows += !has_room;
    return has_room;
}

/* NULL unless the order is among the first count that are held. */
static const struct own_held *held_order(const struct own *own, size_t count, uint64_t reference)
{
    for (const struct own_held *held = own->tables->held; count--; held++)
        if (held->kind == HELD_ORDER && held->reference == reference)
            return held;
    return NULL;
}

/* Returns the shares with which the feed has added the order, or 0 if it has not yet. The order is
 * still in the book if the venue gave it another price than we asked, or if an earlier run sent it.
 */
static uint32_t claim(struct own *own, uint64_t reference)
{
    const struct own_held *held = held_order(own, own->held_count, reference);
    struct market_order order;
    struct market_event event;
    recent_add(&own->tables->references, reference);
    own->has_rested = true;
    if (held || !market_find_order(own->market, reference, &order))
        return held ? held->shares : 0;
    market_conceal(own->market, reference, true, &event);
    own->orders += event.book != NULL;
    if (event.book)
        hold(own, (struct own_held){HELD_TOP, .book = event.book, .is_at_top = event.top_changed});
    return order.shares;
}

void own_hear(void *listener, const struct order_news *news, uint64_t now_ns)
{
    struct own *own = listener;
    if (own->guesses) {
        guesses_hear(own, news, now_ns);
        return;
    }
    if (news->kind == NEWS_SENT) {
        note_request(own, news);
        return;
    }
    for (uint64_t number = own->first; news->kind == NEWS_CAUGHT_UP && number < own->end; number++)
        settle(own, &own->tables->requests[number % OWN_REQUESTS]);
    uint32_t shown_shares = news->has_reference && news->may_rest ? claim(own, news->reference) : 0;
    if (news->match) {
        recent_add(&own->tables->matches, news->match);
        own->unseen++;
    }
    own->has_news = own->held_count;
    FOR_EACH_REQUEST(request, own, news->symbol) {
        if (request->handle != news->handle)
            continue;
        bool is_answer = request->id == news->id;
        if (is_answer && news->kind == NEWS_ACCEPTED) {
            request->is_accepted = true;
            request->until_ns = request->may_rest ? now_ns + PATIENCE_NS : UINT64_MAX;
            request->reference = news->reference;
            request->shown_shares = shown_shares;
        }
        request->open_shares = news->shares;
        /* Replies come in order, so an answer to a replacement follows all those to the order. */
        if (!news->shares || (is_answer ? news->kind == NEWS_REJECTED : request->id < news->id))
            settle(own, request);
        else
            settle_if_known(own, request);
    }
}

static bool is_within_limit(const struct own_request *request, uint32_t price)
{
    return request->side == BID ? price <= request->price : price >= request->price;
}

/* A venue may move an order back from its limit, so that it does not cross another venue's price.
 */
static bool could_be_our_order(struct own *own, const struct own_held *order)
{
    FOR_EACH_REQUEST(request, own, order->book->symbol) {
        if (request->number < order->requests_end && request->may_rest && !request->is_accepted &&
            request->side == order->side &&
            (request->price == order->price ||
             (order->is_at_top && is_within_limit(request, order->price))) &&
            request->shares >= order->shares)
            return true;
    }
    return false;
}

static bool could_be_our_take(struct own *own, const struct own_held *print)
{
    FOR_EACH_REQUEST(request, own, print->book->symbol) {
        if (request->number < print->requests_end && request->side != print->side &&
            request->shares >= print->shares && is_within_limit(request, print->price))
            return true;
    }
    return false;
}

/* A print waits for the order that it executed, and for its book's earlier prints. */
static bool print_must_wait(struct own *own, const struct own_held *print, size_t held_before)
{
    for (const struct own_held *held = own->tables->held; held_before--; held++)
        if (held->book == print->book &&
            (held->kind == HELD_PRINT || (held->kind == HELD_ORDER && print->side != EITHER_SIDE &&
                                          held->reference == print->reference)))
            return true;
    return could_be_our_take(own, print);
}

/* Ask once for each print, since it forgets the match. */
static bool is_our_print(struct own *own, const struct own_held *print)
{
    uint64_t *match =
        own->unseen || own->has_rested ? recent_find(&own->tables->matches, print->match) : NULL;
    if (match) {
        *match = 0;
        own->unseen -= own->unseen > 0;
    }
    return match || (own->has_rested && print->side != EITHER_SIDE &&
                     recent_find(&own->tables->references, print->reference));
}

/* An order that is concealed, and not in doubt, is ours. */
static bool reduced_our_order(const struct own *own, const struct market_event *event)
{
    return event->was_concealed && !held_order(own, own->held_count, event->reduced.reference);
}

void own_screen_add(struct own *own, struct market_event *event)
{
    bool is_known = recent_find(&own->tables->references, event->added.reference);
    if (!is_known && !event->was_concealed && !next_request(own, event->book->symbol, NULL))
        return;
    const struct own_held order = {HELD_ORDER,
                                   event->side,
                                   event->book,
                                   event->added.reference,
                                   .price = event->added.price,
                                   .shares = event->added.shares,
                                   .is_at_top = event->top_changed,
                                   .requests_end = own->end};
    if (is_known) {
        FOR_EACH_REQUEST(request, own, event->book->symbol) {
            request->shown_shares = request->is_accepted && request->reference == order.reference
                                        ? order.shares
                                        : request->shown_shares;
            settle_if_known(own, request);
        }
        own->orders++;
    } else if (could_be_our_order(own, &order)) {
        if (!hold(own, order))
            return;
    } else if (reduced_our_order(own, event)) {
        own->orders++;
    } else {
        return;
    }
    market_take_back_add(own->market, event);
}

void own_screen_print(struct own *own, struct market_event *event, const struct tick *tick)
{
    const struct own_held print = {
        HELD_PRINT,          event->reduced.shares ? event->side : EITHER_SIDE,
        event->book,         event->reduced.reference,
        event->match,        event->print_price,
        event->print_shares, own->end,
        .tick = *tick};
    bool is_ours = is_our_print(own, &print) || reduced_our_order(own, event);
    own->prints += is_ours;
    if (!is_ours && !print_must_wait(own, &print, own->held_count))
        return;
    /* With no room to hold it, the print is lost. That is safer than showing one that may be ours.
     */
    if (!is_ours)
        hold(own, print);
    market_take_back_print(event);
}

bool own_poll(struct own *own, uint64_t now_ns)
{
    bool has_given_up = false;
    if (own->guesses)
        return guesses_poll(own, now_ns);
    for (; own->first < own->end; own->first++) {
        struct own_request *request = &own->tables->requests[own->first % OWN_REQUESTS];
        if (request->handle && now_ns < request->until_ns)
            break;
        if (request->handle) {
            settle(own, request);
            has_given_up = true;
        }
    }
    return has_given_up || own->has_news;
}

enum verdict_on_held {
    STILL_IN_DOUBT,
    OURS,
    ANOTHERS,
};

static enum verdict_on_held judge(struct own *own, const struct own_held *held, size_t held_before)
{
    if (held->kind == HELD_TOP)
        return ANOTHERS;
    bool is_order = held->kind == HELD_ORDER;
    if (is_order ? recent_find(&own->tables->references, held->reference) != NULL
                 : is_our_print(own, held)) {
        ++*(is_order ? &own->orders : &own->prints);
        return OURS;
    }
    return (is_order ? could_be_our_order(own, held) : print_must_wait(own, held, held_before))
               ? STILL_IN_DOUBT
               : ANOTHERS;
}

static struct market_event put_back(struct own *own, const struct own_held *held)
{
    struct market_event event = {.book = held->book};
    if (held->kind == HELD_ORDER) {
        market_conceal(own->market, held->reference, false, &event);
    } else if (held->kind == HELD_PRINT) {
        ((struct book *)held->book)->volume += held->shares;
        market_note_print(held->price, held->shares, held->match, &event);
    } else {
        event.top_changed = held->is_at_top;
    }
    return event;
}

void own_release(struct own *own, own_teller tell, void *listener)
{
    if (own->guesses) {
        guesses_release(own, tell, listener);
        return;
    }
    struct own_held *held = own->tables->held;
    size_t kept = 0;
    for (size_t i = 0; i < own->held_count; i++) {
        enum verdict_on_held verdict = judge(own, &held[i], kept);
        if (verdict == STILL_IN_DOUBT)
            held[kept++] = held[i];
        if (verdict != ANOTHERS)
            continue;
        struct market_event event = put_back(own, &held[i]);
        if (event.book)
            tell(listener, &event, held[i].kind == HELD_PRINT ? &held[i].tick : NULL);
    }
    own->held_count = kept;
    own->has_news = false;
}
