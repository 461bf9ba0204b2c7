#include "orders/venue.h"
#include "random.h"

/* A fill comes again, is broken, or is corrected: to fewer shares, or to a price just above. */
static void change_a_fill(struct venue *venue)
{
    struct venue_fill *fill = &venue->recent_fills[random_below(&venue->random, KEPT_FILLS)];
    struct venue_order *order = &fill->order;
    char type = "EBF"[random_below(&venue->random, venue->version->replies['F'].size ? 3 : 2)];
    const struct venue_order before = *order;
    if (!order->shares)
        return;
    if (type == 'B')
        order->shares = 0;
    else if (type == 'F' && random_below(&venue->random, 2))
        order->shares = 1 + random_below(&venue->random, order->shares);
    else if (type == 'F')
        order->price++;
    unsigned char code = type == 'B' ? 'E' : order->is_shown ? 'A' : 'R';
    put64(venue_reply(venue, type, order, order->shares, (char)code) +
              venue->version->replies[(int)type].match,
          fill->match);
    venue->changed_fills += order->shares != before.shares || order->price != before.price;
    venue_trade(venue, order, (int64_t)order->shares - before.shares,
                (int64_t)order->shares * order->price - (int64_t)before.shares * before.price,
                false);
}

void venue_stir(struct venue *venue, uint64_t now_ns)
{
    static const char types[] = "EEEGGCDMPITR";
    venue->now_ns = now_ns;
    if (!venue->live_count || !random_below(&venue->random, 6)) {
        change_a_fill(venue);
        return;
    }
    struct venue_order *order =
        &venue->orders[venue->live[random_below(&venue->random, venue->live_count)]];
    char type = types[random_below(&venue->random, sizeof types - 1)];
    uint32_t shares = random_below(&venue->random, 2)
                          ? order->shares
                          : 1 + random_below(&venue->random, order->shares);
    if (!venue->version->replies[(int)type].size || (type == 'G' && venue->version == &ouch50))
        return;
    if (type == 'E' || type == 'G') {
        venue_fill(venue, order, shares, order->price, type);
    } else if (type == 'C' || type == 'D') {
        venue_cancel(venue, order, shares, type == 'D' ? 'Q' : 'S');
    } else {
        if (type == 'M') {
            venue_show_cancel(venue, order, order->shares - shares);
            venue_resize(venue, order, shares);
        }
        venue_reply(venue, type, order, order->shares, type == 'T' ? 'Y' : 'R');
    }
}
