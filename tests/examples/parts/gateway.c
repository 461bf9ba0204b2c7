/* The gateway and the account: one order's checks, and the booking of replies. */
#include "mock_gateway.h"

TEST(each_limit_allows_its_edge_and_refuses_beyond_it)
{
    start();
    assert_int_equal(buy(500), ALLOWED);
    assert_int_equal(buy(501), REFUSED_NOTIONAL);
    assert_int_equal(buy(1001), REFUSED_SIZE);
    assert_int_equal(buy(UINT32_MAX), REFUSED_SIZE);
    assert_int_equal(buy(0), REFUSED_MALFORMED);
    assert_int_equal(place((enum side)'B', 1, 100 * DOLLAR), REFUSED_MALFORMED);
    assert_int_equal(place(BID, 1, 105 * DOLLAR), ALLOWED);
    assert_int_equal(place(BID, 1, 105 * DOLLAR + 100), REFUSED_COLLAR);
    assert_int_equal(place(ASK, 1, 95 * DOLLAR - 100), REFUSED_COLLAR);
    assert_int_equal(place(BID, 1, 100 * DOLLAR + 50), REFUSED_OFF_TICK);
    limits.usual.position_dollars = 60000;
    assert_int_equal(buy(100), REFUSED_POSITION);
    assert_int_equal(buy(99), ALLOWED);
    set_book(4900, 5100);
    assert_int_equal(place(BID, 1, 5001), ALLOWED);
    assert_true(was_logged(gateway.log, "refused B 501 AAPL     at 1000000: notional"));
}

TEST(no_order_leaves_on_stale_old_halted_or_closed_books)
{
    struct market_event event;
    start();
    gateway.tick.is_stale = true;
    assert_int_equal(buy(1), REFUSED_STALE);
    pass(0);
    virtual_ns += 250 * MS;
    assert_int_equal(buy(1), ALLOWED);
    virtual_ns++;
    assert_int_equal(buy(1), REFUSED_TOO_OLD);
    pass(0);
    market_halt(&market, (struct book *)book, book->symbol, 2, true, &event);
    assert_int_equal(buy(1), REFUSED_SYMBOL_HALTED);
    gateway.tick.is_closed = true;
    assert_int_equal(buy(1), REFUSED_CLOSED);
    pass(0);
    reply('S', 0, 0, 0);
    assert_int_equal(buy(1), REFUSED_CLOSED);
}

TEST(no_print_vouches_for_itself_however_it_comes)
{
    static const uint32_t books[][2] = {{99, 101}, {1, 2000}, {0, 0}, {999, 1001}};
    for (size_t i = 0; i < 4; i++) {
        start();
        anchor_set(&holding()->anchor, 100 * DOLLAR, virtual_ns);
        set_book(books[i][0] * DOLLAR, books[i][1] * DOLLAR);
        for (int piece = 0; piece < 5; piece++) {
            assert_int_equal(place(BID, 1, 1000 * DOLLAR), REFUSED_COLLAR);
            print_at(1000 * DOLLAR);
        }
        assert_int_equal(buy(1), i < 3 ? ALLOWED : REFUSED_COLLAR);
    }
    /* A book that stays there is a market that has moved. */
    pass(60000);
    assert_int_equal(place(BID, 1, 1000 * DOLLAR), ALLOWED);

    start();
    set_book(DOLLAR, 2000 * DOLLAR);
    print_at(100 * DOLLAR);
    assert_int_equal(buy(1), REFUSED_COLLAR);
}

