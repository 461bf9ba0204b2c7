#include "orders/risk.h"

#include <errno.h>

#define PRICE_PER_DOLLAR 10000
#define TENTH_NS 100000000

const char *const verdict_names[] = {
    "allowed",  "halted", "stale",    "symbol_halted", "malformed",   "size",
    "notional", "collar", "position", "rate",          "open_orders",
};

size_t risk_footprint(size_t symbols)
{
    return symbols * sizeof(struct exposure) + HP_CACHE_LINE_BYTES +
           resting_footprint(MAX_OPEN_ORDERS);
}

int risk_init(struct risk *risk, struct hp_arena *arena, size_t symbols, struct hp_error *err)
{
    size_t table_bytes = symbols * sizeof(struct exposure);
    *risk = (struct risk){.exposures = hp_arena_alloc(arena, table_bytes, HP_CACHE_LINE_BYTES)};
    if (!risk->exposures)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL, "no room for the positions");
    memset(risk->exposures, 0, table_bytes);
    return resting_init(&risk->open, arena, MAX_OPEN_ORDERS, err);
}

static bool is_near(uint64_t price, uint64_t print, uint64_t collar_bps)
{
    return (price > print ? price - print : print - price) * 10000 <= print * collar_bps;
}

enum verdict risk_check(const struct risk *risk, const struct limits *limits,
                        const struct book *book, const struct order *order, bool stale)
{
    const struct exposure *exposure = &risk->exposures[book->index];
    uint64_t price = order->price;
    int64_t worst = order->side == 'B' ? exposure->position + exposure->open[BID]
                                       : exposure->open[ASK] - exposure->position;
    if (risk->halted)
        return REFUSED_HALTED;
    if (stale)
        return REFUSED_STALE;
    if (book->halts)
        return REFUSED_SYMBOL_HALTED;
    if ((order->side != 'B' && order->side != 'S') || !order->shares || !price ||
        price > OUCH_MAX_PRICE)
        return REFUSED_MALFORMED;
    if (order->shares > limits->order_shares || order->shares > OUCH_MAX_SHARES)
        return REFUSED_SIZE;
    if (order->shares * price > limits->order_dollars * PRICE_PER_DOLLAR)
        return REFUSED_NOTIONAL;
    /* Two prints, or else one bad print would vouch for an order at its own price. */
    if (!is_near(price, book->last_price, limits->collar_bps) ||
        (book->prior_price && !is_near(price, book->prior_price, limits->collar_bps)))
        return REFUSED_COLLAR;
    if (worst + order->shares > (int64_t)limits->position_shares)
        return REFUSED_POSITION;
    if (risk->recent_orders >= limits->orders_per_second)
        return REFUSED_RATE;
    return hp_pool_in_use(&risk->open.pool) < MAX_OPEN_ORDERS ? ALLOWED : REFUSED_OPEN_ORDERS;
}

void risk_note_sent(struct risk *risk, const struct book *book, const struct order *order)
{
    enum side side = order->side == 'B' ? BID : ASK;
    resting_insert(&risk->open, resting_find(&risk->open, order->id),
                   (struct resting){order->id, order->price, order->shares, book->index, side});
    risk->exposures[book->index].open[side] += order->shares;
    risk->orders_in_tenth[risk->tenth % RATE_TENTHS]++;
    risk->recent_orders++;
}

static void close_shares(struct risk *risk, struct resting_slot *slot, uint32_t shares)
{
    struct resting *order = resting_at(&risk->open, slot);
    shares = shares < order->shares ? shares : order->shares;
    risk->exposures[order->book].open[order->side] -= shares;
    if (!(order->shares -= shares))
        resting_remove(&risk->open, slot);
}

/* An order stays open until the exchange says otherwise, so a lost reply errs on the safe side. */
void risk_note_reply(struct risk *risk, struct span ouch)
{
    static const uint8_t lengths[256] = {['A'] = OUCH_ACCEPTED_BYTES,
                                         ['E'] = OUCH_EXECUTED_BYTES,
                                         ['C'] = OUCH_CANCELED_BYTES,
                                         ['J'] = OUCH_REJECTED_BYTES};
    unsigned char type = ouch.size ? ouch.data[0] : 0;
    uint64_t id;
    if (type == 'S')
        return;
    bool readable = lengths[type] && ouch.size >= lengths[type] &&
                    ouch_read_token(ouch.data + OUCH_REPLY_TOKEN, &id);
    struct resting_slot *slot = readable ? resting_find(&risk->open, id) : NULL;
    if (!slot || !slot->order) {
        risk->unknown_replies++;
        return;
    }

    const struct resting *order = resting_at(&risk->open, slot);
    uint32_t shares =
        type == 'E' || type == 'C' ? get32(ouch.data + OUCH_REPLY_SHARES) : UINT32_MAX;
    if (type == 'E') {
        risk->exposures[order->book].position += order->side == BID ? shares : -(int64_t)shares;
        *(order->side == BID ? &risk->shares_bought : &risk->shares_sold) += shares;
    }
    ++*(type == 'A'   ? &risk->accepts
        : type == 'E' ? &risk->fills
        : type == 'C' ? &risk->cancels
                      : &risk->rejects);
    if (type != 'A' || ouch.data[OUCH_ACCEPTED_STATE] == 'D')
        close_shares(risk, slot, shares);
}

void risk_note_time(struct risk *risk, uint64_t now_ns)
{
    uint64_t tenth = now_ns / TENTH_NS;
    if (HP_LIKELY(tenth <= risk->tenth))
        return;
    for (int step = 0; risk->tenth < tenth && step < RATE_TENTHS; step++) {
        uint32_t *oldest = &risk->orders_in_tenth[++risk->tenth % RATE_TENTHS];
        risk->recent_orders -= *oldest;
        *oldest = 0;
    }
    risk->tenth = tenth;
}
