/* One fault at a time, against the whole trader. */
#include "test.h"
#include "world.h"

#include "measure/probe.h"

static struct gateway *const gateway = &world.app.trader.orders.gateway;
static struct feed_handler *const feeds = &world.app.trader.feeds;

static void run_for(uint64_t ms)
{
    while (ms--)
        world_run(MS);
}

static void open_and_trade(const char *strategy, bool has_snapshots)
{
    world_open(&(struct world_options){strategy, .has_snapshots = has_snapshots});
    world.limits.position_shares = 100000;
    world.limits.orders_per_second = 300;
    world_start_trader();
    for (int step = 0; step < 600 || (!strcmp(strategy, "quote") && !world.venue.live_count);
         step++) {
        assert_true(step < 5000);
        if (step % 10 == 0)
            world_publish(3);
        world_run(MS);
    }
    assert_true(gateway->orders_sent > 0 && !gateway->halted);
}

static void lose_a_packet(void)
{
    world.serves_requests = false;
    world.publisher.faults.drop_both = 100;
    world_publish(1);
    world.publisher.faults.drop_both = 0;
    world_publish(1);
}

TEST(resting_orders_are_cancelled_on_a_gap_in_silence_and_after_a_pause)
{
    for (int way = 0; way < 3; way++) {
        open_and_trade("quote", false);
        uint64_t cancels = gateway->cancels_sent;
        if (way == 0)
            lose_a_packet();
        if (way == 2)
            world_run_exchange(300 * MS);
        run_for(way == 1 ? 3100 : 4);
        assert_true(gateway->cancels_sent > cancels);
        assert_true(way == 2 || !world.venue.live_count);
        assert_null(gateway->halted);
    }
}

TEST(no_order_leaves_for_ticks_that_piled_up_even_behind_a_burst_of_segments)
{
    open_and_trade("follow", false);
    uint64_t sent = gateway->orders_sent;
    for (int i = 0; i < 40; i++)
        assert_true(soup_send(world.server.tcp, 'H', "", 0));
    for (int i = 0; i < 40; i++)
        world_print(0, world.fair_prices[0]);
    world_run(2500 * MS);
    assert_true(gateway->orders_sent == sent && gateway->verdicts[REFUSED_TOO_OLD] == 40);
    run_for(300);
    world_print(0, world.fair_prices[0]);
    run_for(1);
    assert_int_equal(gateway->orders_sent, sent + 1);
}

TEST(a_gap_that_nobody_fills_ends_the_run_unless_there_is_a_snapshot)
{
    for (int has_snapshots = 0; has_snapshots < 2; has_snapshots++) {
        open_and_trade("quote", has_snapshots);
        uint64_t snapshots = feeds->glimpse.snapshots;
        lose_a_packet();
        for (int i = 0; i < 300; i++) {
            world_publish(2);
            run_for(10);
        }
        assert_int_equal(world.is_running, has_snapshots);
        assert_int_equal(feeds->glimpse.snapshots, snapshots + (uint64_t)has_snapshots);
        for (uint16_t locate = 1; has_snapshots && locate <= SYMBOLS; locate++) {
            const struct book *ours = market_book_of(&feeds->market, locate);
            const struct book *theirs = market_book_of(&world.market, locate);
            assert_true(ours->orders == theirs->orders && ours->halts == theirs->halts &&
                        best_price(ours, BID) == best_price(theirs, BID) &&
                        best_price(ours, ASK) == best_price(theirs, ASK));
        }
    }
}

TEST(an_exchange_that_restarts_halts_the_trader_and_its_orders_are_cancelled)
{
    unsigned char heartbeat[MOLD_HEADER_BYTES];
    open_and_trade("quote", false);
    mold_write_header(heartbeat, SESSION, 1, 0);
    world_send_datagram(LINE_A, heartbeat, sizeof heartbeat);
    run_for(50);
    assert_contains(gateway->halted, "started again");
    assert_true(!world.is_running && !world.venue.live_count);
}

TEST(a_link_that_is_down_halts_the_trader)
{
    open_and_trade("quote", false);
    world.app.link_is_down = true;
    run_for(50);
    assert_contains(gateway->halted, "link is down");
    assert_int_equal(world.venue.live_count, 0);
}

TEST(a_probe_is_answered_only_for_the_rig)
{
    unsigned char probe[PROBE_MIN_BYTES] = {[PROBE_FLAGS] = PROBE_ANSWER_ME};
    open_and_trade("follow", false);
    run_for(20);
    mold_write_header(probe, PROBE_SESSION, 1, 0);
    for (int is_rig = 0; is_rig < 2; is_rig++) {
        uint64_t sends = gateway->port->sends[HP_SEND_SENT];
        world.app.trader.answers_probes |= is_rig;
        world_send_datagram(LINE_A, probe, sizeof probe);
        trader_turn(&world.app.trader);
        assert_int_equal(gateway->port->sends[HP_SEND_SENT], sends + (uint64_t)is_rig);
    }
}

/* It notes all that it is told, and takes only one symbol. */
static struct {
    uint64_t trades, books, timers, others;
} heard;

static void listen_on_start(struct context *context)
{
    struct hp_timer cancelled = {0};
    assert_true(strategy_set_timer(context, 7 * MS, 1, NULL) &&
                strategy_set_timer(context, MS, 100, &cancelled));
    strategy_cancel_timer(context, cancelled);
}

static void listen_on_book(struct context *context, const struct book *book)
{
    heard.books++;
    heard.others += book != strategy_find_book(context, "SYM1");
}

static void listen_on_trade(struct context *context, const struct book *book, uint32_t price,
                            uint32_t shares)
{
    (void)context, (void)book, (void)price, (void)shares;
    heard.trades++;
}

static void listen_on_timer(struct context *context, uint64_t word)
{
    (void)context;
    heard.timers += word;
}

static const struct strategy listener = {.name = "listen",
                                         .symbols = (const char *const[]){"SYM1", NULL},
                                         .start = listen_on_start,
                                         .on_book = listen_on_book,
                                         .on_trade = listen_on_trade,
                                         .on_timer = listen_on_timer};
STRATEGY(listener)

TEST(a_strategy_hears_only_what_happened_to_its_own_symbols)
{
    world_open(&(struct world_options){.strategy = "listen"});
    world_start_trader();
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
        world_print(symbol, 1000000);
    run_for(6);
    assert_int_equal(heard.timers, 0);
    run_for(500);
    assert_true(gateway->rehearsals > 100);
    assert_true(heard.trades == 1 && heard.books == 3 && heard.timers == 1 && !heard.others);
}
