/* Small days whose fills were worked out on paper, for each rule of the matcher.
 *
 * Each line of a day begins with a time in microseconds. The rest is a message of the feed, or what
 * the strategy sends at that time: "buy|sell shares cents [seconds]", "take shares cents" for an
 * immediate purchase, and "replace shares cents" or "cancel" for its latest order. Latency is 50
 * us.
 */
#include "messages.h"

#include "offline/backtest.h"
#include "offline/replay.h"
#include "strategies/strategy.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>

#define US 1000
#define OPEN_NS UINT64_C(34200000000000)
#define DAY(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Every day opens with 100 bid at 9.98, and 100 offered at 10.02. */
static const char *const opening[] = {"0 H T", "0 A 1 B 100 998", "0 A 2 S 100 1002", NULL};

static const char *const *day;
static order_handle latest;
static char heard[1024];
static json_t *run;

static void note(const struct context *context, const char *what, uint64_t number)
{
    snprintf(heard + strlen(heard), sizeof heard - strlen(heard), "%lu %s %lu\n",
             (strategy_now_ns(context) - OPEN_NS) / US, what, number);
}

static void start(struct context *context)
{
    char *rest;
    for (uint64_t line = 0; day[line]; line++) {
        uint64_t due_ns = OPEN_NS + strtoull(day[line], &rest, 10) * US;
        if (rest[1] >= 'a')
            assert_true(strategy_set_timer(context, due_ns - strategy_now_ns(context), line, NULL));
    }
}

static void on_timer(struct context *context, uint64_t line)
{
    const struct book *book = strategy_find_book(context, "ACME");
    char *verb = strchr(day[line], ' ') + 1, *rest = verb + strcspn(verb, " ");
    uint32_t shares = (uint32_t)strtoul(rest, &rest, 10);
    uint32_t price = (uint32_t)strtoul(rest, &rest, 10) * CENT;
    uint32_t seconds = *rest ? (uint32_t)strtoul(rest, NULL, 10) : MARKET_HOURS;
    if (*verb == 'c')
        strategy_cancel(context, latest);
    else if (*verb == 'r')
        assert_true(strategy_replace(context, latest, shares, price));
    else
        latest = strategy_place(context, book, *verb == 's' ? ASK : BID, shares, price,
                                *verb == 't' ? IMMEDIATE_OR_CANCEL : seconds);
}

static void on_fate(struct context *context, const struct fate *fate)
{
    static const char *const names[] = {[ACCEPTED] = "accepted",
                                        [REPLACED] = "replaced",
                                        [FILLED] = "filled",
                                        [CANCELED] = "cancelled"};
    note(context, names[fate->kind], fate->shares);
}

static const struct strategy scripted = {"script", .start = start, .on_fate = on_fate,
                                         .on_timer = on_timer};

static void tick(struct context *context, uint64_t period_s)
{
    note(context, "timer", period_s);
    assert_true(strategy_set_timer(context, period_s * 1000000 * US, period_s, NULL));
}

static void start_ticking(struct context *context)
{
    assert_true(strategy_set_timer(context, UINT64_C(1000000) * US, 1, NULL) &&
                strategy_set_timer(context, UINT64_C(60000000) * US, 60, NULL));
}

static void note_trade(struct context *context, const struct book *book, uint32_t price,
                       uint32_t shares)
{
    (void)book, (void)price;
    note(context, "trade", shares);
}

static const struct strategy ticker = {"ticker", .start = start_ticking, .on_trade = note_trade,
                                       .on_timer = tick};

__attribute__((constructor)) static void register_strategies(void)
{
    strategy_register(&scripted);
    strategy_register(&ticker);
}

static const char *write_day(const char *const *lines)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/day", test_folder());
    FILE *file = fopen(path, "we");
    for (int part = 0; part < 2; part++) {
        for (const char *const *line = part ? lines : opening; *line; line++) {
            char *rest;
            uint64_t time_ns = OPEN_NS + strtoull(*line, &rest, 10) * US;
            if (rest[1] >= 'a')
                continue;
            struct span message = message_of(rest, time_ns);
            fprintf(file, "%c%c", 0, (int)message.size);
            fwrite(message.data, 1, message.size, file);
        }
    }
    fclose(file);
    day = lines;
    heard[0] = '\0';
    return path;
}

