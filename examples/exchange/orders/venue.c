#include "orders/venue.h"
#include "random.h"
#include "venues/nasdaq/itch.h"

size_t venue_footprint(void)
{
    return KEPT_ORDERS * (sizeof(struct venue_order) + sizeof(uint64_t) + sizeof(uint32_t)) +
           KEPT_REPLIES * sizeof(struct kept_reply) + sizeof(uint64_t);
}

static void on_fill(void *venue, struct matched_order *order, uint32_t shares, uint32_t price,
                    bool is_maker)
{
    (void)is_maker;
    venue_fill(venue, (struct venue_order *)order, shares, price, 'E');
}

static void on_expiry(void *venue, struct matched_order *order)
{
    venue_cancel(venue, (struct venue_order *)order, order->shares,
                 order->time_in_force_s == IMMEDIATE_OR_CANCEL ? 'I' : 'T');
}

int venue_init(struct venue *venue, struct hp_arena *arena, const struct venue_options *options,
               const struct market *market, uint64_t seed, struct hp_error *err)
{
    *venue = (struct venue){.options = *options,
                            .version = options->version == VENUE_OUCH50 ? &ouch50 : &ouch42,
                            .random = seed};
    venue->orders = hp_arena_alloc(arena, KEPT_ORDERS * sizeof *venue->orders, sizeof(uint64_t));
    venue->newest = hp_arena_alloc(arena, KEPT_ORDERS * sizeof *venue->newest, sizeof(uint64_t));
    venue->live = hp_arena_alloc(arena, KEPT_ORDERS * sizeof *venue->live, sizeof(uint32_t));
    venue->replies = hp_arena_alloc(arena, KEPT_REPLIES * sizeof *venue->replies, 1);
    return matcher_open(&venue->matcher, market, KEPT_ORDERS,
                        (struct matcher_calls){on_fill, on_expiry, venue}, err);
}

void venue_close(struct venue *venue)
{
    matcher_close(&venue->matcher);
}

void venue_on_feed(struct venue *venue, struct span message, const struct market_event *event)
{
    uint64_t feed_ns = venue->levels ? 0 : itch_time_ns(message);
    venue->feed_ns = feed_ns ? feed_ns : venue->feed_ns;
    matcher_on_event(&venue->matcher, event);
}

void venue_on_time(struct venue *venue, uint64_t now_ns)
{
    matcher_on_time(&venue->matcher, venue->now_ns = now_ns);
}

static uint64_t *bucket_of(const struct venue *venue, const unsigned char *id)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < venue->version->id_bytes; i++)
        hash = hash * 257 + id[i];
    return &venue->newest[(hash ^ hash >> 16) % KEPT_ORDERS];
}

struct venue_order *venue_find(const struct venue *venue, const unsigned char *id)
{
    uint64_t number = *bucket_of(venue, id);
    while (number && venue->order_count - number < KEPT_ORDERS) {
        struct venue_order *order = &venue->orders[number % KEPT_ORDERS];
        if (!memcmp(order->id, id, venue->version->id_bytes))
            return order;
        number = order->older;
    }
    return NULL;
}

/* In OUCH 5.0 the seconds are an option. We take them only as the first one. */
static uint32_t seconds_in_force(const struct venue *venue, struct span message,
                                 const struct ouch_layout *at)
{
    const unsigned char *option = message.data + at->size;
    unsigned char code = message.data[at->time_in_force];
    if (venue->version == &ouch42)
        return get32(message.data + at->time_in_force);
    if (code == '6' && message.size >= at->size + (size_t)OUCH_SECONDS_TO_LIVE_BYTES &&
        option[1] == OUCH_SECONDS_TO_LIVE_TAG)
        return get32(option + 2);
    return code == '3' ? IMMEDIATE_OR_CANCEL : code == '0' ? MARKET_HOURS : SYSTEM_HOURS;
}

