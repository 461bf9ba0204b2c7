/* The limits on the whole account, the breakers and the halts. */
#include "mock_gateway.h"

static enum verdict sell(uint32_t shares, uint32_t dollars)
{
    return place(ASK, shares, dollars * DOLLAR);
}

static void carry(const char *symbol, int64_t shares, int64_t cost_dollars)
{
    struct position position = {.shares = shares, .cost = shares * cost_dollars * DOLLAR};
    memcpy(position.symbol, symbol, SYMBOL_BYTES);
    ledger_carry(&gateway.account.ledger, account_find_or_add(&gateway.account, symbol, NULL),
                 &position);
}

static void move_market(uint32_t dollars)
{
    set_book((dollars - 1) * DOLLAR, (dollars + 1) * DOLLAR);
    account_mark(&gateway.account, book, 0);
    gateway_check_loss(&gateway);
}

TEST(the_gross_counts_every_symbol_and_open_order_and_lets_a_position_be_reduced)
{
    start();
    limits.gross_dollars = 60000;
    carry("MSFT    ", -100, 200);
    trade(BID, 300, 100);
    assert_int_equal(buy(101), REFUSED_GROSS);
    assert_int_equal(place(BID, 50, 98 * DOLLAR), ALLOWED);
    reply_price = 98 * DOLLAR;
    reply('A', last_id(), 50, 0);
    assert_int_equal(replace(103, 98 * DOLLAR), REFUSED_GROSS);
    assert_int_equal(replace(102, 98 * DOLLAR), ALLOWED);
    assert_int_equal(buy(1), REFUSED_GROSS);
    assert_int_equal(gateway.account.ledger.gross, (uint64_t)59996 * DOLLAR);

    limits.gross_dollars = 1;
    assert_int_equal(sell(301, 100), REFUSED_GROSS);
    assert_int_equal(sell(300, 100), ALLOWED);
    assert_int_equal(sell(1, 100), REFUSED_GROSS);
}

TEST(nothing_is_added_while_a_position_on_the_feed_has_no_value)
{
    struct market_event event = {0};
    start();
    carry("MSFT    ", 100, 0);
    struct book *other = market_open_book(&market, 2, "MSFT    ");
    market_halt(&market, other, "MSFT    ", NOT_TRADING, false, &event);
    account_mark(&gateway.account, other, 0);
    assert_int_equal(buy(1), REFUSED_GROSS);
    market_add(&market, other, 1000, BID, 50 * DOLLAR, 1, &event);
    market_add(&market, other, 1001, ASK, 52 * DOLLAR, 1, &event);
    account_mark(&gateway.account, other, 0);
    assert_true(gateway.account.ledger.gross == (uint64_t)5100 * DOLLAR && buy(1) == ALLOWED);
    assert_int_equal(ledger_profit(&gateway.account.ledger), 0);
}

TEST(a_sale_below_the_bid_counts_at_the_bid)
{
    start();
    limits.gross_dollars = 9899;
    assert_int_equal(sell(100, 96), REFUSED_GROSS);
    assert_int_equal(sell(99, 96), ALLOWED);
}

TEST(the_loss_halts_until_it_is_below_the_limit_and_an_operator_resumes)
{
    start();
    limits.loss_dollars = 1000;
    carry("AAPL    ", 100, 500);
    move_market(100); /* what was lost before today does not count */
    assert_int_equal(holding()->opening_price, 100 * DOLLAR);
    assert_int_equal(place(BID, 1, 99 * DOLLAR), ALLOWED);
    move_market(91);
    assert_int_equal(gateway.halts, 0);

    /* The very tick that reaches it causes no order. */
    set_book(89 * DOLLAR, 91 * DOLLAR);
    assert_int_equal(place(BID, 1, 90 * DOLLAR), REFUSED_HALTED);
    pass(0);
    assert_contains(gateway_fault(&gateway), "loss_dollars");
    assert_int_equal(mock.cancels, 1);
    gateway_resume(&gateway, 0);
    assert_true(was_logged(gateway.log, "trading cannot resume: the day's loss"));
    move_market(100);
    assert_int_equal(buy(1), REFUSED_HALTED);
    gateway_resume(&gateway, 0);
    assert_int_equal(buy(1), ALLOWED);
}