TEST(the_position_counts_open_orders_until_the_exchange_closes_them)
{
    start();
    limits.usual.position_shares = 300;
    assert_int_equal(buy(300), ALLOWED);
    uint64_t id = last_id();
    assert_true(reply('A', id, 300, 0) && fate.kind == ACCEPTED && fate.handle == last_handle);
    assert_int_equal(buy(1), REFUSED_POSITION);
    assert_true(reply('E', id, 100, 1) && fate.kind == FILLED && fate.open_shares == 200);
    assert_int_equal(buy(1), REFUSED_POSITION);
    assert_true(reply('C', id, 200, 0) && fate.kind == CANCELED && !fate.open_shares);
    assert_int_equal(buy(201), REFUSED_POSITION);
    assert_int_equal(place(ASK, 401, 100 * DOLLAR), REFUSED_POSITION);

    assert_int_equal(place(ASK, 400, 100 * DOLLAR), ALLOWED);
    assert_true(reply('J', last_id(), 0, 0) && fate.kind == REJECTED);
    assert_int_equal(buy(200), ALLOWED);
    assert_true(reply('A', last_id(), 0, 0) && !fate.open_shares);
    assert_int_equal(gateway.account.open_count, 0);
    assert_int_equal(gateway.halts, 0);
}

TEST(a_sale_of_shares_that_we_may_not_have_is_marked_short)
{
    const unsigned char *side = mock.room + SOUP_HEADER_BYTES + ouch42.requests['O'].side;
    start();
    assert_true(place(ASK, 1, 100 * DOLLAR) == ALLOWED && *side == 'T');
    reply('J', last_id(), 0, 0);
    buy(100);
    reply('E', last_id(), 100, 1);
    assert_true(place(ASK, 60, 100 * DOLLAR) == ALLOWED && *side == 'S');
    assert_int_equal(replace(101, 100 * DOLLAR), REFUSED_SHORT_SALE);
    assert_true(place(ASK, 41, 100 * DOLLAR) == ALLOWED && *side == 'T');
}

TEST(a_replacement_passes_the_checks_and_counts_at_its_worst_until_it_is_answered)
{
    start();
    limits.usual.position_shares = 300;
    buy(200);
    uint64_t first = last_id();
    reply('A', first, 200, 0);
    reply('E', first, 50, 1);
    assert_int_equal(replace(251, 100 * DOLLAR), REFUSED_POSITION);
    assert_int_equal(replace(100, 200 * DOLLAR), REFUSED_COLLAR);
    assert_int_equal(replace(250, 100 * DOLLAR), ALLOWED);
    assert_int_equal(get32(mock.room + SOUP_HEADER_BYTES + ouch42.requests['U'].shares), 300);
    assert_false(gateway_replace(&gateway, last_handle, 1, 100 * DOLLAR));
    reply('C', first, 100, 0);
    assert_int_equal(holding()->open[BID], 250);
    assert_true(reply('J', last_id(), 0, 0) && fate.kind == REPLACE_REJECTED);
    assert_int_equal(holding()->open[BID], 50);

    assert_int_equal(replace(10, 100 * DOLLAR), ALLOWED);
    gateway_cancel(&gateway, last_handle);
    assert_int_equal(mock.cancels, 2);
    assert_true(reply('U', last_id(), 10, first) && fate.kind == REPLACED &&
                fate.handle == last_handle);
    reply('C', last_id(), 10, 0);
    assert_int_equal(gateway.account.open_count + holding()->open[BID], 0);
    assert_false(gateway_replace(&gateway, last_handle, 1, 100 * DOLLAR));
}

TEST(every_kind_of_reply_is_booked_once)
{
    start();
    buy(400);
    uint64_t id = last_id();
    reply('A', id, 400, 0);
    for (int copy = 0; copy < 2; copy++) {
        assert_int_equal(reply('G', id, 100, 7), !copy);
        assert_int_equal(reply('E', id, 30, 8), !copy);
        assert_false(reply('A', id, 400, 0) || reply('P', id, 0, 0) || reply('I', id, 0, 0) ||
                     reply('T', id, 0, 0));
    }
    reply('D', id, 70, 0);
    reply('M', id, 150, 0);
    assert_true(holding()->position == 130 && holding()->open[BID] == 150);
    reply('C', id, 150, 0);
    assert_true(reply('F', id, 90, 7) && fate.kind == FILL_CHANGED);
    assert_int_equal(holding()->position, 120);
    assert_true(reply('B', id, 0, 7) && !reply('B', id, 0, 7) && !reply('G', id, 100, 7));
    assert_true(holding()->position == 30 && !gateway.account.open_count && !gateway.halts);
}