/* Uses the request's id up. NULL if it has been used, which a venue passes over in silence. */
static struct venue_order *add_order(struct venue *venue, struct span request,
                                     const struct ouch_layout *at)
{
    const unsigned char *message = request.data;
    const unsigned char *id = message + at->id;
    bool is_number = venue->version == &ouch50;
    if (is_number ? get32(id) <= venue->highest_number : venue_find(venue, id) != NULL) {
        venue->repeats++;
        return NULL;
    }
    venue->highest_number = is_number ? get32(id) : 0;
    struct venue_order *order = &venue->orders[++venue->order_count % KEPT_ORDERS];
    if (order->shares)
        venue_cancel(venue, order, order->shares, 'T');
    uint64_t price = ouch_read_price(venue->version, message + at->price);
    uint64_t *bucket = bucket_of(venue, id);
    *order = (struct venue_order){.matched.time_in_force_s = seconds_in_force(venue, request, at),
                                  .reference = FIRST_OWN_NUMBER + venue->order_count,
                                  .time_in_force = is_number ? message[at->time_in_force]
                                                             : get32(message + at->time_in_force),
                                  .price = price > OUCH_MAX_PRICE ? 0 : (uint32_t)price,
                                  .older = *bucket};
    memcpy(order->id, id, venue->version->id_bytes);
    *bucket = venue->order_count;
    return order;
}

static bool rejects(struct venue *venue, const struct venue_order *order, uint32_t shares)
{
    if (shares && shares <= OUCH_MAX_SHARES && order->price &&
        market_find(venue->matcher.market, order->symbol) &&
        !happens(&venue->random, venue->options.reject))
        return false;
    venue_reply(venue, 'J', order, 0, venue->version == &ouch42 ? 'O' : 6);
    venue->rejects++;
    return true;
}

static enum request_kind work(struct venue *venue, struct venue_order *order, uint32_t shares)
{
    order->matched.book = market_find(venue->matcher.market, order->symbol);
    order->matched.side = order->side == 'B' ? BID : ASK;
    order->matched.price = order->price;
    venue_resize(venue, order, shares);
    matcher_enter(&venue->matcher, &order->matched, venue->now_ns);
    if (order->shares)
        venue_show_add(venue, order);
    venue_show_cancel(venue, venue->replaced, 0);
    venue->replaced = NULL;
    if (happens(&venue->random, venue->options.rare))
        venue_stir(venue, venue->now_ns);
    return ORDER_TAKEN;
}

static enum request_kind enter(struct venue *venue, struct span request,
                               const struct ouch_layout *at)
{
    const unsigned char *message = request.data;
    struct venue_order *order = add_order(venue, request, at);
    uint32_t shares = get32(message + at->shares);
    if (!order)
        return ORDER_REJECTED;
    order->side = message[at->side];
    memcpy(order->symbol, message + at->symbol, SYMBOL_BYTES);
    if (rejects(venue, order, shares))
        return ORDER_REJECTED;
    if (happens(&venue->random, venue->options.rare / 8))
        shares = 0;
    venue_reply(venue, 'A', order, shares, 0);
    venue->accepts++;
    return work(venue, order, shares);
}

static enum request_kind replace(struct venue *venue, struct span request,
                                 const struct ouch_layout *at)
{
    const unsigned char *message = request.data;
    struct venue_order *order = add_order(venue, request, at);
    struct venue_order *old = venue_find(venue, message + at->old_id);
    uint32_t shares = get32(message + at->shares);
    if (!order || !old || !old->shares)
        return ORDER_REJECTED;
    order->side = old->side;
    order->done = old->done;
    memcpy(order->symbol, old->symbol, SYMBOL_BYTES);
    if (rejects(venue, order, shares))
        return ORDER_REJECTED;
    shares = shares > order->done ? shares - order->done : 0;
    unsigned char *reply = venue_reply(venue, 'U', order, shares, 0);
    memcpy(reply + venue->version->replies['U'].old_id, old->id, venue->version->id_bytes);
    venue_resize(venue, old, 0);
    venue->replaced = old;
    venue->replaces++;
    return work(venue, order, shares);
}

enum request_kind venue_request(struct venue *venue, struct span message, uint64_t now_ns)
{
    const struct ouch_layout *at = ouch_layout_of(venue->version->requests, message);
    const unsigned char *bytes = message.data;
    venue->now_ns = now_ns;
    if (!at)
        return UNKNOWN_REQUEST;
    if (bytes[0] == 'O' || bytes[0] == 'U')
        return (bytes[0] == 'O' ? enter : replace)(venue, message, at);

    if (bytes[0] == 'Q') {
        struct venue_order next = {0};
        put32(next.id, venue->highest_number + 1);
        venue_reply(venue, 'Q', &next, 0, 0);
        return OTHER_REQUEST;
    }
    struct venue_order *order = venue_find(venue, bytes + at->id);
    uint32_t remaining = get32(bytes + at->shares);
    venue->cancel_requests++;
    if (order && order->shares > remaining)
        venue_cancel(venue, order, order->shares - remaining, 'U');
    return OTHER_REQUEST;
}
