/* Seeded days on which everything goes wrong at random. Whenever nothing is on its way, the
 * trader's account must equal the exchange's, and its books must lack its own orders. No order may
 * ever pass a limit. One day in ten is recorded, and its replay must make the same decisions.
 */
#include "test.h"
#include "world.h"

#include "offline/replay.h"
#include "orders/decisions.h"

#include <unistd.h>

#ifdef TEST_INSTRUMENTED
#define DAYS 25
#else
#define DAYS 1000
#endif
#define STEPS 600

static struct {
    uint64_t orders, replaces, comparisons, recovered, cuts, snapshots, changed_fills,
        repeated_fills;
    uint64_t fills, book_comparisons, own_orders, own_prints, replays;
    uint64_t refused[VERDICT_COUNT];
} seen;

static void note_what_the_trader_saw(void)
{
    const struct trader *trader = &world.app.trader;
    const struct gateway *gateway = &trader->engine.orders.gateway;
    assert_int_equal(gateway->unknown_replies, 0);
    assert_false(trader->engine.feeds.feed.restarted);
    seen.orders += gateway->orders_sent;
    seen.own_orders += trader->engine.feeds.own.orders;
    seen.own_prints += trader->engine.feeds.own.prints;
    seen.recovered += gateway->recovered_orders;
    seen.repeated_fills += gateway->account.repeated_fills;
    seen.cuts += trader->orders.session->cuts;
    seen.snapshots += trader->engine.feeds.snapshots;
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        seen.refused[verdict] += gateway->verdicts[verdict];
}

static void restart_trader(void)
{
    note_what_the_trader_saw();
    world_kill_trader();
    for (uint64_t left = random_under(20); left; left--) {
        world_publish(1);
        venue_stir(&world.venue, 0);
        world_run_exchange(MS);
    }
    world_start_trader();
}

static void do_something_wrong(void)
{
    static const unsigned char zeros[MOLD_HEADER_BYTES];
    uint64_t luck = random_under(1000);
    bool is_halted = world.app.trader.engine.orders.gateway.halted;
    if (luck < 3 || !world.is_running || (is_halted && luck < 30)) {
        restart_trader();
    } else if (luck == 30) {
        server_hang_up(&world.server);
    } else if (luck < 34) {
        for (uint64_t left = random_under(40); left; left--) {
            world_publish(2);
            world_run_exchange(10 * MS);
        }
    } else if (luck < 36) {
        world.serves_requests = random_under(3);
    } else if (luck < 50) {
        world_send_datagram((enum feed_line)random_under(LINE_COUNT), zeros, sizeof zeros);
    } else if (luck < 150) {
        venue_stir(&world.venue, 0);
    }
}

static void run_until_quiet(void)
{
    for (int step = 0; !world_is_quiet(); step++) {
        assert_true(step < 20000);
        if (!world.is_running)
            restart_trader();
        world_run(5 * MS);
    }
}

/* A new limit reaches the trader as a reload does. */
static void reload(void)
{
    struct app *app = &world.app;
    app->settings.limits.order_shares = random_under(4) ? world.limits.order_shares : 1;
    assert_ok(hp_live_publish(&app->live, &app->settings, &err));
}

static void compare_replay(const char *inputs, const char *live, size_t live_size)
{
    static char replayed[1 << 20];
    const struct engine_options options = {.decisions = text_of("%s.csv", inputs)};
    world_kill_trader();
    assert_ok(replay_inputs(&options, inputs, &err));
    FILE *file = fopen(options.decisions, "re");
    assert_int_equal(fread(replayed, 1, sizeof replayed, file), live_size);
    fclose(file);
    assert_memory_equal(replayed, live, live_size);
    assert_int_equal(unlink(inputs), 0);
    seen.replays++;
}

static void run_day(const char *strategy, int venue, const char *inputs)
{
    char *decisions = NULL;
    size_t decisions_size = 0;
    const struct line_faults line = {(double)random_under(4), 1, 1, 1};
    world_open(&(struct world_options){
        strategy, venue, .has_snapshots = random_under(2), .has_slow_heartbeats = !random_under(4),
        .inputs = inputs, .rare_replies = 20,
        .faults = {{line, line}, .drop_both = 0.5, .repack = true, .delay_us = 3000}});
    world.frame_loss_percent = (unsigned)random_under(4);
    world.shows_at_once = random_under(2);
    if (inputs)
        fputs(DECISIONS_HEADER, world.decisions = open_memstream(&decisions, &decisions_size));
    world_start_trader();
    for (int step = 0; step < STEPS; step++) {
        do_something_wrong();
        if (!random_under(100))
            reload();
        if (random_under(2))
            world_publish(1 + (int)random_under(5));
        world_run(random_under(8 * MS));
        if (world_is_quiet()) {
            world_compare_accounts();
            seen.comparisons++;
            seen.book_comparisons += world_compare_books();
        }
    }

    world.frame_loss_percent = 0;
    run_until_quiet();
    world_compare_accounts();
    world.app.stop = true;
    while (world.is_running)
        world_run(MS);
    world_compare_accounts();
    assert_int_equal(world.venue.live_count, 0);
    note_what_the_trader_saw();
    seen.replaces += world.venue.replaces;
    seen.changed_fills += world.venue.changed_fills;
    seen.fills += world.venue.fills;
    if (inputs && !fclose(world.decisions))
        compare_replay(inputs, decisions, decisions_size);
    free(decisions);
}

static void run_days(const char *strategy, int venue)
{
    memset(&seen, 0, sizeof seen);
    const unsigned long days = count_from("HOTPATH_DAYS", DAYS);
    char inputs[PATH_MAX];
    snprintf(inputs, sizeof inputs, "%s/inputs", test_folder());
    for (unsigned long day = 0; day < days; day++)
        run_day(strategy, venue, day % 10 ? NULL : inputs);
    print_message("%lu days: %lu orders, %lu replaces, %lu comparisons, %lu orders recovered, %lu "
                  "cuts, %lu snapshots\n",
                  days, seen.orders, seen.replaces, seen.comparisons, seen.recovered, seen.cuts,
                  seen.snapshots);
    print_message("%lu fills, %lu own orders and %lu own prints left out, %lu comparisons of "
                  "books, %lu replays\n",
                  seen.fills, seen.own_orders, seen.own_prints, seen.book_comparisons,
                  seen.replays);
    assert_true(seen.fills > days * 5 && seen.own_orders > days && seen.own_prints > days &&
                seen.book_comparisons > days * 10);
    assert_true(seen.orders > days * 20 && seen.comparisons > days * 20);
    assert_true(seen.recovered && seen.cuts && seen.snapshots && seen.changed_fills &&
                seen.repeated_fills);
    assert_true(seen.refused[REFUSED_POSITION] && seen.refused[REFUSED_RATE] &&
                seen.refused[REFUSED_TOO_OLD] && seen.refused[REFUSED_STALE] &&
                seen.refused[REFUSED_NOT_READY]);
    assert_true(strcmp(strategy, "quote") != 0
                    ? seen.refused[REFUSED_COLLAR] && seen.refused[REFUSED_OFF_TICK]
                    : seen.replaces > days);
}

TEST(follow_on_ouch_42)
{
    run_days("follow", VENUE_OUCH42);
}

TEST(follow_on_ouch_50)
{
    run_days("follow", VENUE_OUCH50);
}

TEST(quote_on_ouch_42)
{
    run_days("quote", VENUE_OUCH42);
}

TEST(quote_on_ouch_50)
{
    run_days("quote", VENUE_OUCH50);
}
