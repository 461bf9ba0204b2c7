#include "world.h"
#include "../../library/tcp/fake_port.h"
#include "virtual_clock.h"

#include "engine/settings_file.h"
#include "orders/decisions.h"
#include "venues/nasdaq/itch.h"
#include "venues/nasdaq/soup_client.h"

#define MAX_WAITING 4096
#define MAX_MESSAGES 65536
#define MAX_RATE 300
#define TRADER_IP 0x0A000002
#define GATEWAY ((struct hp_endpoint){0x0A000001, 26478})
#define SNAPSHOTS ((struct hp_endpoint){0x0A000001, 26480})
#define CENT 100

struct world world;

/* One end of the link, and what is waiting to be read there. */
static struct end {
    struct fake_port fake;
    size_t first, count;
    struct waiting {
        int line; /* -1 for a TCP frame */
        size_t size;
        unsigned char bytes[FAKE_FRAME_BYTES];
    } waiting[MAX_WAITING];
} trader_end, exchange_end;

static struct hp_arena arena;
static uint64_t references[SYMBOLS][2], last_reference;
static uint64_t published_ns[MAX_MESSAGES];
static int64_t changed_shares[SYMBOLS]; /* by breaks, which no trader can foresee */
static uint64_t last_id, sent_count, sent_ns[MAX_RATE];

static void post(struct end *to, int line, const void *bytes, size_t size)
{
    if (to->count == MAX_WAITING || (to == &trader_end && !world.is_running))
        return;
    struct waiting *waiting = &to->waiting[(to->first + to->count++) % MAX_WAITING];
    waiting->line = line;
    waiting->size = size;
    memcpy(waiting->bytes, bytes, size);
}

static void on_frame(struct fake_port *from, const unsigned char *frame, size_t size_bytes)
{
    if (random_under(100) >= world.frame_loss_percent)
        post(from == &trader_end.fake ? &exchange_end : &trader_end, -1, frame, size_bytes);
}

/* As the real ports do, it can take a burst of segments and return no packet. */
static size_t receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    struct end *end = (struct end *)port;
    size_t count = 0;
    for (size_t taken = 0; taken < max_count && end->count; taken++, end->count--) {
        const struct waiting *next = &end->waiting[end->first++ % MAX_WAITING];
        if (next->line < 0)
            fake_port_deliver(&end->fake, next->bytes, next->size);
        else
            packets[count++] = (struct hp_packet){next->bytes, (uint32_t)next->size,
                                                  (uint16_t)next->line, .from = GATEWAY};
    }
    return count;
}

static void release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    (void)port, (void)packets, (void)count;
}

static void *reserve(struct hp_port *port)
{
    return fake_reserve(port);
}

/* The exchange's destinations are in the order of the trader's lines. */
static enum hp_send commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    post(port == &trader_end.fake.port ? &exchange_end : &trader_end, (int)destination,
         fake_reserve(port), size_bytes);
    return HP_SEND_SENT;
}

static struct hp_port *open_end(struct end *end, uint32_t ip, size_t destinations)
{
    static const struct hp_port_ops ops = {receive,
                                           release,
                                           reserve,
                                           commit,
                                           .link = fake_link,
                                           .reserve_frame = fake_reserve,
                                           .commit_frame = fake_commit};
    fake_port_init(&end->fake, ip, 1500, on_frame);
    end->count = 0;
    end->fake.port = (struct hp_port){&ops, .destination_count = destinations,
                                      .max_payload_bytes = 1472, "fake", "virtual"};
    return &end->fake.port;
}

void world_send_datagram(enum feed_line line, const void *bytes, size_t size)
{
    post(&trader_end, (int)line, bytes, size);
}

static void store(char type, int symbol, uint64_t reference, enum side side, uint32_t price)
{
    unsigned char bytes[64] = {(unsigned char)type};
    size_t symbol_at = type == 'H'   ? ITCH_STOCK_SYMBOL
                       : type == 'Q' ? ITCH_CROSS_SYMBOL
                                     : ITCH_ADD_SYMBOL;
    struct span message = {bytes, itch_length(bytes[0])};
    struct market_event event;
    put16(bytes + ITCH_LOCATE, (uint16_t)(symbol + 1));
    put64(bytes + ITCH_REFERENCE, reference);
    bytes[ITCH_ADD_SIDE] = type == 'H' ? (unsigned char)price : side == BID ? 'B' : 'S';
    put32(bytes + ITCH_ADD_SHARES, 100);
    if (type == 'E')
        put32(bytes + ITCH_REDUCE_SHARES, 30);
    put32(bytes + (type == 'Q' ? ITCH_CROSS_PRICE : ITCH_ADD_PRICE), price);
    if (type != 'E')
        memcpy(bytes + symbol_at,
               ((char[]){'S', 'Y', 'M', (char)('0' + symbol), ' ', ' ', ' ', ' '}), SYMBOL_BYTES);
    assert_true(itch_apply(&world.market, message, &event));
    published_ns[world.publisher.stored % MAX_MESSAGES] = virtual_ns;
    publisher_store(&world.publisher, message);
    venue_on_feed(&world.venue, message, &event);
}

