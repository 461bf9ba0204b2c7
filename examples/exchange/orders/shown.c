/* The client's orders and executions, as the feed shows them. */
#include "orders/venue.h"
#include "venues/nasdaq/itch.h"

struct message {
    unsigned char bytes[64];
};

static struct message begin(const struct venue *venue, char type, const struct venue_order *order)
{
    struct message message = {{0}};
    put64(message.bytes + ITCH_TIMESTAMP - 2, venue->feed_ns);
    message.bytes[0] = (unsigned char)type;
    put16(message.bytes + ITCH_LOCATE, order->matched.book->locate);
    put64(message.bytes + ITCH_REFERENCE, order->reference);
    return message;
}

static void show(const struct venue *venue, const struct message *message)
{
    if (venue->show && !venue->levels)
        venue->show(venue->feed, (struct span){message->bytes, itch_length(message->bytes[0])});
}

static void show_level(const struct venue *venue, struct venue_order *order, uint32_t shares,
                       bool ends_event)
{
    if (venue->show && venue->levels)
        deep_writer_change(venue->levels, order->matched.book, order->matched.side, order->price,
                           (int64_t)shares - order->shown_shares, ends_event);
    order->shown_shares = shares;
}

/* An add and a trade have the same fields. */
static struct message describe(const struct venue *venue, char type,
                               const struct venue_order *order)
{
    struct message message = begin(venue, type, order);
    message.bytes[ITCH_ADD_SIDE] = type == 'P' || order->side == 'B' ? 'B' : 'S';
    put32(message.bytes + ITCH_ADD_SHARES, order->shares);
    memcpy(message.bytes + ITCH_ADD_SYMBOL, order->symbol, SYMBOL_BYTES);
    put32(message.bytes + ITCH_ADD_PRICE, order->price);
    return message;
}

void venue_show_add(struct venue *venue, struct venue_order *order)
{
    struct venue_order *old = venue->replaced;
    struct message message = describe(venue, 'A', order);
    if (old && old->is_shown) {
        message = begin(venue, 'U', old);
        put64(message.bytes + ITCH_REPLACE_REFERENCE, order->reference);
        put32(message.bytes + ITCH_REPLACE_SHARES, order->shares);
        put32(message.bytes + ITCH_REPLACE_PRICE, order->price);
        old->is_shown = false;
        show_level(venue, old, 0, false);
    }
    show_level(venue, order, order->shares, true);
    order->is_shown = true;
    show(venue, &message);
}

/* Before the order is resized. */
void venue_show_cancel(struct venue *venue, struct venue_order *order, uint32_t shares)
{
    if (!order || !order->is_shown || (order->shares && !shares))
        return;
    order->is_shown = shares < order->shares;
    struct message message = begin(venue, order->is_shown ? 'X' : 'D', order);
    put32(message.bytes + ITCH_REDUCE_SHARES, shares);
    show(venue, &message);
    show_level(venue, order, order->is_shown ? order->shares - shares : 0, true);
}

/* Before the order is resized. The shares that an order takes stay in the feed, so its fill shows
 * as a trade that changes no book.
 */
void venue_show_fill(struct venue *venue, struct venue_order *order, const struct venue_fill *fill)
{
    struct message message = begin(venue, 'E', order);
    if (order->is_shown) {
        put32(message.bytes + ITCH_REDUCE_SHARES, fill->order.shares);
        put64(message.bytes + ITCH_EXECUTED_MATCH, fill->match);
        order->is_shown = fill->order.shares < order->shares;
    } else {
        venue_show_cancel(venue, venue->replaced, 0);
        message = describe(venue, 'P', &fill->order);
        put64(message.bytes + ITCH_REFERENCE, 0);
        put64(message.bytes + ITCH_TRADE_MATCH, fill->match);
    }
    show(venue, &message);
    if (venue->show && venue->levels)
        deep_writer_trade(venue->levels, order->matched.book, fill->order.price, fill->order.shares,
                          fill->match);
    if (order->shown_shares)
        show_level(venue, order, order->shown_shares - fill->order.shares, true);
}