TEST(a_halt_is_an_error_and_is_lifted_only_once_each_cause_is_gone)
{
    start();
    hp_log_set_level(gateway.log, HP_LEVEL_ERROR);
    gateway_halt(&gateway, HALT_KILL);
    assert_true(was_logged(gateway.log, "trading is halted: the kill switch"));
    assert_null(gateway_fault(&gateway));
    gateway_halt(&gateway, HALT_LINK_DOWN);
    gateway_resume(&gateway, HALT_BIT(HALT_LINK_DOWN));
    assert_int_equal(gateway.halts, HALT_BIT(HALT_LINK_DOWN));
    gateway_resume(&gateway, 0);
    assert_int_equal(buy(1), ALLOWED);
    reply('E', last_id() + 1, 1, 1);
    assert_contains(gateway_fault(&gateway), "unknown order");
    gateway_halt(&gateway, HALT_BROKEN);
    gateway_resume(&gateway, 0);
    assert_int_equal(gateway.halts, HALT_BIT(HALT_BROKEN));
}

TEST(a_short_sale_needs_a_locate_and_in_a_restricted_security_a_price_above_the_bid)
{
    start();
    limits.usual.short_shares = 0;
    trade(BID, 100, 100);
    assert_int_equal(sell(101, 100), REFUSED_SHORT_SALE);
    assert_int_equal(sell(100, 100), ALLOWED);
    assert_int_equal(sell(1, 100), REFUSED_SHORT_SALE);

    struct symbol_section sections[] = {{"AAP     ", limits.usual}, {"AAPL    ", limits.usual}};
    sections[0].limits.short_shares = sections[1].limits.short_shares = 50;
    gateway_set_limits(&gateway, &limits, (struct sections){sections, 1});
    assert_int_equal(sell(1, 100), REFUSED_SHORT_SALE);
    gateway_set_limits(&gateway, &limits, (struct sections){sections, 2});
    assert_int_equal(sell(51, 100), REFUSED_SHORT_SALE);
    ((struct book *)book)->is_restricted = true;
    assert_int_equal(sell(50, 99), REFUSED_SHORT_SALE);
    assert_int_equal(place(ASK, 50, 99 * DOLLAR + 100), ALLOWED);
}

TEST(the_anchor_follows_a_sweep_by_one_collar_a_second)
{
    for (int keeps_bid = 0; keeps_bid < 2; keeps_bid++) {
        uint32_t price = 100 * DOLLAR;
        start();
        time_in_force_s = IMMEDIATE_OR_CANCEL;
        print_at(price);
        while (price < 180 * DOLLAR) {
            price = price / 2500 * 26 * 100;
            set_book(keeps_bid ? 99 * DOLLAR : price - 100, price);
            assert_true(place(BID, 1, price) == REFUSED_COLLAR || price <= 105 * DOLLAR);
            print_at(price);
        }
        int seconds = 0;
        for (set_book(price - 100, price); place(BID, 1, price) == REFUSED_COLLAR; seconds++) {
            print_at(price);
            pass(1000);
        }
        assert_in_range(seconds, 11, 13);
    }
}