/* check_decision() then finds any order that such a message causes far too old. */
static void show(void *unused, struct span message)
{
    (void)unused;
    published_ns[world.publisher.stored % MAX_MESSAGES] = 0;
    publisher_store(&world.publisher, message);
}

static void requote(int symbol, enum side side)
{
    uint32_t away = CENT * (1 + (uint32_t)random_under(5));
    store('D', symbol, references[symbol][side], side, 0);
    store('A', symbol, references[symbol][side] = ++last_reference, side,
          side == BID ? world.fair_prices[symbol] - away : world.fair_prices[symbol] + away);
}

void world_print(int symbol, uint32_t price)
{
    store('P', symbol, 0, BID, price);
    publisher_publish(&world.publisher, virtual_ns, false);
}

void world_publish(int count)
{
    while (count--) {
        int symbol = (int)random_under(SYMBOLS);
        uint32_t *fair = &world.fair_prices[symbol];
        uint64_t luck = random_under(200);
        *fair += (uint32_t)(CENT * random_under(3)) - CENT;
        if (luck < 100)
            requote(symbol, (enum side)random_under(2));
        else if (luck < 125)
            store('E', symbol, references[symbol][luck % 2], BID, 0);
        else if (luck < 190)
            store('P', symbol, 0, BID, *fair + (uint32_t)(CENT * random_under(11)) - 5 * CENT);
        else if (luck < 194)
            store('P', symbol, 0, BID, luck % 2 ? *fair * 10 : *fair + 1);
        else if (luck < 195)
            store('Q', symbol, 100, BID, *fair);
        else
            store('H', symbol, 0, BID, luck < 196 ? 'H' : 'T');
    }
    publisher_publish(&world.publisher, virtual_ns, false);
}

static int symbol_of(const char *symbol)
{
    return (symbol[3] - '0') % SYMBOLS;
}

static void on_trade(const struct venue_order *order, int64_t shares, int64_t cash, bool is_fill)
{
    world.cash[symbol_of(order->symbol)] += cash;
    world.positions[symbol_of(order->symbol)] += shares;
    changed_shares[symbol_of(order->symbol)] += is_fill ? 0 : llabs(shares);
}

static void check_limits(const struct venue_order *latest, uint32_t shares)
{
    int symbol = symbol_of(latest->symbol);
    int64_t open[2] = {0};
    for (uint32_t i = 0; i < world.venue.live_count; i++) {
        const struct venue_order *order = &world.venue.orders[world.venue.live[i]];
        int64_t counted = symbol_of(order->symbol) == symbol ? order->shares : 0;
        open[order->side != 'B'] += counted;
    }
    int64_t position = world.positions[symbol];
    int64_t most = (int64_t)world.limits.position_shares + changed_shares[symbol];
    assert_true(position + open[BID] <= most && open[ASK] - position <= most);
    assert_true(latest->side != 'S' || !latest->shares ||
                latest->shares <= position + changed_shares[symbol]);
    assert_true(shares <= world.limits.order_shares + latest->done && latest->price % CENT == 0);
    assert_in_range(latest->price, world.fair_prices[symbol] / 10 * 9,
                    world.fair_prices[symbol] / 10 * 11);
}

static void take_request(struct span request)
{
    struct venue *venue = &world.venue;
    enum request_kind kind = venue_request(venue, request, virtual_ns);
    assert_int_not_equal(kind, UNKNOWN_REQUEST);
    assert_int_equal(venue->repeats, 0);
    if (kind == ORDER_TAKEN)
        check_limits(&venue->orders[venue->order_count % KEPT_ORDERS],
                     get32(request.data + venue->version->requests[request.data[0]].shares));
}

