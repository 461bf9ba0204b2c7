#include "test.h"

#include "primitives/ring/shape.h"

#include <hotpath/msgring.h>

#include <pthread.h>
#include <sched.h>

static struct hp_msgring ring;

static void make_ring(size_t max_size_bytes, size_t capacity_bytes)
{
    struct hp_arena *arena = test_arena(hp_msgring_footprint(max_size_bytes, capacity_bytes));
    assert_ok(hp_msgring_init(&ring, arena, max_size_bytes, capacity_bytes, &err));
}

static struct hp_ring_stats stats(void)
{
    struct hp_ring_stats now;
    hp_msgring_read_stats(&ring, &now);
    return now;
}

static bool is_empty(void)
{
    size_t size_bytes;
    return !hp_msgring_peek(&ring.consumer, &size_bytes);
}

static void pass_through(size_t size_bytes)
{
    unsigned char message[1024];
    size_t got_bytes;
    for (size_t i = 0; i < size_bytes; i++)
        message[i] = (unsigned char)random_u64();
    assert_int_equal(hp_msgring_push(&ring.producer, message, size_bytes), HP_ROOM_OK);
    assert_int_equal(stats().depth, HP_MSGRING_RECORD_BYTES(size_bytes));
    const void *got = hp_msgring_peek(&ring.consumer, &got_bytes);
    assert_non_null(got);
    assert_int_equal(got_bytes, size_bytes);
    assert_memory_equal(got, message, size_bytes);
    hp_msgring_release(&ring.consumer);
    assert_true(is_empty());
}

TEST(a_record_that_fills_the_ring_exactly_arrives_whole_from_every_position)
{
    make_ring(1016, 1);
    assert_int_equal(ring.capacity_bytes, 1024);
    for (int shift = 0; shift < 40; shift++) {
        pass_through(1016);
        pass_through(0);
    }
    assert_int_equal(stats().full_count, 0);
}

static void read_next(const void *message, size_t size_bytes, void *next)
{
    size_t number = (*(size_t *)next)++;
    assert_int_equal(size_bytes, 8 + number % 200);
    assert_int_equal(*(const size_t *)message, number);
}

TEST(a_drain_takes_what_waits_up_to_its_limit)
{
    size_t message[40] = {0}, read = 0;
    make_ring(256, 2048);
    for (int step = 0; step < 2000; step++) {
        ring.consumer.rewrites = step % 2;
        for (uint64_t left = random_under(12); left; left--)
            message[0] +=
                hp_msgring_push(&ring.producer, message, 8 + message[0] % 200) == HP_ROOM_OK;
        size_t limit = random_under(12), waiting = message[0] - read;
        assert_int_equal(hp_msgring_drain(&ring.consumer, limit, read_next, &read),
                         limit < waiting ? limit : waiting);
        assert_int_equal(!stats().depth, read == message[0]);
    }
    assert_int_equal(hp_msgring_push(&ring.producer, message, 257), HP_ROOM_TOO_BIG);
    assert_int_equal(stats().too_big_count, 1);
}

TEST(too_big_is_not_full)
{
    void *room;
    make_ring(100, 128);
    assert_int_equal(hp_msgring_reserve(&ring.producer, 101, &room), HP_ROOM_TOO_BIG);
    assert_int_equal(hp_msgring_reserve(&ring.producer, SIZE_MAX, &room), HP_ROOM_TOO_BIG);
    assert_int_equal(hp_msgring_push(&ring.producer, "x", 1), HP_ROOM_OK);
    assert_int_equal(stats().full_count, 0);
    assert_int_equal(hp_msgring_reserve(&ring.producer, 57, &room), HP_ROOM_FULL);
    assert_null(room);
    assert_int_equal(hp_msgring_reserve(&ring.producer, 56, &room), HP_ROOM_OK);
    assert_int_equal(stats().full_count, 1);

    struct hp_arena *arena = test_arena(1);
    assert_invalid(hp_msgring_init(&ring, arena, 0, 64, &err), "not 0 and 64");
    assert_invalid(hp_msgring_init(&ring, arena, 64, 0, &err), "not 64 and 0");
    assert_invalid(hp_msgring_init(&ring, arena, SIZE_MAX, 64, &err), "1 GiB");
    assert_invalid(hp_msgring_init(&ring, arena, 64, SIZE_MAX, &err), "16 GiB");
}

