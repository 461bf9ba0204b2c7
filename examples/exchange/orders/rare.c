#include "orders/venue.h"
#include "random.h"

/* A fill comes again, is broken, or is corrected to fewer shares. */
static void change_a_fill(struct venue *venue)
{
    struct venue_fill *fill = &venue->recent_fills[random_below(&venue->random, KEPT_FILLS)];
    struct venue_order *order = &fill->order;
    char type = "EBF"[random_below(&venue->random, venue->version->replies['F'].size ? 3 : 2)];
    if (!order->shares)
        return;
    uint32_t shares = type == 'E'   ? order->shares
                      : type == 'B' ? 0
                                    : 1 + random_below(&venue->random, order->shares);
    put64(venue_reply(venue, type, order, shares, 'E') + venue->version->replies[(int)type].match,
          fill->match);
    venue->changed_fills += shares != order->shares;
    venue_trade(venue, order, (int64_t)shares - order->shares, false);
    order->shares = shares;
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
    if (!venue->version->replies[(int)type].size)
        return;
    if (type == 'E' || type == 'G') {
        venue_fill(venue, order, shares, type);
    } else if (type == 'C' || type == 'D') {
        venue_cancel(venue, order, shares, type == 'D' ? 'Q' : 'S');
    } else {
        if (type == 'M')
            venue_resize(venue, order, shares);
        venue_reply(venue, type, order, order->shares, type == 'T' ? 'Y' : 'R');
    }
}
