#include "fixture.h"

#include "engine/feed.h"
#include "venues/nasdaq/mold.h"
#include "venues/nasdaq/nasdaq.h"

#define SILENCE_NS (3000 * MS)

static struct feed feed;
static uint64_t delivered, tradable, checked_ns;
static unsigned char packet[MOLD_MAX_BYTES];
static unsigned char request[MOLD_HEADER_BYTES];

static void start(void)
{
    const struct held_room room = {FEED_HELD_PACKETS, FEED_HELD_BYTES};
    assert_ok(
        feed_init(&feed, test_arena(feed_footprint(room)), room, &nasdaq_feed, make_log(), &err));
    delivered = tradable = checked_ns = 0;
}

/* Each message is its own number. */
static size_t build(uint64_t first, uint16_t count)
{
    size_t size = MOLD_HEADER_BYTES;
    mold_write_header(packet, "SESSION001", first, count);
    for (uint64_t number = first; count != MOLD_END_OF_SESSION && number < first + count; number++)
        size =
            mold_append(packet, size, (struct span){(const unsigned char *)&number, sizeof number});
    return size;
}

static void accept_built(size_t size, enum feed_line line)
{
    feed_accept(&feed, (struct span){packet, size}, line, checked_ns);
    for (; feed.run.count || feed_resume(&feed); tradable += !feed.stale) {
        assert_int_equal(feed.run.sequence, ++delivered);
        assert_memory_equal(run_take(&feed.run).data, &delivered, 8);
    }
}

/* Returns whether it asks, and then fills in the request. */
static bool check(uint64_t now_ns)
{
    uint64_t next = feed.sequencer.next;
    if (feed_check(&feed, checked_ns = now_ns, SILENCE_NS) != FEED_ASKS)
        return false;
    return nasdaq_feed.write_rerequest(request, &feed.session, next,
                                       sequencer_gap_end(&feed.sequencer) - next);
}

static void arrive(enum feed_line line, uint64_t first, uint16_t count)
{
    accept_built(build(first, count), line);
}

static void expect_request(uint64_t now_ns, uint64_t first, uint16_t count)
{
    assert_true(check(now_ns));
    assert_memory_equal(request, "SESSION001", MOLD_SESSION_BYTES);
    assert_int_equal(get64(request + MOLD_SEQUENCE), first);
    assert_int_equal(get16(request + MOLD_COUNT), count);
}

TEST(the_first_copy_wins_however_the_lines_pack_it)
{
    start();
    arrive(LINE_A, 1, 3);
    arrive(LINE_B, 1, 2);
    arrive(LINE_B, 3, 4);
    arrive(LINE_A, 4, 2);
    arrive(LINE_A, 6, 2);
    assert_int_equal(tradable, 7);
    assert_int_equal(feed.lines[LINE_A].wins, 2);
    assert_int_equal(feed.lines[LINE_A].packets, 3);
    assert_int_equal(feed.lines[LINE_B].wins, 1);
    assert_int_equal(feed.lines[LINE_B].packets, 2);
}

TEST(a_gap_is_stale_until_filled_and_is_asked_for_until_answered)
{
    start();
    arrive(LINE_A, 1, 2);
    arrive(LINE_A, 10, 2);
    assert_false(check(MS));
    expect_request(2 * MS, 3, 7);
    assert_false(check(3 * MS));
    expect_request(20 * MS, 3, 7);
    arrive(LINE_RECOVERY, 3, 4);
    expect_request(20 * MS, 7, 3);
    arrive(LINE_B, 7, 3);
    assert_int_equal(delivered, 11);
    assert_int_equal(tradable, 2);
    assert_false(check(90 * MS));
    assert_true(was_logged(feed.log, "7 messages from 3 are missing") &&
                was_logged(feed.log, "whole again"));
    arrive(LINE_A, 12, 1);
    assert_int_equal(tradable, 3);
}

TEST(a_late_start_a_heartbeat_and_the_end_each_reveal_a_gap)
{
    start();
    arrive(LINE_A, 100000, 0);
    check(MS);
    expect_request(2 * MS, 1, 65534);

    start();
    arrive(LINE_A, 1, 1);
    arrive(LINE_A, 3, MOLD_END_OF_SESSION);
    assert_false(feed_is_over(&feed));
    arrive(LINE_RECOVERY, 2, 1);
    assert_true(feed_is_over(&feed));
    assert_int_equal(delivered, 2);
}