TEST(no_order_can_meet_one_of_ours_at_its_old_price_or_its_new)
{
    start();
    assert_int_equal(sell(1, 101), ALLOWED);
    order_handle offer = last_handle;
    assert_int_equal(place(BID, 1, 102 * DOLLAR), REFUSED_SELF_TRADE);
    assert_int_equal(replace(1, 100 * DOLLAR), ALLOWED);
    time_in_force_s = IMMEDIATE_OR_CANCEL;
    assert_int_equal(buy(1), REFUSED_SELF_TRADE);
    time_in_force_s = MARKET_HOURS;
    assert_int_equal(place(BID, 1, 99 * DOLLAR), ALLOWED);
    assert_int_equal(replace(1, 100 * DOLLAR), REFUSED_SELF_TRADE);
    assert_int_equal(sell(1, 99), REFUSED_SELF_TRADE);
    gateway_cancel(&gateway, offer);
    assert_int_equal(replace(1, 101 * DOLLAR), ALLOWED);
}

TEST(a_symbol_that_could_hold_a_separator_is_refused)
{
    start();
    memcpy(((struct book *)book)->symbol, "A\00144=1  ", SYMBOL_BYTES);
    assert_int_equal(buy(1), REFUSED_MALFORMED);
}

TEST(ouch_50_takes_no_lifetime_of_a_day_or_more)
{
    static const uint32_t seconds[] = {86399, MARKET_HOURS, SYSTEM_HOURS, 86400, 99997, 100000};
    for (int is_50 = 0; is_50 < 2; is_50++) {
        log_in(is_50);
        gateway_on_caught_up(&gateway);
        for (int i = 0; i < 6; i++) {
            time_in_force_s = seconds[i];
            assert_int_equal(buy(1), i < (is_50 ? 3 : 5) ? ALLOWED : REFUSED_MALFORMED);
        }
    }
}

TEST(a_venue_that_answers_nothing_gets_few_orders_and_none_after_two_seconds)
{
    for (int has_heartbeats = 0; has_heartbeats < 2; has_heartbeats++) {
        start();
        limits.unanswered_orders = 3;
        limits.venue_silence_ms = 2000;
        for (int i = 0; i < 4 * has_heartbeats; i++)
            assert_int_equal(buy(1), i < 3 ? ALLOWED : REFUSED_UNANSWERED);
        limits.unanswered_orders = 10;
        pass(2000);
        gateway.heard_ns = has_heartbeats ? virtual_ns : gateway.heard_ns;
        assert_int_equal(buy(1), ALLOWED);
        pass(1);
        assert_int_equal(buy(1), REFUSED_SILENT);
        assert_int_equal(mock.cancels, mock.orders);
        reply('A', last_id(), 1, 0);
        assert_int_equal(buy(1), ALLOWED);
    }
}

TEST(rejects_halt_even_if_the_other_side_is_accepted)
{
    start();
    limits.rejects = 5;
    for (int i = 0; i < 7; i++) {
        assert_int_equal(sell(1, 101), ALLOWED);
        reply(i == 3 ? 'A' : 'J', last_id(), 1, 0);
        if (buy(1) == ALLOWED)
            reply('A', last_id(), 1, 0);
    }
    assert_contains(gateway_fault(&gateway), "keeps rejecting");
    gateway_resume(&gateway, 0);
    assert_int_equal(sell(1, 101), ALLOWED);
}

TEST(orders_that_the_venue_kills_at_once_count_as_rejects)
{
    for (int way = 0; way < 3; way++) {
        int count = 0;
        start();
        limits.rejects = 5;
        for (; count < 20 && buy(1) == ALLOWED; count++) {
            reply('A', last_id(), way > 0, 0);
            pass(way == 2 ? 1000 : 1);
            reply('C', last_id(), 1, 0);
        }
        assert_int_equal(count, way == 0 ? 5 : way == 1 ? 4 : 20);
    }
    gateway.tick.is_after_hours = true;
    assert_int_equal(buy(1), REFUSED_CLOSED);
}