static void forget_run(void *unused)
{
    (void)unused;
    json_decref(run);
    run = NULL;
}

/* Returns a line for each fill: its time, side, shares, price and liquidity. */
static const char *backtest(const char *strategy, const char *const *lines)
{
    static char fills[1024];
    const struct engine_options engine = {
        strategy, .assignments = {{"limits.short_shares=1000"}, 1}, .capacities = {4, 64, 64}};
    struct backtest_options options = DEFAULT_BACKTEST_OPTIONS;
    char out[PATH_MAX], row[128];
    snprintf(out, sizeof out, "%s/out", test_folder());
    options.out = out;
    assert_ok(run_backtest(&engine, &options, write_day(lines), &err));
    FILE *file = fopen(text_of("%s/fills.csv", out), "re");
    assert_string_equal(fgets(row, sizeof row, file),
                        "time_ns,symbol,side,shares,price,liquidity,fee,order\n");
    for (fills[0] = '\0'; fgets(row, sizeof row, file);) {
        char *rest;
        uint64_t time_us = (strtoull(row, &rest, 10) - OPEN_NS) / US;
        snprintf(fills + strlen(fills), sizeof fills - strlen(fills), "%lu %.*s\n", time_us,
                 (int)(strstr(rest, "aker") + 4 - (rest + 6)), rest + 6);
    }
    fclose(file);
    forget_run(NULL);
    at_test_end(forget_run, NULL);
    run = json_load_file(text_of("%s/run.json", out), 0, NULL);
    return fills;
}

#define EXPECT_FILLS(fills, ...) assert_string_equal(backtest("script", DAY(__VA_ARGS__)), fills)

TEST(rule_1_a_message_a_request_and_a_reply_each_take_one_latency)
{
    backtest("ticker", DAY("700 P 5 1000"));
    assert_string_equal(heard, "750 trade 5\n");

    EXPECT_FILLS("1050 B,100,10.0200,taker\n", "1000 take 100 1002", "1051 D 2", "2000 D 1");
    assert_string_equal(heard, "1100 accepted 100\n1100 filled 100\n");

    /* The offer has gone when the order arrives, though the strategy could still see it. */
    EXPECT_FILLS("", "990 D 2", "1000 take 100 1002", "2000 D 1");
    EXPECT_FILLS("", "1000 take 100 1002", "1050 D 2", "2000 D 1");
    EXPECT_FILLS("1050 B,40,10.0100,taker\n", "1000 take 100 1001", "1049 A 3 S 40 1001",
                 "2000 D 1");
}

TEST(rule_2_an_order_takes_each_level_up_to_its_limit_at_that_levels_price)
{
    EXPECT_FILLS("150 B,130,10.0200,taker\n150 B,50,10.0300,taker\n150 B,20,10.0400,taker\n",
                 "0 A 3 S 30 1002", "0 A 4 S 50 1003", "0 A 5 S 70 1004", "0 A 6 S 70 1005",
                 "100 take 200 1009", "900 D 1");
    EXPECT_FILLS("150 S,100,9.9800,taker\n150 S,10,9.9700,taker\n", "0 A 3 B 10 997",
                 "0 A 4 B 500 996", "100 sell 300 997", "900 D 2");
}

TEST(rule_3_shares_that_we_took_stay_taken)
{
    EXPECT_FILLS("150 B,60,10.0200,taker\n350 B,40,10.0200,taker\n750 B,25,10.0200,taker\n",
                 "100 take 60 1002", "300 take 60 1002", "500 take 60 1002", "600 A 3 S 25 1002",
                 "700 take 60 1002", "900 D 1");

    /* They leave with their order, and a later order's leaving frees none. */
    EXPECT_FILLS("150 B,100,10.0200,taker\n550 B,30,10.0200,taker\n", "100 take 100 1002",
                 "200 A 3 S 30 1002", "210 A 4 S 500 1002", "300 D 4", "400 D 2",
                 "500 take 100 1002", "900 D 1");

    /* We take all of order 2 and 20 of order 3. When order 2 leaves, 30 are still to be had. */
    EXPECT_FILLS("150 B,100,10.0200,taker\n350 B,20,10.0200,taker\n550 B,30,10.0200,taker\n",
                 "100 take 100 1002", "200 A 3 S 50 1002", "300 take 20 1002", "400 D 2",
                 "500 take 100 1002", "900 D 1");

    /* The same goes for the shares of an order that crossed ours. */
    EXPECT_FILLS("200 B,70,10.0000,maker\n350 B,10,10.0000,taker\n", "100 buy 70 1000",
                 "200 A 3 S 80 1000", "300 take 100 1000", "900 D 1");
}