TEST(silence_makes_it_stale_up_to_the_first_packet_after)
{
    start();
    arrive(LINE_A, 1, 1);
    check(MS);
    check(SILENCE_NS);
    assert_false(feed.stale);
    check(SILENCE_NS + 2 * MS);
    assert_true(feed.stale && was_logged(feed.log, "silent"));
    arrive(LINE_A, 2, 1);
    arrive(LINE_A, 3, 1);
    assert_int_equal(tradable, 2);
}

TEST(an_overrunning_packet_is_dropped_whole_and_a_new_session_is_reported)
{
    start();
    arrive(LINE_A, 1, 1);
    accept_built(build(2, 3) - 1, LINE_A);
    accept_built(MOLD_HEADER_BYTES - 1, LINE_A);
    arrive(LINE_A, UINT64_MAX, 1);
    size_t size = build(2, 3);
    packet[9] = '2';
    accept_built(size, LINE_A);
    assert_int_equal(delivered, 1);
    assert_int_equal(feed.malformed, 3);
    assert_true(was_logged(feed.log, "SESSION002"));
}

TEST(any_mix_of_loss_and_disorder_gives_each_message_once_in_order)
{
    uint64_t sent = 1, now_ns = 0;
    start();
    for (int step = 0; step < 60000 || delivered + 1 < sent; step++) {
        /* For a stretch no request is answered, so that the buffer overflows. */
        bool answering = step < 20000 || step > 24000;
        uint64_t first =
            sent > 30 && step < 60000 && random_under(3) ? sent - random_under(30) : sent;
        uint16_t count = step < 60000 ? (uint16_t)random_under(12) : 0;
        uint64_t before = tradable;
        sent = first + count > sent ? first + count : sent;
        if (random_under(10))
            arrive(LINE_A + (enum feed_line)random_under(2), first, count);
        assert_true(tradable == before || delivered + 1 == feed.sequencer.highest);
        if (check(now_ns += MS) && answering && random_under(5))
            arrive(LINE_RECOVERY, get64(request + MOLD_SEQUENCE),
                   get16(request + MOLD_COUNT) < 100 ? get16(request + MOLD_COUNT) : 100);
    }
    assert_true(feed.overflows > 0 && feed.gaps > 100 && tradable > 1000);
    assert_int_equal(feed.sequencer.held_bytes, 0);
}

TEST(stray_datagrams_change_nothing)
{
    start();
    for (int line = 0; line < LINE_COUNT; line++) {
        memset(packet, 0, MOLD_HEADER_BYTES);
        accept_built(MOLD_HEADER_BYTES, (enum feed_line)line);
    }
    mold_write_header(packet, "ANOTHER001", 77, MOLD_END_OF_SESSION);
    accept_built(MOLD_HEADER_BYTES, LINE_RECOVERY);
    assert_false(feed.started);
    accept_built(MOLD_HEADER_BYTES, LINE_B);
    arrive(LINE_A, 1, 3);
    arrive(LINE_A, 0, 0);
    assert_true(tradable == 3 && feed_is_whole(&feed) && !feed.ended && !feed.restarted);
}

TEST(a_sender_that_starts_again_under_the_same_name_is_noticed)
{
    /* By its first packet, by any three, or at once by what its first messages say. */
    for (int way = 0; way < 3; way++) {
        start();
        for (uint64_t number = 1; number < 1000; number++) {
            arrive(LINE_A, number, 1);
            arrive(LINE_B, number > 700 ? number - 700 : 1, number > 700);
            check(way < 2 && number > 700 ? number * 10 * MS : 0);
        }
        assert_false(feed.restarted);
        size_t size = build(way == 1 ? 400 : 1, 2);
        packet[size - 1] ^= way == 2;
        for (int copies = way == 1 ? 3 : 1; copies; copies--)
            accept_built(size, LINE_A);
        assert_true(feed.restarted);
        arrive(LINE_A, 1000, 1);
        assert_int_equal(delivered, 999);
    }
}

TEST(a_gap_that_nobody_fills_is_lost_and_a_snapshot_resumes_past_it)
{
    start();
    arrive(LINE_A, 5, 1);
    uint64_t now_ns = MS;
    for (; !feed_gap_is_lost(&feed); now_ns += MS)
        check(now_ns);
    assert_in_range(now_ns, 2000 * MS, 2100 * MS);

    feed.awaits_snapshot = true;
    for (uint64_t number = 6; number < 2000; number++)
        arrive(LINE_A, number, 1);
    feed_resume_at(&feed, 1900);
    delivered = 1899;
    arrive(LINE_A, 2000, 0);
    assert_true(delivered == 1999 && feed_is_whole(&feed) && !feed_gap_is_lost(&feed));
}
