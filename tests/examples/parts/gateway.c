/* The risk checks and the gateway, on a mock port that can be full, fail, or complete late. */
#include "fixture.h"

#include "orders/gateway.h"

static struct {
    struct hp_port port;
    unsigned char room[64];
    bool full;
    enum hp_send answer;
    int orders, cancels, aborts;
} mock;

static struct gateway gateway;
static struct hp_ring sent;
static struct hp_trace trace;
static struct limits limits;
static struct book book;
static bool kill_switch;
static uint64_t last_id;

static void *mock_reserve(struct hp_port *port)
{
    (void)port;
    return mock.full ? NULL : mock.room;
}

static enum hp_send mock_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    (void)destination, (void)size_bytes;
    if (mock.answer <= HP_SEND_QUEUED)
        ++*(mock.room[SOUP_HEADER_BYTES] == 'O' ? &mock.orders : &mock.cancels);
    port->queued += mock.answer == HP_SEND_QUEUED;
    return mock.answer;
}

static void mock_abort(struct hp_port *port)
{
    (void)port;
    mock.aborts++;
}

static void start(void)
{
    static const struct hp_port_ops ops = {
        .reserve = mock_reserve, .commit = mock_commit, .abort = mock_abort};
    struct hp_arena *arena = test_arena(
        risk_footprint(2) + hp_ring_footprint(sizeof(struct order), 2) + hp_trace_footprint(NULL));
    memset(&mock, 0, sizeof mock);
    mock.port = (struct hp_port){.ops = &ops, .destination_count = 1, .max_payload_bytes = 64};
    gateway = (struct gateway){.port = &mock.port,
                               .kill_switch = &kill_switch,
                               .trace = &trace,
                               .orders = &sent.producer,
                               .log = make_log()};
    gateway.clock = gateway.log->clock;
    assert_ok(risk_init(&gateway.risk, arena, 2, &err));
    assert_ok(hp_ring_init(&sent, arena, sizeof(struct order), 2, &err));
    assert_ok(hp_trace_init(&trace, arena, gateway.clock, mark_names, NULL, &err));
    limits = (struct limits){1000, 50000, 500, 100000000, 100000};
    book = (struct book){.symbol = "AAPL    ", .last_price = 1000000, .index = 1};
    kill_switch = false;
    gateway_poll(&gateway, 1000 * MS);
}

/* Returns the verdict, having checked that an order left exactly if it was allowed. */
static enum verdict submit(char side, uint32_t shares, uint32_t price, bool stale)
{
    struct gateway before = gateway;
    struct tick tick = {
        .order = {
            .id = ++last_id, .symbol = "OTHER", .shares = shares, .price = price, .side = side}};
    int orders = mock.orders;
    gateway_submit(&gateway, &limits, &book, &tick, stale);
    enum verdict verdict = VERDICT_COUNT - 1;
    while (verdict && gateway.verdicts[verdict] == before.verdicts[verdict])
        verdict--;
    assert_int_equal(mock.orders - orders,
                     !verdict && gateway.orders_unsent == before.orders_unsent);
    struct hp_trace_record record;
    assert_true(hp_trace_read(&trace, &record));
    assert_int_equal(record.id, last_id);
    assert_int_equal(record.outcome, verdict                 ? HP_OUTCOME_REJECTED
                                     : mock.orders == orders ? HP_OUTCOME_ERROR
                                                             : HP_OUTCOME_COMPLETED);
    return verdict;
}

static enum verdict buy(uint32_t shares)
{
    return submit('B', shares, book.last_price, false);
}

static void reply(char type, uint64_t id, uint32_t shares, char state)
{
    unsigned char packet[SOUP_HEADER_BYTES + OUCH_ACCEPTED_BYTES] = {0};
    unsigned char *ouch = soup_begin(packet, 'S', OUCH_ACCEPTED_BYTES);
    ouch[0] = (unsigned char)type;
    ouch_write_token(ouch + OUCH_REPLY_TOKEN, id);
    put32(ouch + OUCH_REPLY_SHARES, shares);
    ouch[OUCH_ACCEPTED_STATE] = (unsigned char)state;
    gateway_on_datagram(&gateway, (struct span){packet, sizeof packet});
}

static size_t open_orders(void)
{
    return hp_pool_in_use(&gateway.risk.open.pool);
}

TEST(each_limit_allows_its_edge_and_refuses_beyond_it)
{
    start();
    assert_int_equal(buy(500), ALLOWED);
    assert_memory_equal(mock.room + SOUP_HEADER_BYTES + OUCH_ENTER_SYMBOL, "AAPL    ", 8);
    assert_int_equal(buy(501), REFUSED_NOTIONAL);
    assert_int_equal(buy(1001), REFUSED_SIZE);
    assert_int_equal(buy(UINT32_MAX), REFUSED_SIZE);
    assert_int_equal(buy(0), REFUSED_MALFORMED);
    assert_int_equal(submit('T', 1, 1000000, false), REFUSED_MALFORMED);
    assert_int_equal(submit('B', 1, 1050000, false), ALLOWED);
    assert_int_equal(submit('B', 1, 1050001, false), REFUSED_COLLAR);
    assert_int_equal(submit('S', 1, 949999, false), REFUSED_COLLAR);
    assert_int_equal(submit('B', 1, 1000000, true), REFUSED_STALE);
    book.prior_price = 10000;
    assert_int_equal(buy(1), REFUSED_COLLAR);
    book.last_price = book.prior_price = 0;
    assert_int_equal(submit('B', 1, 100, false), REFUSED_COLLAR);
    book.halts = 2;
    assert_int_equal(submit('B', 1, 100, false), REFUSED_SYMBOL_HALTED);
    assert_true(was_logged(gateway.log, "refused B 501 AAPL     at 1000000: notional"));
}