TEST(an_order_that_the_venue_moves_has_its_new_price)
{
    start();
    buy(1);
    reply_price = 99 * DOLLAR;
    assert_false(reply('T', last_id(), 0, 0));
    assert_true(reply('C', last_id(), 1, 0) && fate.price == 99 * DOLLAR);
}

TEST(a_reply_that_cannot_be_booked_halts_trading)
{
    for (int kind = 2; kind < 7; kind++) {
        start();
        buy(10);
        if (kind < 3)
            gateway_on_reply(&gateway, &(struct reply){.kind = REPLY_UNREADABLE}, &fate);
        else
            reply("EBAE"[kind - 3], last_id() + (kind < 6), 11, 1);
        assert_int_equal(buy(1), REFUSED_HALTED);
        pass(1);
        assert_int_equal(mock.cancels, kind == 5 ? 2 : kind < 6);
        assert_int_equal(holding()->position, kind == 6 ? 11 : 0);
    }
}

TEST(a_replay_rebuilds_the_account_before_any_order_leaves)
{
    for (int is_50 = 0; is_50 < 2; is_50++) {
        const uint64_t id = 4000000000;
        log_in(is_50);
        limits.usual.position_shares = 300;
        reply('A', id, 200, 0);
        assert_false(reply('E', id, 150, 1));
        reply('U', id + 1, 100, id);
        if (is_50)
            reply('Q', id + 9, 0, 0);
        assert_int_equal(buy(1), REFUSED_NOT_READY);
        pass(2);
        assert_int_equal(mock.cancels, 1);
        gateway_on_caught_up(&gateway);
        assert_int_equal(buy(1), REFUSED_NOT_READY);

        /* An order whose cancel goes unanswered goes on counting. */
        pass(2000);
        assert_int_equal(buy(51), REFUSED_POSITION);
        assert_int_equal(buy(50), ALLOWED);
        assert_int_equal(last_id(), id + (is_50 ? 9 : 2));
        reply('C', id + 1, 100, 0);
        assert_true(mock.cancels == 1 && !gateway.halts);
    }
}

TEST(after_a_cut_the_cancels_leave_at_the_login_and_trading_resumes_once_they_are_answered)
{
    start();
    buy(1);
    buy(2);
    gateway_on_cut(&gateway);
    pass(1);
    assert_true(!mock.cancels && buy(1) == REFUSED_NOT_READY);
    gateway_on_login(&gateway);
    pass(0);
    assert_int_equal(mock.cancels, 2);
    reply('A', last_id() - 1, 1, 0);
    assert_true(
        account_give_up(&gateway.account, account_find(&gateway.account, last_id()), &fate));
    assert_true(fate.kind == REJECTED && fate.handle == last_handle);
    gateway_on_caught_up(&gateway);
    assert_int_equal(buy(1), REFUSED_NOT_READY);
    reply('C', last_id() - 1, 1, 0);
    assert_true(buy(1) == ALLOWED && mock.cancels == 2);
}

TEST(the_rate_holds_in_any_one_second_and_open_orders_have_a_limit)
{
    uint64_t sent_ns[40];
    size_t count = 0;
    start();
    limits.orders_per_second = 5;
    time_in_force_s = IMMEDIATE_OR_CANCEL;
    for (pass(97); count < 40; pass(1))
        if (buy(1) == ALLOWED)
            sent_ns[count++] = virtual_ns;
    for (size_t i = 5; i < 40; i++)
        assert_in_range(sent_ns[i] - sent_ns[i - 5], 1000 * MS, 1100 * MS);

    limits.orders_per_second = 100000;
    while (buy(1) == ALLOWED) {
    }
    assert_int_equal(gateway.verdicts[REFUSED_OPEN_ORDERS], 1);
    assert_int_equal(gateway.account.open_count, MAX_OPEN_ORDERS);
}

TEST(orders_just_after_a_pause_count_against_the_second_in_which_they_leave)
{
    start();
    limits.orders_per_second = 1;
    limits.max_age_ms = 100000;
    virtual_ns += 9000 * MS;
    assert_int_equal(buy(1), ALLOWED);
    pass(1);
    assert_int_equal(buy(1), REFUSED_RATE);
}

