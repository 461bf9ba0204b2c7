/* A gateway on a mock driver, whose clock the test turns. Include it once. */
#ifndef MOCK_GATEWAY_H
#define MOCK_GATEWAY_H

#include "fixture.h"

#include "book/update.h"
#include "orders/gateway.h"
#include "venues/nasdaq/codecs.h"
#include "venues/nasdaq/nasdaq.h"

#define DOLLAR 10000
#define WIDE 1000000000

static struct {
    struct order_driver driver;
    unsigned char room[128];
    enum sending answer;
    int orders, cancels, refusals;
} mock;

static struct gateway gateway;
static struct limits limits;
static struct market market;
static const struct book *book;
static const struct codec *codec;
static const struct ouch_version *version;
static struct fate fate;
static uint64_t references, virtual_ns = 1000000 * MS;
static uint32_t reply_price, time_in_force_s;
static struct tokens tokens;

static inline uint64_t mock_now_ns(struct order_driver *driver)
{
    (void)driver;
    return virtual_ns;
}

static inline enum sending mock_send(struct order_driver *driver, const struct order *order)
{
    (void)driver;
    codec->write[order->request](mock.room, order);
    if (mock.answer == SENT)
        ++*(order->request == REQUEST_CANCEL ? &mock.cancels : &mock.orders);
    return mock.answer;
}

static inline void mock_refused(struct order_driver *driver, const struct order *order)
{
    (void)driver, (void)order;
    mock.refusals++;
}

static inline void pass(uint64_t ms)
{
    virtual_ns += ms * MS;
    gateway.tick = (struct tick){.sequence = 1, .now_ns = virtual_ns, .fresh_ns = virtual_ns};
    gateway_poll(&gateway);
}

static inline void set_book(uint32_t bid, uint32_t ask)
{
    struct market_event event = {0};
    market_reduce(&market, references, UINT32_MAX, &event);
    market_reduce(&market, references - 1, UINT32_MAX, &event);
    market_add(&market, (struct book *)book, ++references, BID, bid, bid ? 100 : 0, &event);
    market_add(&market, (struct book *)book, ++references, ASK, ask, ask ? 100 : 0, &event);
}

static inline void log_in(bool is_50)
{
    const struct capacities capacities = {2, 64, 64};
    struct hp_arena *arena = test_arena(account_footprint(2, 16) + market_footprint(&capacities));
    struct market_event event = {0};
    memset(&mock, 0, sizeof mock);
    mock.driver = (struct order_driver){mock_now_ns, mock_send, mock_refused};
    gateway = (struct gateway){.bounds = (is_50 ? ouch50_protocol : ouch42_protocol).bounds,
                               .driver = &mock.driver,
                               .log = make_log()};
    codec = is_50 ? &ouch50_codec : &ouch42_codec;
    version = codec->version;
    reply_price = 0;
    time_in_force_s = MARKET_HOURS;
    assert_ok(account_init(&gateway.account, arena, 2, 16, &err));
    assert_ok(market_init(&market, arena, &capacities, &err));
    struct book *opened = market_open_book(&market, 1, "AAPL    ");
    market_halt(&market, opened, "AAPL    ", NOT_TRADING, false, &event);
    book = opened;
    set_book(99 * DOLLAR, 101 * DOLLAR);
    limits = (struct limits){{1000, 50000, 500, 100, WIDE, WIDE, WIDE, WIDE, WIDE},
                             WIDE,
                             WIDE,
                             100000,
                             WIDE,
                             WIDE,
                             250,
                             WIDE};
    gateway_set_limits(&gateway, &limits, (struct sections){0});
    pass(0);
    gateway_on_login(&gateway);
}

static inline void start(void)
{
    log_in(false);
    gateway_on_caught_up(&gateway);
}

static order_handle last_handle;

/* Returns the verdict, having checked that an order left exactly if it was allowed. */
static inline enum verdict verdict_since(const struct gateway *before, int orders)
{
    enum verdict verdict = VERDICT_COUNT - 1;
    while (verdict && gateway.verdicts[verdict] == before->verdicts[verdict])
        verdict--;
    assert_int_equal(mock.orders - orders,
                     !verdict && gateway.orders_unsent == before->orders_unsent);
    assert_int_equal(mock.refusals, gateway_refusals(&gateway));
    return verdict;
}

static inline enum verdict place(enum side side, uint32_t shares, uint32_t price)
{
    struct gateway before = gateway;
    int orders = mock.orders;
    order_handle handle = gateway_place(&gateway, book, side, shares, price, time_in_force_s);
    last_handle = handle ? handle : last_handle;
    return verdict_since(&before, orders);
}

static inline enum verdict replace(uint32_t shares, uint32_t price)
{
    struct gateway before = gateway;
    int orders = mock.orders;
    gateway_replace(&gateway, last_handle, shares, price);
    return verdict_since(&before, orders);
}

static inline enum verdict buy(uint32_t shares)
{
    return place(BID, shares, 100 * DOLLAR);
}

static inline uint64_t last_id(void)
{
    return gateway.next_id - 1;
}

static inline void put_id(unsigned char *at, uint64_t id)
{
    if (version == &ouch42)
        hex_write(at, id);
    else
        put32(at, (uint32_t)id);
}

/* other is the old id of a replacement, or the match number. Returns whether there is a fate. */
static inline bool reply(char type, uint64_t id, uint32_t shares, uint64_t other)
{
    const struct ouch_layout *at = &version->replies[(int)type];
    unsigned char bytes[128] = {0};
    put32(bytes + at->shares, shares);
    memcpy(bytes + at->symbol, "AAPL    ", at->symbol ? SYMBOL_BYTES : 0);
    if (at->match)
        put64(bytes + at->match, other);
    if (at->old_id)
        put_id(bytes + at->old_id, other);
    if (at->id)
        put_id(bytes + at->id, id);
    if (at->price)
        put32(bytes + at->price + version->price_bytes - 4, reply_price);
    const struct open_order *order = account_find(&gateway.account, type == 'U' ? other : id);
    bytes[at->side] = order && order->side == ASK ? 'T' : 'B';
    bytes[at->state] = shares ? 'L' : 'D';
    bytes[at->code] = 'E';
    bytes[0] = (unsigned char)type;
    struct reply read;
    assert_true(ouch_read_reply(version, &tokens, (struct span){bytes, at->size + 7u}, &read));
    return gateway_on_reply(&gateway, &read, &fate);
}

static inline struct holding *holding(void)
{
    return account_holding(&gateway.account, book);
}

static inline void print_at(uint32_t price)
{
    anchor_follow(&holding()->anchor, book, limits.usual.collar_bps, price, virtual_ns);
}

static inline uint64_t trade(enum side side, uint32_t shares, uint32_t dollars)
{
    assert_int_equal(place(side, shares, 100 * DOLLAR), ALLOWED);
    reply_price = dollars * DOLLAR;
    assert_true(reply('E', last_id(), shares, last_id()));
    return last_id();
}

#endif
