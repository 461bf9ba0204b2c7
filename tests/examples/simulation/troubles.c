#include "troubles.h"
#include "test.h"

struct seen seen;

static struct gateway *const gateway = &world.app.trader.engine.orders.gateway;

static uint64_t now_ns(void)
{
    return hp_clock_now_ns(&world.app.host.clock);
}

void note_what_the_trader_saw(void)
{
    const struct trader *trader = &world.app.trader;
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

/* Set while the journal has a halt for the day's loss that no operator has lifted. */
static bool has_lost;

static void end_trader(void)
{
    const struct recovery *recovery = &world.app.trader.orders.recovery;
    uint32_t halts = recovery->is_decided ? recovery->halts : has_lost * HALT_BIT(HALT_LOSS);
    has_lost = world.options.journal && halts & HALT_BIT(HALT_LOSS);
    note_what_the_trader_saw();
    world_kill_trader();
}

void restart_trader(void)
{
    end_trader();
    for (uint64_t left = random_under(20); left; left--) {
        world_publish(1);
        venue_stir(&world.venue, 0);
        world_run_exchange(MS);
    }
    world_start_trader();
}

void run_until_quiet(void)
{
    for (int step = 0; !world_is_quiet(); step++) {
        assert_true(step < 20000);
        if (!world.is_running)
            restart_trader();
        world_run(5 * MS);
    }
}

void compare_if_quiet(void)
{
    for (int halt = 0; halt < HALT_KINDS; halt++)
        seen.halts[halt] += gateway->halts >> halt & 1;
    if (!world_is_quiet())
        return;
    world_compare_accounts();
    seen.comparisons++;
    seen.book_comparisons += !world_guesses() && world_compare_books();
    if (has_lost && !world.app.resumes) {
        assert_true(gateway->halts & HALT_BIT(HALT_LOSS) && !gateway->orders_sent);
        seen.kept_loss_halts++;
    }
}

static void trade_for(uint64_t ms)
{
    for (uint64_t left = ms / 10; left && world.is_running; left--) {
        world_publish(1 + (int)random_under(3));
        world_run(10 * MS);
        compare_if_quiet();
    }
}

/* Guesses are put right within a second of the last change. */
void compare_books_at_rest(void)
{
    cli_signals.kill = random_under(2) ? KILL_BY_SIGNAL : 0;
    for (uint64_t idle = 0, step = 0; idle < 60 && step < 200 && world.is_running; step++) {
        uint64_t stored = world.publisher.stored, replies = world.venue.reply_count;
        world_run(20 * MS);
        idle =
            stored == world.publisher.stored && replies == world.venue.reply_count ? idle + 1 : 0;
        seen.book_comparisons += idle == 60 && world_is_quiet() && world_compare_books();
    }
    cli_signals.kill = 0;
}

void stop_trader(void)
{
    run_until_quiet();
    world_compare_accounts();
    world.app.stop = true;
    while (world.is_running)
        world_run(MS);
    world_compare_accounts();
    assert_int_equal(world.venue.live_count, 0);
    end_trader();
    has_lost = false;
}

static void await_session(void)
{
    for (int step = 0; !world_session_is_up(); step++) {
        assert_true(step < 30000);
        if (!world.is_running)
            restart_trader();
        world_run(MS);
    }
}

static bool has_unread_requests(void)
{
    return world.server.fix && world.server.fix->session.numbers.next_in <
                                   world.app.trader.orders.session->numbers.next_out;
}

/* The trader takes one turn, and the exchange reads what that turn sent. FIX's cancels are so long
 * that they can fill TCP's congestion window, and the rest then follow as it opens.
 */
static void kill_switch(void)
{
    await_session();
    unsigned live = world_traders_orders(UINT64_MAX);
    cli_signals.kill = KILL_BY_SIGNAL;
    world_run_one_turn(0);
    world_run_exchange(0);
    uint64_t cancels = gateway->cancels_sent;
    for (int trips = 0; trips < 4 && has_unread_requests(); trips++) {
        world_run_one_turn(0);
        world_run_exchange(0);
        assert_int_equal(gateway->cancels_sent, cancels);
    }
    assert_int_equal(world_traders_orders(UINT64_MAX), 0);
    seen.killed_orders += live;
    uint64_t decided_ns = world.decided_ns;
    world.app.resumes++;
    trade_for(50);
    assert_true(!world.is_running || (world.decided_ns == decided_ns && gateway->halts));
    cli_signals.kill = 0;
    world.app.resumes++;
}

/* No heartbeat comes, since the venue has something to say every 0.4 s. */
static void cut_with_slow_fills(void)
{
    bool was_slow = world.server.is_slow_to_beat;
    uint64_t orders = world.venue.order_count;
    world.server.is_slow_to_beat = true;
    if (random_under(2))
        server_hang_up(&world.server);
    else
        restart_trader();
    world_run(MS);
    await_session();
    for (int step = 0; step < 50; step++) /* without a journal, the replay must come first */
        world_run(MS);
    assert_true(!world.is_running || !world_traders_orders(orders));
    for (int fills = 0; fills < 3; fills++) {
        venue_stir(&world.venue, now_ns());
        trade_for(400);
    }
    world.server.is_slow_to_beat = was_slow;
}

/* Only a journal can tell a restarted trader that there is more to come. */
static void late_replay(void)
{
    trade_for(20);
    world.replay_delay_ns = 1200 * MS;
    if (world.options.journal && random_under(3))
        restart_trader();
    else
        server_hang_up(&world.server);
    world_run(MS);
    await_session();
    uint64_t logins = world.server.logins;
    if (random_under(2) && world.options.journal)
        kill_switch();
    world.replay_delay_ns = 0;
    trade_for(2500);
    assert_true(!world.is_running || world.server.logins == logins);
}

static void state_positions(void)
{
    static char path[PATH_MAX];
    char text[256] = "symbol,shares\n";
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "SYM%d,%ld\n", symbol,
                 world.carried[symbol]);
    snprintf(path, sizeof path, "%s", write_text("positions.csv", text));
    world.positions_file = path;
}

