/* What brokers' reports, in their awkward orders and forms, do to the engine's orders. */
#include "fix_texts.h"
#include "fixture.h"
#include "messages.h"

#include "engine/engine.h"
#include "engine/settings_file.h"
#include "venues/fix/fix.h"
#include "venues/fix/replies.h"
#include "venues/nasdaq/nasdaq.h"

static struct engine engine;
static struct gateway *const gateway = &engine.orders.gateway;
static struct fix_reader reader;
static const struct book *book;
static uint64_t now_ns;
static size_t journaled_count;
static struct reply journaled[16];
static char told[256]; /* a letter for each fate, and the id of each cancel */

static uint64_t read_time(struct order_driver *driver)
{
    (void)driver;
    return now_ns;
}

static enum sending send_request(struct order_driver *driver, const struct order *order)
{
    (void)driver;
    if (order->request == REQUEST_CANCEL)
        snprintf(told + strlen(told), 24, "%lu", order->id);
    return SENT;
}

static void on_fate(struct context *context, const struct fate *fate)
{
    (void)context;
    strncat(told, &"aunrfcb"[fate->kind], 1);
}

static void put(enum input_kind kind, unsigned detail, const void *bytes, size_t size)
{
    now_ns++;
    engine_take(&engine, &(struct input){(uint8_t)kind, (uint8_t)detail, now_ns, now_ns,
                                         .bytes = {bytes, size}});
    engine_take(&engine, &(struct input){INPUT_TIME, 0, now_ns, .fresh_ns = now_ns});
}

static void expect(const char *wanted)
{
    assert_string_equal(told, wanted);
    told[0] = '\0';
}

static void open_engine(void)
{
    static const char *const opening[] = {"H T", "A 1 B 100 9990", "A 2 S 100 10010"};
    static const struct strategy listener = {"listener", .on_fate = on_fate};
    static struct order_driver driver = {read_time, send_request, NULL};
    struct engine_parts parts = {&listener,        &nasdaq_feed,       fix44_protocol.bounds,
                                 {4, 256, 64},     .must_guess = true, .order_driver = &driver,
                                 .log = make_log()};
    struct hp_arena *arena =
        test_arena(engine_footprint(&parts) + market_footprint(&parts.capacities));
    assert_ok(engine_init(&engine, arena, arena, &parts, &err));
    struct settings settings = settings_initial(&listener);
    put(INPUT_SETTINGS, 0, &settings, sizeof settings);
    for (size_t i = 0; i < 3; i++) {
        unsigned char packet[MOLD_MAX_BYTES];
        mold_write_header(packet, "SESSION001", i + 1, 1);
        put(INPUT_PACKET, LINE_A, packet,
            mold_append(packet, MOLD_HEADER_BYTES, message_of(opening[i], 0)));
    }
    book = market_book_at(&engine.feeds.market, 0);
    memset(&reader, 0, sizeof reader);
    told[0] = '\0';
}

/* It bids for 100, as order 1. */
static order_handle start(void)
{
    open_engine();
    journaled_count = 0;
    put(INPUT_SESSION, SESSION_CAUGHT_UP, NULL, 0);
    return gateway_place(gateway, book, BID, 100, 9980 * CENT, MARKET_HOURS);
}

static void restart(void)
{
    open_engine();
    for (size_t i = 0; i < journaled_count; i++) {
        fix_recall(&reader, &journaled[i]);
        put(INPUT_REPLY, true, &journaled[i], sizeof *journaled);
    }
}

static void hear(const char *body)
{
    struct fix_message message;
    struct reply *reply = &journaled[journaled_count++];
    assert_int_equal(fix_parse(framed(body), &message), FIX_WHOLE);
    fix_read_reply(&reader, &message, reply);
    account_describe(&gateway->account, reply);
    put(INPUT_REPLY, false, reply, sizeof *reply);
}

static void expect_account(int64_t position, uint64_t open_shares, uint32_t halts)
{
    const struct holding *holding = account_holding(&gateway->account, book);
    assert_string_equal(
        text_of("%ld %lu %x", holding->position, (uint64_t)holding->open[BID], gateway->halts),
        text_of("%ld %lu %x", position, open_shares, halts));
}

#define FIRST "00000000000001"
#define SECOND "00000000000002"
#define REPORT "35=8|37=X|55=ACME|54=1|"
#define ACCEPTED_FIRST REPORT "11=" FIRST "|17=A|150=0|151=100|14=0|"
#define FILLED_40 REPORT "17=F1|150=F|32=40|31=99.8|151=60|14=40|"
#define REPLACED_FIRST REPORT "11=" SECOND "|17=R|150=5|151=100|"
#define UNKNOWN(id) "35=9|11=" id "C00009|41=" id "|39=8|434=1|102=1|"