TEST(a_commit_may_be_shorter_but_not_longer_and_an_abort_sends_nothing)
{
    void *room;
    size_t size_bytes;
    make_ring(500, 512);
    assert_false(hp_msgring_commit(&ring.producer, 0));
    assert_int_equal(hp_msgring_reserve(&ring.producer, 500, &room), HP_ROOM_OK);
    hp_msgring_abort(&ring.producer);
    assert_false(hp_msgring_commit(&ring.producer, 1));
    assert_true(is_empty());

    assert_int_equal(hp_msgring_reserve(&ring.producer, 300, &room), HP_ROOM_OK);
    assert_false(hp_msgring_commit(&ring.producer, 301));
    assert_true(hp_msgring_commit(&ring.producer, 3));
    assert_int_equal(stats().depth, 64);
    assert_ptr_equal(hp_msgring_peek(&ring.consumer, &size_bytes), room);
    assert_int_equal(size_bytes, 3);
}

/* Fills a reservation with the very marks that its lines would need, laps from now. */
static void forge_marks(uint64_t laps)
{
    void *room;
    assert_int_equal(hp_msgring_reserve(&ring.producer, 504, &room), HP_ROOM_OK);
    for (uint64_t line = 1; line < 8; line++)
        ((uint64_t *)room)[line * 8 - 1] =
            hp_priv_msgring_tag(ring.producer.next + line * 64 + laps * 512) << 32 | 8;
}

TEST(old_payload_that_spells_a_mark_is_never_read_as_a_record)
{
    make_ring(504, 512);
    forge_marks(1);
    hp_msgring_commit(&ring.producer, 504);
    hp_msgring_release(&ring.consumer);
    for (int i = 0; i < 8; i++)
        pass_through(1);

    forge_marks(0);
    hp_msgring_abort(&ring.producer);
    for (int i = 0; i < 8; i++)
        pass_through(1);
}

TEST(positions_wrap_and_so_do_tags)
{
    make_ring(200, 512);
    for (int bits = 38; bits <= 64; bits += 26) {
        hp_priv_msgring_restart(&ring, (UINT64_MAX >> (64 - bits)) - 1023);
        assert_true(is_empty());
        for (size_t size = 0; size <= 200; size += 5)
            pass_through(size);
    }
}

TEST(waits_end_at_the_deadline_or_at_once_for_what_can_never_fit)
{
    struct hp_clock clock;
    void *room;
    size_t size_bytes;
    assert_ok(hp_clock_init(
        &clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true}, &err));
    make_ring(56, 64);
    uint64_t deadline_ns = hp_clock_now_ns(&clock) + 1000000;
    assert_null(hp_msgring_peek_until(&ring.consumer, &size_bytes, &clock, deadline_ns));
    assert_true(hp_clock_now_ns(&clock) >= deadline_ns);
    assert_int_equal(hp_msgring_push(&ring.producer, "x", 1), HP_ROOM_OK);
    assert_int_equal(hp_msgring_reserve_until(&ring.producer, 57, &room, &clock, UINT64_MAX),
                     HP_ROOM_TOO_BIG);
    deadline_ns = hp_clock_now_ns(&clock) + 1000000;
    assert_int_equal(hp_msgring_reserve_until(&ring.producer, 1, &room, &clock, deadline_ns),
                     HP_ROOM_FULL);
    assert_true(hp_clock_now_ns(&clock) >= deadline_ns);
    assert_int_equal(stats().full_count, 1);
}

#define STREAMED 100000

static void *produce(void *unused)
{
    for (size_t next = 0; next < STREAMED; next++) {
        void *room;
        while (hp_msgring_reserve(&ring.producer, 300, &room) != HP_ROOM_OK)
            sched_yield();
        for (size_t i = 0; i < next % 301; i++)
            ((unsigned char *)room)[i] = (unsigned char)next;
        hp_msgring_commit(&ring.producer, next % 301);
    }
    return unused;
}

TEST(two_threads_pass_every_message_whole_and_in_order)
{
    pthread_t producer;
    size_t wrong = 0;
    make_ring(300, 4096);
    assert_int_equal(pthread_create(&producer, NULL, produce, NULL), 0);
    for (size_t next = 0; next < STREAMED; next++) {
        size_t size_bytes;
        const unsigned char *message;
        while (!(message = hp_msgring_peek(&ring.consumer, &size_bytes)))
            sched_yield();
        wrong += size_bytes != next % 301;
        for (size_t i = 0; i < size_bytes; i++)
            wrong += message[i] != (unsigned char)next;
        hp_msgring_release(&ring.consumer);
        wrong += next % 64 == 0 && stats().depth > 4096;
    }
    pthread_join(producer, NULL);
    assert_int_equal(wrong, 0);
}
