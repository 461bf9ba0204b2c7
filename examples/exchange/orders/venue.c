#include "orders/venue.h"
#include "book/market.h"
#include "random.h"

#define DAY_NS UINT64_C(86400000000000)

size_t venue_footprint(void)
{
    return KEPT_REPLIES * sizeof(struct reply) + resting_footprint(MAX_RESTING);
}

int venue_init(struct venue *venue, struct hp_arena *arena, const struct venue_options *options,
               uint64_t seed, struct hp_error *err)
{
    venue->options = *options;
    venue->random = seed;
    venue->listener = venue->stream.fd = -1;
    venue->replies = hp_arena_alloc(arena, KEPT_REPLIES * sizeof(struct reply), 1);
    return resting_init(&venue->resting, arena, MAX_RESTING, err);
}

static unsigned char *add_reply(struct venue *venue, char type, uint8_t size, uint64_t id,
                                uint64_t now_ns)
{
    struct reply *reply = &venue->replies[venue->reply_count++ % KEPT_REPLIES];
    *reply = (struct reply){.size = size, .bytes = {(unsigned char)type}};
    put64(reply->bytes + 1, now_ns % DAY_NS);
    ouch_write_token(reply->bytes + OUCH_REPLY_TOKEN, id);
    return reply->bytes;
}

static void accept_order(struct venue *venue, const unsigned char *order, uint64_t id,
                         uint64_t now_ns)
{
    /* It echoes the order from the side to the display, and from the capacity to the cross type. */
    unsigned char *reply = add_reply(venue, 'A', OUCH_ACCEPTED_BYTES, id, now_ns);
    memcpy(reply + 23, order + OUCH_ENTER_SIDE, 26);
    put64(reply + 49, ++venue->accepts);
    memcpy(reply + 57, order + 41, 7);
    reply[OUCH_ACCEPTED_STATE] = 'L';
    reply[65] = ' ';
}

static void fill(struct venue *venue, struct resting *order, uint32_t shares, uint64_t now_ns)
{
    unsigned char *reply = add_reply(venue, 'E', OUCH_EXECUTED_BYTES, order->reference, now_ns);
    put32(reply + OUCH_REPLY_SHARES, shares);
    put32(reply + OUCH_EXECUTED_PRICE, order->key);
    reply[31] = 'R';
    put64(reply + 32, ++venue->fills);
    *(order->side == BID ? &venue->shares_bought : &venue->shares_sold) += shares;
    order->shares -= shares;
}

static void cancel(struct venue *venue, struct resting *order, uint32_t shares, char reason,
                   uint64_t now_ns)
{
    unsigned char *reply = add_reply(venue, 'C', OUCH_CANCELED_BYTES, order->reference, now_ns);
    put32(reply + OUCH_REPLY_SHARES, shares);
    reply[27] = (unsigned char)reason;
    order->shares -= shares;
    venue->cancels++;
}

/* A quarter of the orders fill, and a quarter fill in part. */
void venue_enter(struct venue *venue, const unsigned char *message, uint64_t now_ns)
{
    struct resting order = {.key = get32(message + OUCH_ENTER_PRICE),
                            .shares = get32(message + OUCH_ENTER_SHARES),
                            .side = message[OUCH_ENTER_SIDE] == 'B' ? BID : ASK};
    /* A token that was used before is ignored. The trader's only ever rise. */
    if (!ouch_read_token(message + OUCH_REQUEST_TOKEN, &order.reference) ||
        order.reference <= venue->last_id) {
        venue->repeats++;
        return;
    }
    venue->last_id = order.reference;
    venue->orders++;
    if (!order.shares || order.shares > OUCH_MAX_SHARES ||
        hp_pool_in_use(&venue->resting.pool) == MAX_RESTING ||
        random_below(&venue->random, 100000000) < venue->options.reject * 1000000) {
        add_reply(venue, 'J', OUCH_REJECTED_BYTES, order.reference, now_ns)[23] = 'O';
        venue->rejects++;
        return;
    }

    accept_order(venue, message, order.reference, now_ns);
    uint32_t luck = random_below(&venue->random, 4);
    if (luck < 2)
        fill(venue, &order, luck ? order.shares : 1 + random_below(&venue->random, order.shares),
             now_ns);
    if (order.shares && !get32(message + OUCH_ENTER_TIME_IN_FORCE))
        cancel(venue, &order, order.shares, 'I', now_ns);
    if (order.shares)
        resting_insert(&venue->resting, resting_find(&venue->resting, order.reference), order);
}

void venue_cancel(struct venue *venue, const unsigned char *request, uint64_t now_ns)
{
    uint64_t id;
    uint32_t remaining = get32(request + OUCH_CANCEL_SHARES);
    struct resting_slot *slot = ouch_read_token(request + OUCH_REQUEST_TOKEN, &id)
                                    ? resting_find(&venue->resting, id)
                                    : NULL;
    struct resting *order = slot && slot->order ? resting_at(&venue->resting, slot) : NULL;
    venue->cancel_requests++;
    if (order && order->shares > remaining)
        cancel(venue, order, order->shares - remaining, 'U', now_ns);
    if (order && !order->shares)
        resting_remove(&venue->resting, slot);
}