TEST(an_order_that_somebody_else_changes_or_displaces_is_booked_and_cancelled_and_halts)
{
    for (int way = 0; way < 3; way++) {
        start();
        buy(100);
        const struct reply usurper = {REPLY_ACCEPTED,  ASK,
                                      .shares = 50000, .price = DOLLAR,
                                      .id = last_id(), .symbol = "MSFT    "};
        if (way < 2)
            reply('A', last_id(), 100, 0);
        assert_true(way == 2 ? gateway_on_reply(&gateway, &usurper, &fate) && fate.kind == REJECTED
                             : reply(way ? 'M' : 'U', last_id() + !way, 50000, last_id()));
        pass(0);
        assert_true(gateway.halts == HALT_BIT(HALT_FOREIGN_ORDER) && mock.cancels == 1);
        assert_int_equal(holding()->open[BID], way < 2 ? 50000 : 0);
    }
}

TEST(a_break_cancels_the_long_sale_that_it_has_left_uncovered)
{
    start();
    uint64_t purchase = trade(BID, 100, 100);
    assert_int_equal(sell(100, 101), ALLOWED);
    reply('B', purchase, 0, purchase);
    assert_int_equal(mock.cancels, 1);
}

TEST(executions_and_replacements_halt_only_while_the_market_stands_still)
{
    for (int way = 0; way < 4; way++) {
        bool replaces = way & 1, market_trades = way & 2;
        int count = 0;
        start();
        limits.usual.executions_without_move = limits.usual.replacements_without_move = 5;
        assert_int_equal(place(BID, 1, 96 * DOLLAR), ALLOWED);
        for (; count < 20 && !gateway.halts; count++) {
            uint64_t old_id = last_id();
            if (market_trades)
                breakers_on_market(holding(), &limits.usual, book);
            if (!replaces)
                trade(BID, 1, 100);
            else if (replace(1, 97 * DOLLAR) == ALLOWED)
                reply('U', last_id(), 1, old_id);
        }
        assert_int_equal(count, market_trades ? 20 : 5);
    }
}

TEST(the_fifth_cut_in_ten_minutes_halts)
{
    start();
    for (int cut = 1; cut <= 14; cut++) {
        pass(cut <= 10 ? 151000 : 1000);
        gateway_on_cut(&gateway);
        gateway_on_login(&gateway);
        gateway_on_caught_up(&gateway);
        assert_int_equal(gateway.halts, cut < 11 ? 0 : HALT_BIT(HALT_CUTS));
    }
}

TEST(a_lower_limit_cancels_just_the_orders_that_no_longer_pass)
{
    uint64_t *const lowered[] = {&limits.usual.order_shares,    &limits.usual.order_dollars,
                                 &limits.usual.position_shares, &limits.usual.position_dollars,
                                 &limits.gross_dollars,         &limits.usual.collar_bps,
                                 &limits.usual.price_tick,      &limits.usual.short_shares};
    static const uint64_t values[] = {299, 25000, 599, 50000, 50000, 200, 10000, 0};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        start();
        assert_true(!buy(100) && !buy(200) && !place(BID, 300, 965000));
        order_handle last_bid = last_handle;
        assert_int_equal(sell(10, 101), ALLOWED);
        gateway_set_limits(&gateway, &limits, (struct sections){0});
        assert_int_equal(mock.cancels, 0);
        *lowered[i] = values[i];
        gateway_set_limits(&gateway, &limits, (struct sections){0});
        assert_int_equal(mock.cancels, 1);
        assert_true(
            account_order(&gateway.account, i < 7 ? last_bid : last_handle)->cancel_is_sent);
    }
}

TEST(orders_leave_room_in_the_rate_for_their_own_cancels)
{
    start();
    limits.orders_per_second = 100;
    while (buy(1) == ALLOWED) {
    }
    gateway_halt(&gateway, HALT_KILL);
    pass(1);
    assert_true(mock.orders == 50 && mock.cancels == 50);
    gateway_resume(&gateway, 0);
    time_in_force_s = IMMEDIATE_OR_CANCEL;
    assert_int_equal(buy(1), REFUSED_RATE);
}