TEST(after_a_halt_only_cancels_leave_and_each_is_tried_until_it_is_taken)
{
    start();
    for (int i = 0; i < 3; i++)
        assert_int_equal(buy(1), ALLOWED);
    gateway_halt(&gateway, HALT_KILL);
    assert_int_equal(buy(1), REFUSED_HALTED);

    mock.answer = NOT_SENT;
    pass(1);
    mock.answer = SENT;
    for (int i = 0; i < 2; i++) {
        pass(200);
        assert_int_equal(mock.cancels, 3);
    }
}

TEST(an_unsent_order_is_not_open_and_a_full_journal_halts)
{
    start();
    mock.answer = NOT_SENT;
    buy(1);
    assert_int_equal(gateway.halts, 0);
    mock.answer = NOT_JOURNALED;
    buy(1);
    assert_contains(gateway_fault(&gateway), "journal is full");
    assert_true(gateway.orders_unsent == 2 && !gateway.account.open_count && last_id() == 2);
}

TEST(a_rehearsal_sends_nothing_and_changes_nothing)
{
    start();
    struct gateway before = gateway;
    gateway_rehearse(&gateway, book);
    before.rehearsals++;
    assert_memory_equal(&gateway, &before, sizeof before);
    assert_int_equal(mock.orders + mock.refusals, 0);
}

/* In dollars. */
static void expect_ledger(int64_t position, int64_t cash, int64_t cost, int64_t profit)
{
    const struct ledger *ledger = &gateway.account.ledger;
    assert_int_equal(holding()->position, position);
    assert_int_equal(ledger->cash, cash * DOLLAR);
    assert_int_equal(ledger->cost, cost * DOLLAR);
    assert_int_equal(ledger_profit(ledger), profit * DOLLAR);
    assert_int_equal(holding_profit(holding()), profit * DOLLAR);
    assert_int_equal(ledger->exposure, llabs(profit - cash) * DOLLAR);
    assert_true(ledger->shares == llabs(position) && ledger->positions == (position != 0));
}

TEST(the_ledger_keeps_an_average_cost_and_marks_at_the_middle)
{
    start();
    trade(BID, 100, 98);
    expect_ledger(100, -9800, 9800, 200);
    trade(BID, 100, 100);
    trade(ASK, 50, 103);
    expect_ledger(150, -14650, 14850, 350);
    trade(ASK, 250, 102);
    expect_ledger(-100, 10850, -10200, 850);
    set_book(104 * DOLLAR, 106 * DOLLAR);
    account_mark(&gateway.account, book, 0);
    expect_ledger(-100, 10850, -10200, 350);

    /* Stub quotes say nothing of the price, so the mark stays until there is a new print. */
    ((struct book *)book)->last_price = 150 * DOLLAR;
    set_book(DOLLAR / 100, 199999 * DOLLAR);
    account_mark(&gateway.account, book, 0);
    expect_ledger(-100, 10850, -10200, 350);
    account_mark(&gateway.account, book, 101 * DOLLAR);
    expect_ledger(-100, 10850, -10200, 750);
    set_book(99 * DOLLAR, 101 * DOLLAR);
    trade(BID, 100, 100);
    expect_ledger(0, 850, 0, 850);
}

TEST(a_correction_of_the_price_alone_and_a_break_reach_the_ledger_and_the_strategy)
{
    start();
    uint64_t first = trade(BID, 100, 98), second = trade(BID, 100, 102);
    reply_price = 97 * DOLLAR;
    assert_true(reply('F', first, 100, first));
    assert_true(fate.kind == FILL_CHANGED && fate.shares == 100 && fate.price == 97 * DOLLAR);
    expect_ledger(200, -19900, 19900, 100);
    assert_false(reply('F', first, 100, first));
    assert_true(reply('B', second, 0, second) && !fate.shares);
    expect_ledger(100, -9700, 9700, 300);

    uint64_t sale = trade(ASK, 100, 101);
    assert_true(reply('B', sale, 0, sale));
    expect_ledger(100, -9700, 9700, 300);
}
