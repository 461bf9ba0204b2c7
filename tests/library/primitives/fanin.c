#include "test.h"

#include <hotpath/fanin.h>

#include <pthread.h>
#include <sched.h>

static struct hp_fanin fanin;

static void make(size_t lane_count, size_t count)
{
    assert_ok(hp_fanin_init(&fanin, test_arena(hp_fanin_footprint(lane_count, 8, count)),
                            lane_count, 8, count, &err));
}

static bool push(size_t lane, uint64_t value)
{
    return hp_ring_push(&fanin.lanes[lane].producer, &value, sizeof value);
}

static void expect(size_t lane, uint64_t value)
{
    uint64_t got = ~value;
    assert_true(hp_fanin_pop(&fanin, &got, sizeof got));
    assert_int_equal(fanin.lane, lane);
    assert_int_equal(got, value);
}

TEST(bad_values_and_a_small_arena_are_refused)
{
    struct hp_arena *arena = test_arena(4096);
    assert_invalid(hp_fanin_init(&fanin, arena, 0, 8, 8, &err), "1 to 64 lanes");
    assert_invalid(hp_fanin_init(&fanin, arena, 65, 8, 8, &err), "not 65");
    assert_invalid(hp_fanin_init(&fanin, arena, 2, 0, 8, &err), "1 byte");
    assert_int_equal(hp_fanin_footprint(65, 8, 8), 0);
    assert_error(hp_fanin_init(&fanin, arena, 64, 8, 1024, &err), -ENOSPC, HP_CAUSE_NO_SPACE,
                 "fan-in");
    assert_int_equal(arena->used_bytes, 0);
    make(1, 1);
    assert_true(push(0, 1));
    assert_false(hp_fanin_pop(&fanin, (char[9]){0}, 9));
    expect(0, 1);
}

TEST(a_message_is_found_on_any_lane_whichever_was_last)
{
    for (size_t count = 1; count <= HP_FANIN_MAX_LANES; count += 1 + count / 6) {
        make(count, 2);
        for (size_t pair = 0; pair < 2 * count * count; pair++) {
            size_t lane = pair % 2 ? pair / 2 % count : pair / 2 / count;
            assert_null(hp_fanin_peek(&fanin));
            assert_true(push(lane, pair));
            expect(lane, pair);
        }
    }
}

TEST(lanes_that_are_always_full_take_turns)
{
    make(HP_FANIN_MAX_LANES, 4);
    for (size_t lane = 0; lane < HP_FANIN_MAX_LANES; lane++)
        for (uint64_t value = 0; push(lane, value);)
            value++;
    for (uint64_t value = 0; value < 20; value++) {
        for (size_t lane = 0; lane < HP_FANIN_MAX_LANES; lane++) {
            expect(lane, value);
            assert_true(push(lane, value + 4));
        }
    }
}

TEST(a_stalled_producer_holds_up_no_other_and_a_peek_stays_put)
{
    make(3, 4);
    assert_non_null(hp_ring_reserve(&fanin.lanes[0].producer));
    assert_true(push(2, 20));
    const void *message = hp_fanin_peek(&fanin);
    assert_true(push(1, 10));
    assert_ptr_equal(hp_fanin_peek(&fanin), message);
    expect(2, 20);
    expect(1, 10);
    assert_null(hp_fanin_peek(&fanin));
}

TEST(named_rings_can_be_the_lanes)
{
    struct hp_ring lanes[3], producer;
    const char *name = NULL;
    for (size_t lane = 0; lane < 3; lane++) {
        name = text_of("%s/%zu", test_folder(), (lane + 1) % 3);
        assert_ok(
            hp_ring_open(&lanes[2 - lane], name, HP_END_CONSUMER, lane ? 8 : 16, 4, NULL, &err));
    }
    assert_ok(hp_ring_open(&producer, name, HP_END_PRODUCER, 0, 0, NULL, &err));
    assert_true(hp_ring_push(&producer.producer, &(uint64_t){7}, 8));
    assert_invalid(hp_fanin_gather(&fanin, &producer, 1, &err), "consumer's end");
    assert_invalid(hp_fanin_gather(&fanin, lanes, 3, &err), "lane 2 has messages of 16");
    assert_ok(hp_fanin_gather(&fanin, lanes, 2, &err));
    expect(0, 7);
    hp_ring_close(&producer);
    for (size_t lane = 0; lane < 3; lane++)
        hp_ring_close(&lanes[lane]);
}

TEST(a_gathered_lane_may_be_closed_and_opened_again)
{
    struct hp_ring lanes[2], producers[2];
    const char *names[] = {text_of("%s/0", test_folder()), text_of("%s/1", test_folder())};
    for (size_t lane = 0; lane < 2; lane++) {
        assert_ok(hp_ring_open(&lanes[lane], names[lane], HP_END_CONSUMER, 8, 4, NULL, &err));
        assert_ok(hp_ring_open(&producers[lane], names[lane], HP_END_PRODUCER, 0, 0, NULL, &err));
    }
    assert_ok(hp_fanin_gather(&fanin, lanes, 2, &err));
    for (uint64_t turn = 0; turn < 6; turn++) {
        size_t lane = turn % 2, size_bytes = turn == 5 ? 4 : UINT64_C(8) << turn;
        hp_ring_close(&lanes[lane]);
        hp_ring_close(&producers[lane]);
        assert_ok(hp_ring_unlink(names[lane], &err));
        assert_null(hp_fanin_peek(&fanin));
        assert_true(hp_ring_push(&producers[!lane].producer, &turn, 8));
        expect(!lane, turn);

        assert_ok(
            hp_ring_open(&lanes[lane], names[lane], HP_END_CONSUMER, size_bytes, 4, NULL, &err));
        assert_ok(hp_ring_open(&producers[lane], names[lane], HP_END_PRODUCER, 0, 0, NULL, &err));
        assert_true(hp_ring_push(&producers[lane].producer, &turn, size_bytes < 8 ? 4 : 8));
        if (size_bytes >= 8)
            expect(lane, turn);
    }

    /* The last lane came back too small for the pop. That is counted, and the other goes on. */
    struct hp_ring_stats stats;
    assert_false(hp_fanin_pop(&fanin, &(uint64_t){0}, 8));
    hp_ring_read_stats(&lanes[1], &stats);
    assert_int_equal(stats.too_big_count, 1);
    assert_true(hp_ring_push(&producers[0].producer, &(uint64_t){7}, 8));
    expect(0, 7);
    for (size_t lane = 0; lane < 2; lane++) {
        hp_ring_close(&lanes[lane]);
        hp_ring_close(&producers[lane]);
    }
}

#define THREADS 5
#define EACH 20000

static void *produce(void *ring)
{
    for (uint64_t value = 0; value < EACH; value++)
        while (!hp_ring_push(&((struct hp_ring *)ring)->producer, &value, sizeof value))
            sched_yield();
    return NULL;
}

TEST(each_producers_order_holds_across_threads)
{
    pthread_t threads[THREADS];
    uint64_t next[THREADS] = {0}, value = 0;
    make(THREADS, 256);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, produce, &fanin.lanes[i]), 0);
    for (int left = THREADS * EACH; left; left--) {
        while (!hp_fanin_pop(&fanin, &value, sizeof value))
            sched_yield();
        assert_int_equal(value, next[fanin.lane]++);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_null(hp_fanin_peek(&fanin));
}
