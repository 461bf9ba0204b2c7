#include "feed/generator.h"
#include "random.h"

#define CENT 100
#define STUB_BID CENT
#define STUB_ASK 1999999900
#define OPENING_NS UINT64_C(34200000000000)
#define MESSAGE_GAP_NS 1009
#define RECENT_ORDERS 4096

size_t generator_footprint(size_t live_orders)
{
    return (live_orders + 1) * sizeof(struct generated_order);
}

void generator_init(struct generator *generator, struct hp_arena *arena, uint64_t seed,
                    size_t live_orders)
{
    *generator = (struct generator){
        .random = seed,
        .reference = 10000,
        .lagging_reference = 1,
        .target_orders = live_orders,
        .live = hp_arena_alloc(arena, live_orders * sizeof *generator->live, sizeof(uint64_t)),
    };
    for (size_t locate = 1; locate <= GENERATOR_SYMBOLS; locate++) {
        uint32_t dollars = 5 + random_skewed(&generator->random, 10);
        generator->fair_price[locate] =
            (dollars * 100 + random_below(&generator->random, 100)) * CENT;
    }
}

static unsigned char *begin(struct generator *generator, char type, uint16_t locate)
{
    unsigned char *message = memset(generator->message, 0, sizeof generator->message);
    put64(message + ITCH_TIMESTAMP - 2, OPENING_NS + generator->count * MESSAGE_GAP_NS);
    message[0] = (unsigned char)type;
    put16(message + ITCH_LOCATE, locate);
    return message;
}

static void write_symbol(unsigned char *at, unsigned locate)
{
    memset(at, ' ', SYMBOL_BYTES);
    for (; locate; locate = (locate - 1) / 26)
        *at++ = (unsigned char)('A' + (locate - 1) % 26);
}

/* The start of the day: a system event, the directory, the trading states, and the open. */
static bool write_preamble(struct generator *generator)
{
    static const char directory[] = "QN\0\0\0\x64NCZ PNN1N\0\0\0\0N";
    static const char trading[] = "T     ";
    uint64_t at = generator->count;
    uint16_t locate = (uint16_t)((at - 1) % GENERATOR_SYMBOLS + 1);
    if (at > 2 * GENERATOR_SYMBOLS + 1)
        return false;
    if (!at || at == 2 * GENERATOR_SYMBOLS + 1) {
        begin(generator, 'S', 0)[11] = at ? 'Q' : 'O';
        return true;
    }
    bool listing = at <= GENERATOR_SYMBOLS;
    unsigned char *message = begin(generator, listing ? 'R' : 'H', locate);
    write_symbol(message + ITCH_STOCK_SYMBOL, locate);
    memcpy(message + ITCH_TRADING_STATE, listing ? directory : trading,
           (listing ? sizeof directory : sizeof trading) - 1);
    return true;
}

/* The busy symbols are scattered over the locates, as they are over the alphabet. */
static uint16_t pick_locate(struct generator *generator)
{
    return (uint16_t)(random_skewed(&generator->random, 13) * 2741 % GENERATOR_SYMBOLS + 1);
}

/* Even numbers run ahead and odd ones lag, so one in three is below the one before it. */
static uint64_t new_reference(struct generator *generator)
{
    generator->lagged = !generator->lagged && random_percent(&generator->random, 50);
    if (!generator->lagged)
        return generator->reference += 2 * (1 + (uint64_t)random_below(&generator->random, 16));
    uint64_t lag = generator->reference - 1 - 2 * (uint64_t)random_below(&generator->random, 2000);
    uint64_t lowest = generator->lagging_reference + 2;
    return generator->lagging_reference = lag > lowest ? lag : lowest;
}

static uint32_t new_shares(struct generator *generator)
{
    uint64_t *random = &generator->random;
    return random_percent(random, 25) ? 1 + random_below(random, 99)
                                      : 100 * (1 + random_skewed(random, 5));
}

static uint32_t new_price(struct generator *generator, const struct market *market, uint16_t locate,
                          enum side side)
{
    uint64_t *random = &generator->random;
    uint32_t roll = random_below(random, 1000);
    if (roll < 2)
        return side == BID ? STUB_BID : STUB_ASK;

    uint32_t away =
        CENT * (1 + (roll < 950 ? random_skewed(random, 6) : random_below(random, 3000)));
    uint32_t fair = generator->fair_price[locate];
    const struct book *book = market_book_of(market, locate);
    uint32_t facing = best_price(book, side == BID ? ASK : BID);
    if (side == ASK)
        return (facing > fair ? facing : fair) + away;
    uint32_t ceiling = facing && facing < fair ? facing : fair;
    return ceiling > away ? ceiling - away : STUB_BID;
}

/* A and F, and P, which has the same fields. */
static void write_order(struct generator *generator, char type, const struct generated_order *order)
{
    unsigned char *message = begin(generator, type, order->locate);
    put64(message + ITCH_REFERENCE, order->reference);
    message[ITCH_ADD_SIDE] = order->side == BID ? 'B' : 'S';
    put32(message + ITCH_ADD_SHARES, order->shares);
    write_symbol(message + ITCH_ADD_SYMBOL, order->locate);
    put32(message + ITCH_ADD_PRICE, order->price);
    if (type == 'F')
        memset(message + ITCH_ADD_PRICE + 4, 'M', 4);
    if (type == 'P')
        put64(message + ITCH_ADD_PRICE + 4, generator->count);
}