TEST(the_position_counts_open_orders_until_the_exchange_closes_them)
{
    start();
    limits.position_shares = 300;
    assert_int_equal(buy(300), ALLOWED);
    uint64_t id = last_id;
    reply('A', id, 0, 'L');
    assert_int_equal(buy(1), REFUSED_POSITION);
    reply('E', id, 100, 0);
    assert_int_equal(buy(1), REFUSED_POSITION);
    reply('C', id, 200, 0);
    assert_int_equal(gateway.risk.exposures[1].position, 100);
    assert_int_equal(buy(201), REFUSED_POSITION);
    assert_int_equal(submit('S', 401, 1000000, false), REFUSED_POSITION);

    assert_int_equal(submit('S', 400, 1000000, false), ALLOWED);
    reply('J', last_id, 0, 0);
    assert_int_equal(buy(200), ALLOWED);
    reply('A', last_id, 0, 'D');
    reply('E', id, 100, 0);
    assert_int_equal(open_orders(), 0);
    assert_int_equal(gateway.risk.unknown_replies, 1);
}

TEST(the_rate_holds_in_any_one_second_and_open_orders_have_a_limit)
{
    uint64_t sent_ms[40];
    size_t count = 0;
    start();
    limits.orders_per_second = 5;
    for (uint64_t now_ms = 1097; count < 40; now_ms++) {
        gateway_poll(&gateway, now_ms * MS);
        if (buy(1) == ALLOWED)
            sent_ms[count++] = now_ms;
    }
    for (size_t i = 5; i < 40; i++)
        assert_in_range(sent_ms[i] - sent_ms[i - 5], 1000, 1100);

    limits.orders_per_second = 100000;
    while (buy(1) == ALLOWED) {
    }
    assert_int_equal(gateway.verdicts[REFUSED_OPEN_ORDERS], 1);
    assert_int_equal(open_orders(), MAX_OPEN_ORDERS);
}

TEST(orders_just_after_a_pause_count_against_the_second_in_which_they_leave)
{
    start();
    limits.orders_per_second = 1;
    struct tick tick = {.order = {.id = ++last_id, .shares = 1, .price = 1000000, .side = 'B'},
                        .received_ns = 9000 * MS};
    gateway_submit(&gateway, &limits, &book, &tick, false);
    gateway_poll(&gateway, 9001 * MS);
    gateway_submit(&gateway, &limits, &book, &tick, false);
    assert_int_equal(mock.orders, 1);
}

TEST(the_kill_switch_latches_and_cancels_still_leave_even_through_a_full_port)
{
    start();
    for (int i = 0; i < 3; i++)
        assert_int_equal(buy(1), ALLOWED);
    kill_switch = true;
    assert_int_equal(buy(1), REFUSED_HALTED);
    kill_switch = false;
    assert_int_equal(buy(1), REFUSED_HALTED);

    mock.full = true;
    gateway_poll(&gateway, 1001 * MS);
    mock.full = false;
    gateway_poll(&gateway, 1002 * MS);
    gateway_poll(&gateway, 1003 * MS);
    assert_int_equal(mock.cancels, 3);
    reply('C', last_id - 2, 1, 0);
    gateway_poll(&gateway, 1200 * MS);
    assert_int_equal(mock.cancels, 5);
}

TEST(an_unsent_order_is_not_open_and_a_queued_one_is_never_sent_again)
{
    start();
    mock.full = true;
    buy(1);
    mock.full = false;
    mock.answer = HP_SEND_FAILED;
    buy(1);
    assert_int_equal(gateway.orders_unsent, 2);
    assert_int_equal(open_orders(), 0);

    /* A late completion is no stall. */
    mock.answer = HP_SEND_QUEUED;
    buy(1);
    gateway_poll(&gateway, 1040 * MS);
    mock.port.queued = 0;
    gateway_poll(&gateway, 2000 * MS);
    assert_int_equal(buy(1), ALLOWED);
    gateway_poll(&gateway, 2051 * MS);
    assert_int_equal(buy(1), REFUSED_HALTED);
    assert_true(was_logged(gateway.log, "sends have stalled; 2 orders may be live"));
    assert_int_equal(mock.orders, 2);
}

TEST(a_rehearsal_sends_nothing_and_changes_nothing)
{
    start();
    struct gateway before = gateway;
    struct hp_port port_before = mock.port;
    gateway_rehearse(&gateway, &limits, &book,
                     &(struct order){.shares = 1, .price = 1000000, .side = 'B'});
    assert_int_equal(mock.aborts, 1);
    assert_int_equal(mock.room[SOUP_HEADER_BYTES], 'O');
    assert_memory_equal(&gateway, &before, sizeof before);
    assert_memory_equal(&mock.port, &port_before, sizeof port_before);
    assert_int_equal(gateway.risk.exposures[1].open[BID], 0);
    assert_null(hp_ring_peek(&sent.consumer));
}