TEST(a_cancel_that_overtakes_its_order_or_a_replacement_is_sent_again)
{
    order_handle order = start();
    gateway_cancel(gateway, order);
    hear(UNKNOWN(FIRST));
    expect_account(0, 100, 0);
    hear(ACCEPTED_FIRST);
    expect("1a1");
    hear(UNKNOWN(FIRST));
    expect_account(0, 0, 0);

    order = start();
    hear(ACCEPTED_FIRST);
    assert_true(gateway_replace(gateway, order, 100, 9970 * CENT));
    gateway_cancel(gateway, order);
    hear(UNKNOWN(SECOND));
    hear(REPLACED_FIRST); /* with no tag 41 */
    hear(UNKNOWN(FIRST));
    expect("a12u2");
    expect_account(0, 100, 0);
}

TEST(a_replacement_of_an_order_that_is_gone_closes_it)
{
    order_handle order = start();
    hear(ACCEPTED_FIRST);
    assert_true(gateway_replace(gateway, order, 100, 9970 * CENT));
    hear("35=9|11=" SECOND "|41=" FIRST "|39=8|434=2|102=1|");
    expect_account(0, 0, 0);
}

TEST(a_replacement_may_be_confirmed_after_its_fill_or_before_a_bust)
{
    for (int is_filled = 0; is_filled < 2; is_filled++) {
        order_handle order = start();
        hear(ACCEPTED_FIRST);
        hear(FILLED_40 "11=" FIRST "|");
        assert_true(gateway_replace(gateway, order, 60, 9970 * CENT));
        if (is_filled)
            hear(REPORT "11=" SECOND "|17=F2|150=F|39=2|32=60|31=99.7|151=0|14=100|");
        hear(REPORT "11=" SECOND "|41=" FIRST "|17=R|150=5|151=60|14=40|");
        if (!is_filled)
            hear(REPORT "11=" FIRST "|17=B|19=F1|150=H|151=100|14=0|");
        expect(is_filled ? "aff" : "afub2");
        expect_account(is_filled ? 100 : 0, is_filled ? 0 : 100, 0);
    }
}

TEST(a_fill_implies_an_acceptance_and_a_late_one_changes_nothing)
{
    start();
    hear(FILLED_40 "11=" FIRST "|");
    hear(ACCEPTED_FIRST);
    expect("af");
    hear(REPORT "11=" FIRST "|17=F2|150=F|32=60|31=99.8|151=0|14=100|");
    hear(ACCEPTED_FIRST);
    expect_account(100, 0, 0);
}

TEST(a_report_that_comes_again_under_another_id_or_after_a_restart_counts_once)
{
    order_handle order = start();
    hear(ACCEPTED_FIRST);
    hear(FILLED_40);
    assert_true(gateway_replace(gateway, order, 100, 9970 * CENT));
    hear(REPLACED_FIRST "14=40|");
    for (int run = 0; run < 2; run++) {
        hear(FILLED_40 "97=Y|11=" SECOND "|");
        hear(ACCEPTED_FIRST "97=Y|");
        expect_account(40, 100, 0);
        restart();
    }
    hear(REPORT "17=F2|150=F|32=10|31=99.7|14=50|");
    hear(REPORT "11=" SECOND "|17=C1|19=F1|150=G|32=30|31=99.8|");
    restart();
    hear(REPORT "11=" SECOND "|17=C2|19=C1|150=H|");
    expect_account(10, 90, 0);
}

TEST(shares_that_were_filled_unheard_halt_trading_until_an_operator_resumes)
{
    static const char *const reports[] = {REPORT "11=" FIRST "|17=F2|150=F|32=60|31=99.8|14=100|",
                                          REPORT "11=" FIRST "|17=C|150=4|14=40|"};
    for (int i = 0; i < 2; i++) {
        start();
        hear(ACCEPTED_FIRST);
        hear(reports[i]);
        expect_account(i ? 0 : 60, 0, HALT_BIT(HALT_POSITIONS));
        put(INPUT_RESUME, 0, &(uint32_t){0}, sizeof(uint32_t));
        assert_int_equal(gateway->halts, 0);
        restart();
        assert_int_equal(gateway->halts, 0);
    }
}

TEST(an_order_that_a_bust_reopens_is_cancelled)
{
    for (int shares = 40; shares <= 100; shares += 60) {
        start();
        hear(text_of(REPORT "11=" FIRST "|17=F1|150=F|32=%d|31=99.8|", shares));
        hear(REPORT "11=" FIRST "|17=B|19=F1|150=H|151=100|14=0|");
        expect("afb1");
        expect_account(0, 100, 0);
    }
}

TEST(an_order_that_only_a_fill_has_shown_is_open_after_a_restart)
{
    start();
    hear(FILLED_40 "11=" FIRST "|");
    restart();
    expect_account(40, 60, 0);
    hear(REPORT "11=" FIRST "|17=C|19=F1|150=G|32=50|31=99.8|151=50|14=50|");
    expect_account(50, 50, 0);
    hear(REPORT "11=" FIRST "|17=F2|150=F|32=50|31=99.8|151=0|14=100|");
    restart();
    hear(ACCEPTED_FIRST);
    expect_account(100, 0, 0);
}

TEST(a_symbol_may_come_back_with_its_class_in_a_field_of_its_own)
{
    start();
    hear("35=8|37=Y|11=desk|55=BRK|65=B|54=1|17=1|150=0|151=5|");
    assert_memory_equal(journaled->symbol, "BRK.B   ", SYMBOL_BYTES);
}