static void add(struct generator *generator, const struct market *market, char type)
{
    struct generated_order *order = &generator->live[generator->live_count++];
    order->locate = pick_locate(generator);
    order->side = random_percent(&generator->random, 50) ? BID : ASK;
    order->reference = new_reference(generator);
    order->shares = new_shares(generator);
    order->price = new_price(generator, market, order->locate, order->side);
    write_order(generator, type, order);
}

/* Most orders die young; the rest are taken from anywhere in the day. */
static struct generated_order *pick_order(struct generator *generator)
{
    size_t count = generator->live_count;
    size_t span =
        count > RECENT_ORDERS && random_percent(&generator->random, 70) ? RECENT_ORDERS : count;
    return &generator->live[count - 1 - random_below(&generator->random, (uint32_t)span)];
}

static uint32_t distance_from_fair(const struct generator *generator,
                                   const struct generated_order *order)
{
    uint32_t fair = generator->fair_price[order->locate];
    return order->price > fair ? order->price - fair : fair - order->price;
}

static struct generated_order *pick_order_near_touch(struct generator *generator)
{
    struct generated_order *nearest = pick_order(generator);
    for (int i = 0; i < 5; i++) {
        struct generated_order *other = pick_order(generator);
        if (distance_from_fair(generator, other) < distance_from_fair(generator, nearest))
            nearest = other;
    }
    return nearest;
}

static void reduce(struct generator *generator, char type)
{
    uint64_t *random = &generator->random;
    bool executes = type == 'E' || type == 'C';
    struct generated_order *order =
        executes ? pick_order_near_touch(generator) : pick_order(generator);
    bool whole = type == 'D' || (executes && random_percent(random, 70));
    uint32_t shares = whole ? order->shares : 1 + random_below(random, (order->shares + 1) / 2);

    unsigned char *message = begin(generator, type, order->locate);
    put64(message + ITCH_REFERENCE, order->reference);
    put32(message + ITCH_REDUCE_SHARES, shares);
    if (executes) {
        put64(message + ITCH_REDUCE_SHARES + 4, generator->count);
        message[ITCH_EXECUTED_PRINTABLE] = random_percent(random, 50) ? 'Y' : 'N';
        put32(message + ITCH_EXECUTED_PRICE, order->price);

        /* Trades move the price, and leave older orders ever deeper in the book. */
        uint32_t *fair = &generator->fair_price[order->locate];
        *fair = order->side == ASK || *fair <= 100 * CENT ? *fair + CENT : *fair - CENT;
    }
    if (!(order->shares -= shares))
        *order = generator->live[--generator->live_count];
}

static void replace(struct generator *generator, const struct market *market)
{
    struct generated_order *order = pick_order(generator);
    unsigned char *message = begin(generator, 'U', order->locate);
    put64(message + ITCH_REFERENCE, order->reference);
    order->reference = new_reference(generator);
    order->shares = new_shares(generator);
    order->price = new_price(generator, market, order->locate, order->side);
    put64(message + ITCH_REPLACE_REFERENCE, order->reference);
    put32(message + ITCH_REPLACE_SHARES, order->shares);
    put32(message + ITCH_REPLACE_PRICE, order->price);
}

static void write_without_order(struct generator *generator, char type)
{
    struct generated_order trade = {.locate = pick_locate(generator), .side = BID};
    trade.shares = new_shares(generator);
    trade.price = generator->fair_price[trade.locate];
    if (type == 'P') {
        write_order(generator, type, &trade);
        return;
    }
    unsigned char *message = begin(generator, type, trade.locate);
    put64(message + ITCH_CROSS_SHARES, trade.shares); /* for I, the paired shares */
    if (type == 'Q') {
        write_symbol(message + ITCH_CROSS_SYMBOL, trade.locate);
        put32(message + ITCH_CROSS_PRICE, trade.price);
        put64(message + 31, generator->count);
        message[39] = 'O';
    } else {
        message[27] = 'N';
        write_symbol(message + 28, trade.locate);
        put32(message + 44, trade.price);
        message[48] = 'C';
        message[49] = 'L';
    }
}

static char pick_type(struct generator *generator)
{
    /* Nasdaq's mix of 2019-12-30, in hundredths of a percent, with a little of the rare C and Q. */
    static const struct {
        char type;
        uint32_t share;
    } mix[] = {{'A', 4360}, {'D', 4255}, {'U', 810}, {'E', 210}, {'I', 150},
               {'X', 100},  {'F', 60},   {'P', 50},  {'C', 4},   {'Q', 1}};
    size_t at = 0;
    for (uint32_t roll = random_below(&generator->random, 10000); roll >= mix[at].share; at++)
        roll -= mix[at].share;

    char type = mix[at].type;
    size_t room = generator->target_orders - generator->live_count;
    if (!generator->live_count || (type == 'D' && room > generator->target_orders / 64 &&
                                   random_percent(&generator->random, 50)))
        return 'A';
    if (!room && (type == 'A' || type == 'F'))
        return 'D';
    return type;
}

struct span generator_next(struct generator *generator, const struct market *market)
{
    if (!write_preamble(generator)) {
        char type = pick_type(generator);
        if (type == 'A' || type == 'F')
            add(generator, market, type);
        else if (type == 'U')
            replace(generator, market);
        else if (type == 'P' || type == 'Q' || type == 'I')
            write_without_order(generator, type);
        else
            reduce(generator, type);
    }
    generator->count++;
    return (struct span){generator->message, itch_length(generator->message[0])};
}