TEST(rule_4_the_rest_of_an_immediate_order_is_cancelled_and_any_other_rests_last)
{
    EXPECT_FILLS("150 B,100,10.0200,taker\n", "100 take 130 1002", "300 A 3 S 100 1001", "900 D 1");
    assert_string_equal(heard, "200 accepted 130\n200 filled 100\n200 cancelled 30\n");
    EXPECT_FILLS("150 B,100,10.0200,taker\n300 B,30,10.0200,maker\n", "100 buy 130 1002",
                 "300 A 3 S 100 1001", "900 D 1");

    /* Order 3 arrives while ours is on its way, and so is ahead. */
    EXPECT_FILLS("", "100 buy 50 998", "140 A 3 B 100 998", "300 E 1 100", "400 E 3 100",
                 "900 D 2");
}

TEST(rule_5_only_earlier_orders_move_it_up)
{
    /* The later order's cancel does not put us before order 1. Then order 4 trades behind us. */
    EXPECT_FILLS("600 B,50,9.9800,maker\n", "100 buy 50 998", "200 A 3 B 100 998",
                 "210 A 4 B 100 998", "300 D 3", "400 E 1 60", "500 X 1 40", "600 E 4 80",
                 "900 D 2");

    /* An earlier order that is replaced goes behind us. */
    EXPECT_FILLS("400 B,20,9.9800,maker\n", "100 buy 50 998", "300 U 1 3 100 998", "400 E 3 20",
                 "900 D 2");
}

TEST(rule_6_it_fills_at_its_own_price_and_no_more_than_the_message_has)
{
    EXPECT_FILLS("200 B,30,9.9900,maker\n300 B,25,9.9900,maker\n400 B,45,9.9900,maker\n",
                 "100 buy 100 999", "200 E 1 30", "300 A 3 S 25 990", "400 U 2 4 500 999",
                 "900 D 1");
    EXPECT_FILLS("", "0 A 3 B 100 1000", "100 buy 100 999", "200 E 3 100", "300 E 2 100",
                 "400 X 1 50", "500 A 4 S 100 1000", "900 D 1");

    /* Our own orders share a message by price, and then by time. */
    EXPECT_FILLS("300 S,20,10.0000,maker\n300 S,30,10.0100,maker\n300 S,10,10.0100,maker\n",
                 "100 sell 30 1001", "110 sell 40 1001", "120 sell 20 1000", "300 C 2 60 Y 1002",
                 "900 D 1");
}

TEST(rule_7_a_replacement_goes_to_the_back_and_a_cancel_can_lose_the_race)
{
    EXPECT_FILLS("600 B,40,9.9800,maker\n", "100 buy 50 998", "200 A 3 B 100 998",
                 "300 replace 40 998", "400 E 3 100", "500 A 4 B 100 998", "600 E 4 100",
                 "900 D 2");
    EXPECT_FILLS("340 B,30,9.9900,maker\n", "100 buy 50 999", "300 cancel", "340 E 1 30",
                 "360 E 1 30", "900 D 2");
    assert_string_equal(heard, "200 accepted 50\n390 filled 30\n400 cancelled 20\n");

    /* What fills while a replacement is on its way comes off the replacement. */
    EXPECT_FILLS("340 B,30,9.9900,maker\n500 B,50,10.0000,maker\n", "100 buy 50 999",
                 "300 replace 80 1000", "340 E 1 30", "500 E 1 70", "900 D 2");
}

