/* The venue's replies, and the changes to an order that they report. */
#include "orders/venue.h"
#include "random.h"

/* An acceptance repeats the order's flags. All of ours are those of a plain displayed order. */
static void write_flags(const struct venue *venue, unsigned char *reply,
                        const struct ouch_layout *at, const struct venue_order *order)
{
    static const char firm_and_display[5] = {' ', ' ', ' ', ' ', 'Y'};
    static const char capacity_to_cross[7] = {'P', 'N', 0, 0, 0, 0, 'N'};
    static const char capacity_to_state[4] = {'P', 'N', 'N', 'L'};
    unsigned char *flags = reply + at->time_in_force;
    if (venue->version == &ouch42) {
        put32(flags, order->time_in_force);
        memcpy(flags + 4, firm_and_display, sizeof firm_and_display);
        memcpy(flags + 17, capacity_to_cross, sizeof capacity_to_cross);
        reply[at->size - 1] = ' ';
    } else {
        flags[0] = (unsigned char)order->time_in_force;
        flags[1] = 'Y';
        memcpy(flags + 10, capacity_to_state, sizeof capacity_to_state);
        memset(flags + 14, ' ', 14); /* the client's order id */
    }
}

unsigned char *venue_reply(struct venue *venue, char type, const struct venue_order *order,
                           uint32_t shares, char code)
{
    const struct ouch_version *version = venue->version;
    const struct ouch_layout *at = &version->replies[(int)type];
    struct kept_reply *kept = &venue->replies[venue->reply_count++ % KEPT_REPLIES];
    unsigned char *reply = kept->bytes;
    /* Nasdaq adds fields at the end without a word. */
    bool is_longer = happens(&venue->random, venue->options.rare);
    *kept = (struct kept_reply){(uint8_t)(at->size + is_longer * 5), {(unsigned char)type}};
    put64(reply + OUCH_TIME, venue->now_ns % NS_PER_DAY);
    if (at->id)
        memcpy(reply + at->id, order->id, version->id_bytes);
    if (at->side)
        reply[at->side] = order->side;
    if (at->shares)
        put32(reply + at->shares, shares);
    if (at->symbol)
        memcpy(reply + at->symbol, order->symbol, SYMBOL_BYTES);
    if (at->price)
        put32(reply + at->price + version->price_bytes - 4, order->price);
    if (at->time_in_force)
        write_flags(venue, reply, at, order);
    if (at->reference)
        put64(reply + at->reference, order->reference);
    if (at->state)
        reply[at->state] = shares ? 'L' : 'D';
    if (at->code)
        reply[at->code] = (unsigned char)code;
    return reply;
}

void venue_resize(struct venue *venue, struct venue_order *order, uint32_t shares)
{
    if (shares && !order->shares) {
        order->place = venue->live_count++;
        venue->live[order->place] = (uint32_t)(order - venue->orders);
    } else if (!shares && order->shares) {
        uint32_t last = venue->live[--venue->live_count];
        venue->live[order->place] = last;
        venue->orders[last].place = order->place;
    }
    order->shares = order->matched.shares = shares;
    if (!shares)
        matcher_remove(&venue->matcher, &order->matched);
}

/* shares and value are by how much the order's fills have grown. */
void venue_trade(struct venue *venue, const struct venue_order *order, int64_t shares,
                 int64_t value, bool is_fill)
{
    int64_t sign = order->side == 'B' ? 1 : -1;
    *(order->side == 'B' ? &venue->shares_bought : &venue->shares_sold) += (uint64_t)shares;
    venue->cash -= sign * value;
    if (venue->on_trade)
        venue->on_trade(order, sign * shares, -sign * value, is_fill);
}

void venue_fill(struct venue *venue, struct venue_order *order, uint32_t shares, uint32_t price,
                char type)
{
    struct venue_fill *fill = &venue->recent_fills[++venue->fills % KEPT_FILLS];
    *fill = (struct venue_fill){*order, FIRST_OWN_NUMBER + venue->fills};
    fill->order.shares = shares;
    fill->order.price = price;
    unsigned char *reply =
        venue_reply(venue, type, &fill->order, shares, order->is_shown ? 'A' : 'R');
    put64(reply + venue->version->replies[(int)type].match, fill->match);
    venue_show_fill(venue, order, fill);
    order->done += shares;
    venue_resize(venue, order, order->shares - shares);
    venue_trade(venue, order, shares, (int64_t)shares * price, true);
}

/* The reason Q is self-match prevention, which has a reply of its own. */
void venue_cancel(struct venue *venue, struct venue_order *order, uint32_t shares, char reason)
{
    venue_reply(venue, reason == 'Q' ? 'D' : 'C', order, shares, reason);
    venue_show_cancel(venue, order, shares);
    order->done += reason == 'Q' && venue->version == &ouch50 ? shares : 0;
    venue_resize(venue, order, order->shares - shares);
    venue->cancels++;
}