/* After a crash the journal has the true positions, or knows how far off they may be. */
static void next_day(void)
{
    bool crashes = !random_under(3);
    int64_t changed_before[SYMBOLS];
    memcpy(changed_before, world.changed_shares, sizeof changed_before);
    if (crashes)
        trade_for(20);
    (crashes ? end_trader : stop_trader)();
    for (int left = 10; left; left--)
        world_publish(3); /* which may fill what was left resting */
    has_lost = false;
    seen.replaces += world.venue.replaces;
    seen.fills += world.venue.fills;
    world_run_exchange(random_under(2) * NS_PER_DAY);
    world_next_day();
    world.positions_file = NULL;
    if (!world.options.journal || !random_under(4))
        state_positions();
    world_start_trader();
    run_until_quiet();
    seen.carried_days++;
    const struct earlier *earlier = &world.app.trader.orders.recovery.earlier;
    if (world.positions_file || !earlier->doubted_symbols)
        return;
    assert_true(crashes);
    seen.doubted_days++;
    restart_trader();
    run_until_quiet();
    for (int symbol = 0; symbol < SYMBOLS; symbol++) {
        const struct holding *holding = account_holding(
            &gateway->account, market_book_of(&world.market, (uint16_t)(symbol + 1)));
        int64_t slack = world.changed_shares[symbol] - changed_before[symbol];
        assert_true(world.positions[symbol] <= holding->position + holding->open[BID] + slack &&
                    world.positions[symbol] >= holding->position - holding->open[ASK] - slack);
    }
    state_positions();
    restart_trader();
}

static void mute_venue(void)
{
    world.is_mute = true;
    for (int step = 0; step < 30 && !world.kept_orders; step++)
        trade_for(10);
    bool has_sent = world.kept_orders;
    uint64_t first_ns = now_ns();
    trade_for(2500);
    assert_true(!has_sent || world.decided_ns <= first_ns + 2 * NS_PER_S);
    assert_true(world.kept_orders <= world.limits.unanswered_orders);
    world.is_mute = false;
}

static void all_rejected(void)
{
    double usual = world.venue.options.reject;
    uint64_t rejects = world.venue.rejects;
    world.venue.options.reject = 100;
    trade_for(1000);
    assert_true(world.venue.rejects - rejects <=
                world.limits.rejects + world.limits.unanswered_orders);
    world.venue.options.reject = usual;
}

/* A rare reply can fill an order that is not at the top. No venue does, and the trader could not
 * tell that a moved one was its own.
 */
static void repricing(void)
{
    world.venue.options.rare = 0;
    world.reprices = true;
    trade_for(200);
    world.reprices = false;
    run_until_quiet();
    world.venue.options.rare = world.options.rare_replies;
}

static void sweep(void)
{
    world_sweep((int)random_under(SYMBOLS));
    world_run(MS);
}

static void cut_and_recover(void)
{
    for (int step = 0; world.is_running && gateway->phase == READY; step++) {
        assert_true(step < 30000);
        world_run(MS);
    }
    run_until_quiet();
    world_compare_accounts();
    assert_false(gateway->halts & (HALT_BIT(HALT_SESSION_FAILED) | HALT_BIT(HALT_FOREIGN_ORDER)));
}

static void refused_login(void)
{
    world.refused_logins = 1 + (unsigned)random_under(3);
    server_hang_up(&world.server);
    for (int step = 0; world.refused_logins && world.is_running; step++) {
        assert_true(step < 3000);
        trade_for(10);
    }
    world.refused_logins = 0;
    cut_and_recover();
}

static void staff_at_the_venue(void)
{
    server_hang_up(&world.server);
    for (uint64_t left = 1 + random_under(3); left; left--)
        (random_under(3) ? world_enter_by_hand : world_mass_cancel)();
    if (random_under(2))
        restart_trader();
    cut_and_recover();
}

/* New limits reach the trader as a reload does. */
static void set_limits(struct limits limits)
{
    world.app.settings.limits = limits;
    assert_ok(hp_live_publish(&world.app.live, &world.app.settings, &err));
    world_run(MS);
}

static void lower_limits(void)
{
    struct limits lower = world.limits;
    lower.usual.order_shares = random_under(100);
    set_limits(lower);
    world_run(MS);
    for (int trips = 0; trips < 4 && world.is_running && has_unread_requests(); trips++)
        world_run(0);
    for (uint32_t i = 0; world.is_running && i < world.venue.live_count; i++)
        assert_true(world.venue.orders[world.venue.live[i]].shares <= lower.usual.order_shares);
    trade_for(50);
    set_limits(world.limits);
}

static void busy_port(void)
{
    for (int step = 0; step < 150; step++) {
        world_publish(1);
        world_run_one_turn(2 * MS);
    }
}

/* No frame is lost meanwhile, so that each check can count on a round trip. */
void cause_trouble(enum trouble trouble)
{
    static void (*const troubles[TROUBLE_KINDS])(void) = {
        kill_switch,   cut_with_slow_fills, late_replay,  next_day,
        mute_venue,    all_rejected,        repricing,    sweep,
        refused_login, staff_at_the_venue,  lower_limits, busy_port};
    unsigned frame_loss_percent = world.frame_loss_percent;
    world.frame_loss_percent = 0;
    run_until_quiet();
    troubles[trouble]();
    seen.troubles[trouble]++;
    world.frame_loss_percent = frame_loss_percent;
}