void world_run_exchange(uint64_t ns)
{
    struct server *server = &world.server;
    virtual_ns += ns;
    for (struct hp_packet packet; exchange_end.count;)
        if (receive(&exchange_end.fake.port, &packet, 1) && world.serves_requests)
            publisher_serve(&world.publisher, (struct span){packet.data, packet.size_bytes});
    publisher_catch_up(&world.publisher, virtual_ns);
    server_poll(server, virtual_ns);
    for (enum server_event event; (event = server_next(server, virtual_ns));) {
        if (event == SERVER_LOGIN)
            outbox_on_login(&world.venue, &world.replies_sent, server);
        else
            take_request(server->packet.payload);
    }
    if (world.shows_at_once && world.publisher.published < world.publisher.stored)
        publisher_publish(&world.publisher, virtual_ns, false);
    outbox_flush(&world.venue, &world.replies_sent, server, virtual_ns);
    snapshot_poll(&world.snapshot, &world.venue, world.publisher.stored, virtual_ns);
}

static void check_decision(const struct order *order)
{
    uint64_t rate = world.limits.orders_per_second;
    if (world.decisions)
        decisions_write(world.decisions, order);
    assert_true(order->id > last_id);
    assert_true(sent_count < rate || virtual_ns - sent_ns[sent_count % rate] >= NS_PER_S);
    last_id = order->id;
    sent_ns[sent_count++ % rate] = virtual_ns;
    if (order->cause)
        assert_true(virtual_ns - published_ns[order->cause % MAX_MESSAGES] <=
                    (world.limits.max_age_ms + 20) * MS);
}

void world_run(uint64_t ns)
{
    world_run_exchange(ns);
    for (int turn = 0; world.is_running &&
                       (turn < 2 || trader_end.count || world.app.trader.feed.doubted_receives);
         turn++) {
        bool goes_on = trader_turn(&world.app.trader);
        for (struct order order; hp_ring_pop(&world.app.decisions.consumer, &order, sizeof order);)
            check_decision(&order);
        world.is_running = goes_on;
    }
    if (world.options.journal)
        assert_ok(hp_journal_drain(&world.app.audit.journal, &err));
    if (world.options.inputs)
        assert_ok(hp_journal_drain(&world.app.inputs.journal, &err));
}

bool world_is_quiet(void)
{
    const struct order_link *orders = &world.app.trader.orders;
    struct hp_tcp_counters counters;
    if (!world.is_running || orders->gateway->phase != READY || !world.server.is_logged_in)
        return false;
    hp_tcp_read_counters(orders->session->tcp, &counters);
    return !counters.unacked_bytes &&
           ((struct soup_client *)orders->session)->wanted == world.venue.reply_count + 1;
}

static uint64_t id_of(const struct venue_order *order)
{
    uint64_t id = get32(order->id);
    assert_true(world.venue.version == &ouch50 || hex_read(order->id, &id));
    return id;
}

void world_compare_accounts(void)
{
    struct account *account = &world.app.trader.engine.orders.gateway.account;
    int64_t open[SYMBOLS][2] = {{0}};
    assert_int_equal(account->ledger.cash, world.venue.cash);
    assert_int_equal(account->open_count, world.venue.live_count);
    for (uint32_t i = 0; i < world.venue.live_count; i++) {
        const struct venue_order *theirs = &world.venue.orders[world.venue.live[i]];
        const struct open_order *ours = account->orders;
        while (!ours->handle || ours->id != id_of(theirs))
            assert_true(++ours < account->orders + MAX_OPEN_ORDERS);
        assert_true(ours->shares == theirs->shares && ours->price == theirs->price);
        open[symbol_of(theirs->symbol)][theirs->side != 'B'] += theirs->shares;
    }
    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        const struct holding *holding =
            account_holding(account, market_book_of(&world.market, (uint16_t)(symbol + 1)));
        assert_int_equal(holding->position, world.positions[symbol]);
        assert_int_equal(holding->cash, world.cash[symbol]);
        assert_true(holding->open[BID] == open[symbol][BID] &&
                    holding->open[ASK] == open[symbol][ASK]);
    }
}

bool world_compare_books(void)
{
    const struct feed_handler *feeds = &world.app.trader.engine.feeds;
    if (!feed_is_whole(&feeds->feed) || feeds->feed.sequencer.next != world.publisher.stored ||
        feeds->own.held_count)
        return false;
    for (uint16_t locate = 1; locate <= SYMBOLS; locate++) {
        const struct book *ours = market_book_of(&feeds->market, locate);
        const struct book *theirs = market_book_of(&world.market, locate);
        assert_true(ours->orders == theirs->orders && ours->halts == theirs->halts);
        for (enum side side = BID; side <= ASK; side++)
            assert_true(best_price(ours, side) == best_price(theirs, side) &&
                        best_shares(ours, side) == best_shares(theirs, side));
    }
    return true;
}