TEST(rule_8_hidden_trades_auctions_and_halts_never_fill_us)
{
    /* The halt also makes the trader cancel, which takes until 600. */
    EXPECT_FILLS("580 B,10,9.9900,maker\n", "100 buy 100 999", "200 P 100 990", "300 Q 100 990",
                 "400 C 1 20 N 990", "500 H H", "520 E 1 20", "540 A 3 S 100 990", "550 D 3",
                 "560 H T", "580 E 1 10", "800 E 1 10", "900 D 2");
    EXPECT_FILLS("", "100 take 100 1002", "120 H H", "900 D 1");
}

TEST(an_order_lasts_for_its_time_in_force)
{
    EXPECT_FILLS("1000149 B,10,9.9900,maker\n", "100 buy 100 999 1", "1000149 E 1 10",
                 "1000151 E 1 10");
    EXPECT_FILLS("400 B,10,9.9900,maker\n", "100 buy 100 1000", "110 buy 100 999 99999", "300 S M",
                 "400 E 1 10", "500 S E", "600 E 1 10");
}

static double figure(const char *key)
{
    assert_true(json_is_number(json_object_get(run, key)));
    return json_number_value(json_object_get(run, key));
}

/* It buys 100 at 10.02 for a fee of 0.30, sees the middle fall to 9.90, and sells 60 at 10.10 for a
 * rebate of 0.12. The other 40 end at a middle of 10.15.
 */
TEST(profit_fees_drawdown_and_refusals_are_those_on_paper)
{
    EXPECT_FILLS("150 B,100,10.0200,taker\n600 S,60,10.1000,maker\n", "100 take 100 1002",
                 "110 take 5000 1002", "120 take 10 1001", "200 U 1 3 100 978", "300 sell 60 1010",
                 "500 U 2 4 100 1020", "600 U 3 5 100 1010", "900 P 1 1");
    assert_true(fabs(figure("profit") - (60 * 0.08 + 40 * 0.13)) < 1e-9);
    assert_true(fabs(figure("fees") - (0.30 - 0.12)) < 1e-9);
    assert_true(fabs(figure("profit_after_fees") - (9.82)) < 1e-9);
    assert_true(fabs(figure("drawdown") - (100 * 0.12 + 0.30)) < 1e-9);
    assert_true(fabs(figure("volume_dollars") - (1002 + 606)) < 1e-9);
    assert_true(fabs(figure("fill_rate") - (2.0 / 3)) < 1e-9);
    assert_true(figure("volume_shares") == 160 && figure("orders_refused") == 1);
}

/* The middle is 9.955. The first fill is under it, and the second is over it. */
TEST(the_drawdown_sees_each_fill_and_the_mark_ignores_an_old_print)
{
    EXPECT_FILLS("150 B,100,9.9300,taker\n150 B,100,10.0200,taker\n", "0 P 1 1500",
                 "0 A 3 S 100 993", "100 take 200 1002", "900 D 1");
    assert_true(fabs(figure("profit") - (200 * 9.955 - 993 - 1002)) < 1e-9);
    assert_true(fabs(figure("drawdown") - (100 * (10.02 - 9.955) + 0.30)) < 1e-9);
}

TEST(a_book_that_empties_after_the_close_moves_no_mark_but_a_trade_or_a_better_bid_does)
{
    const struct {
        const char *last;
        double mark;
    } cases[] = {{"950 D 4", 10.00}, {"950 P 1 1001", 10.01}, {"950 A 5 B 100 1001", 10.01}};
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        EXPECT_FILLS("150 B,50,10.0200,taker\n", "0 A 3 B 100 920", "0 A 4 S 100 1050",
                     "100 take 50 1002", i % 2 ? "800 S E" : "800 S M", "900 D 1",
                     cases[i / 2].last);
        assert_true(fabs(figure("profit") - 50 * (cases[i / 2].mark - 10.02)) < 1e-9);
    }
}

TEST(timers_run_on_the_feeds_time_from_its_first_message)
{
    backtest("ticker", DAY("3500000 P 5 1000"));
    assert_string_equal(heard,
                        "1000050 timer 1\n2000050 timer 1\n3000050 timer 1\n3500050 trade 5\n");
    const struct engine_options options = {"ticker", .capacities = {4, 64, 64}};
    assert_ok(replay_feed(&options, write_day(DAY("2500000 P 5 1000")), NULL, &err));
    assert_string_equal(heard, "1000000 timer 1\n2000000 timer 1\n2500000 trade 5\n");
}