/* Without a word to the exchange, and what it had sent last may never arrive. */
void world_kill_trader(void)
{
    struct app *app = &world.app;
    world.is_running = false;
    exchange_end.count = random_under(exchange_end.count + 1);
    if (!app->strategy)
        return;
    assert_ok(hp_journal_close(&app->audit.journal, &err));
    assert_ok(hp_journal_close(&app->inputs.journal, &err));
    hp_live_destroy(&app->live);
    hp_arena_destroy(&app->hot_arena);
    hp_arena_destroy(&app->book_arena);
    json_decref(app->host.went_without);
    app->strategy = NULL;
}

void world_start_trader(void)
{
    struct app *app = &world.app;
    world_kill_trader();
    memset(app, 0, sizeof *app);
    app->options = DEFAULT_OPTIONS;
    app->options.engine.capacities = (struct capacities){SYMBOLS, 512, 256};
    app->options.journal = world.options.journal;
    app->options.no_journal = !world.options.journal;
    app->options.inputs = world.options.inputs;
    app->options.probes = world.options.has_probes;
    app->options.orders = ORDERS_BYPASS;
    app->options.venue = world.options.venue;
    app->options.snapshot = world.options.has_snapshots ? "10.0.0.1:26480" : NULL;
    app->options.host =
        (struct host_options){.port = PORT_DPDK, .allow_unlocked = true, .small_pages = true};
    app->host =
        (struct host){*virtual_clock(), app->options.host, .node = -1,
                      .port = open_end(&trader_end, TRADER_IP, 1), .went_without = json_array()};
    assert_ok(strategy_find(&app->strategy, world.options.strategy, &err));
    app->settings = settings_initial(app->strategy);
    app->settings.limits = world.limits;
    if (!strcmp(world.options.strategy, "follow"))
        app->settings.strategy[2] = random_under(2) * MARKET_HOURS;
    app->gateway_address = app->trader.feed.request_server = GATEWAY;
    assert_ok(app_build_trader(app, &err));
    sent_count = 0;
    virtual_ns += MS;
    world.is_running = true;
    trader_start(&app->trader);
}

static void close_world(void *unused)
{
    (void)unused;
    world_kill_trader();
    venue_close(&world.venue);
    free(world.snapshot.packets);
    world.snapshot = (struct snapshot){0};
}

static void open_exchange(const struct world_options *options)
{
    const struct capacities capacities = {SYMBOLS, 64, 64};
    struct hp_port *port = open_end(&exchange_end, GATEWAY.ip, LINE_COUNT);
    if (!arena.base)
        assert_ok(hp_arena_create(&arena, publisher_footprint() + venue_footprint() + (4 << 20),
                                  &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, &err));
    if (world.venue.orders) {
        memset(world.venue.orders, 0, (world.venue.order_count + 1) * sizeof *world.venue.orders);
        memset(world.venue.newest, 0, KEPT_ORDERS * sizeof *world.venue.newest);
    }
    HP_PRIV_UNPOISON(arena.base, arena.used_bytes);
    arena.used_bytes = 0;
    assert_ok(market_init(&world.market, &arena, &capacities, &err));
    assert_ok(venue_init(&world.venue, &arena,
                         &(struct venue_options){options->venue, 3, options->rare_replies, 0},
                         &world.market, random_u64(), &err));
    world.venue.on_trade = on_trade;
    world.venue.show = show;
    publisher_init(&world.publisher, &arena, port, &options->faults, random_u64());
    world.server = (struct server){.is_slow_to_beat = options->has_slow_heartbeats};
    assert_ok(server_open(&world.server, &arena, GATEWAY, port, TRADER_IP, &err));
    assert_ok(server_open(&world.snapshot.server, &arena, SNAPSHOTS, port, TRADER_IP, &err));
}

void world_open(const struct world_options *options)
{
    close_world(NULL);
    at_test_end(close_world, NULL);
    virtual_clock();
    virtual_ns = 1000 * NS_PER_S;
    world.options = *options;
    world.limits = (struct limits){
        100,  100000, 500, 100 * (1 + random_under(8)), 500000, 20 + random_under(MAX_RATE - 20),
        CENT, 100};
    world.frame_loss_percent = 0;
    world.serves_requests = true;
    world.shows_at_once = false;
    world.decisions = NULL;
    world.replies_sent = last_id = 0;
    open_exchange(options);
    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        world.positions[symbol] = world.cash[symbol] = changed_shares[symbol] = 0;
        world.fair_prices[symbol] = 1000000 + 500000 * (uint32_t)symbol;
        store('H', symbol, 0, BID, 'T');
        requote(symbol, BID);
        requote(symbol, ASK);
    }
    publisher_publish(&world.publisher, virtual_ns, false);
}
