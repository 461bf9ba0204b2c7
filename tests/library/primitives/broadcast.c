#include "test.h"

#include <hotpath/broadcast.h>
#include <hotpath/ring.h>

#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

static struct hp_broadcast broadcast;
static struct hp_broadcast_reader reader;

static void make(size_t size_bytes, size_t count)
{
    assert_ok(hp_broadcast_init(&broadcast, test_arena(hp_broadcast_footprint(size_bytes, count)),
                                size_bytes, count, &err));
    assert_int_equal(hp_broadcast_join(&reader, &broadcast, HP_JOIN_OLDEST), 0);
}

/* Each message holds its position. */
static void write_some(uint64_t count)
{
    while (count--) {
        uint64_t position = broadcast.writer.at.next;
        assert_true(hp_broadcast_write(&broadcast.writer, &position, sizeof position));
    }
}

static void expect(uint64_t position, uint64_t lost)
{
    uint64_t got[2] = {~position, ~lost};
    assert_true(hp_broadcast_read(&reader, &got[0], sizeof got[0], &got[1]));
    assert_int_equal(got[0], position);
    assert_int_equal(got[1], lost);
}

static void expect_nothing(void)
{
    uint64_t message, lost;
    assert_false(hp_broadcast_read(&reader, &message, sizeof message, &lost));
}

TEST(bad_sizes_are_refused)
{
    uint64_t words[2] = {0};
    assert_invalid(hp_broadcast_init(&broadcast, test_arena(1), 8, 0, &err), "not 0 of 8");
    assert_int_equal(hp_broadcast_footprint(SIZE_MAX, 1), 0);
    make(8, 1);
    assert_int_equal(broadcast.capacity, 2);
    assert_false(hp_broadcast_write(&broadcast.writer, words, 9));
    write_some(1);
    assert_false(hp_broadcast_read(&reader, words, 9, words));
    expect(0, 0);
}

TEST(a_message_of_any_size_is_copied_exactly)
{
    for (size_t size_bytes = 1; size_bytes <= 130; size_bytes++) {
        unsigned char *in = malloc(size_bytes), out[131];
        uint64_t lost;
        at_test_end(free, in);
        make(size_bytes, 2);
        for (int turn = 0; turn < 3; turn++) {
            for (size_t i = 0; i < size_bytes; i++)
                in[i] = (unsigned char)random_u64();
            out[size_bytes] = 42;
            assert_true(hp_broadcast_write(&broadcast.writer, in, size_bytes));
            assert_true(hp_broadcast_read(&reader, out, size_bytes, &lost));
            assert_memory_equal(in, out, size_bytes);
            assert_int_equal(out[size_bytes], 42);
        }
    }
}

TEST(an_overrun_reader_loses_only_what_is_gone_and_is_told_how_many)
{
    for (uint64_t capacity = 2; capacity <= 64; capacity *= 2) {
        uint64_t written = 0, next = 0;
        make(8, capacity);
        for (int turn = 0; turn < 2000; turn++) {
            uint64_t count = random_under(random_under(8) ? capacity : 5 * capacity);
            write_some(count);
            written += count;
            for (uint64_t reads = random_under(2 * capacity); reads && next < written; reads--) {
                uint64_t lost = written - next > capacity ? written - next - capacity : 0;
                expect(next + lost, lost);
                next += lost + 1;
            }
            if (next == written)
                expect_nothing();
        }
    }
}

TEST(a_reader_joins_at_the_next_message_or_the_oldest)
{
    make(8, 8);
    for (uint64_t written = 0; written < 30; written++) {
        uint64_t oldest = written > 8 ? written - 8 : 0;
        assert_int_equal(hp_broadcast_join(&reader, &broadcast, HP_JOIN_OLDEST), oldest);
        if (written)
            expect(oldest, 0);
        assert_int_equal(hp_broadcast_join(&reader, &broadcast, HP_JOIN_NEXT), written);
        expect_nothing();
        write_some(1);
        expect(written, 0);
    }
}

#define STREAMED 300000
#define WORDS 11

static void *read_stream(void *wrong)
{
    struct hp_broadcast_reader own;
    uint64_t words[WORDS], lost;
    for (uint64_t next = hp_broadcast_join(&own, &broadcast, HP_JOIN_OLDEST); next < STREAMED;) {
        if (!hp_broadcast_read(&own, words, sizeof words, &lost)) {
            sched_yield();
            continue;
        }
        next += lost;
        for (size_t i = 0; i < WORDS; i++)
            *(bool *)wrong |= words[i] != next;
        next++;
    }
    return NULL;
}

TEST(readers_that_a_writer_keeps_overrunning_see_no_torn_message_and_an_exact_count)
{
    pthread_t threads[2];
    bool wrong[2] = {false, false};
    make(WORDS * 8, 4);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_stream, &wrong[i]), 0);
    for (uint64_t position = 0, words[WORDS]; position < STREAMED; position++) {
        for (size_t i = 0; i < WORDS; i++)
            words[i] = position;
        hp_broadcast_write(&broadcast.writer, words, sizeof words);
        for (uint64_t pauses = position / 1000 % 8; pauses; pauses--)
            hp_cpu_relax();
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_false(wrong[0] || wrong[1]);
}

static const char *name;

static void read_as_nobody(void)
{
    assert_true(getuid() || !setuid(65534));
    assert_ok(hp_broadcast_open(&broadcast, name, HP_END_CONSUMER, 0, 0, NULL, &err));
    assert_true(broadcast.memory.locked);
    assert_false(hp_broadcast_write(&broadcast.writer, "x", 1));
    hp_broadcast_join(&reader, &broadcast, HP_JOIN_OLDEST);
    expect(0, 0);
    uint64_t faults = page_faults();
    for (uint64_t position = 1; position < 60000; position++)
        expect(position, 0);
    if (faults_are_countable())
        assert_int_equal(page_faults(), faults);
}

TEST(by_name_it_has_one_writer_and_any_readers_who_need_only_read_permission)
{
    struct hp_broadcast first, second;
    struct hp_ring ring;
    name = text_of("%s/ticks", test_folder());
    assert_ok(hp_broadcast_open(&first, name, HP_END_CONSUMER, 8, 65536, NULL, &err));
    assert_int_equal(chmod(name, 0644), 0);
    assert_int_equal(hp_broadcast_writer_state(&first), HP_END_ABSENT);
    assert_ok(hp_broadcast_open(&broadcast, name, HP_END_PRODUCER, 8, 65536, NULL, &err));
    assert_int_equal(hp_broadcast_writer_state(&first), HP_END_ALIVE);
    assert_error(hp_broadcast_open(&second, name, HP_END_PRODUCER, 0, 0, NULL, &err), -EBUSY,
                 HP_CAUSE_BUSY, "live producer");
    assert_error(hp_ring_open(&ring, name, HP_END_CONSUMER, 0, 0, NULL, &err), -EPROTO,
                 HP_CAUSE_FORMAT, "another kind");
    write_some(60000);
    assert_int_equal(chmod(test_folder(), 0755), 0);
    assert_int_equal(run_in_child(read_as_nobody), 0);
    hp_broadcast_close(&broadcast);
    assert_int_equal(hp_broadcast_writer_state(&first), HP_END_CLOSED);
    hp_broadcast_close(&first);
    assert_ok(hp_ring_unlink(name, &err));
}

TEST(a_file_with_an_impossible_mark_is_refused)
{
    /* Of another slot; of a lap gone by; of a lap to come; of none. */
    const uint64_t marks[] = {2 * 15, 2 * 2, 2 * 42, 0, UINT64_MAX - 3};
    struct hp_broadcast other;
    name = text_of("%s/ticks", test_folder());
    assert_ok(hp_broadcast_open(&broadcast, name, HP_END_PRODUCER, 8, 4, NULL, &err));
    write_some(16);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        broadcast.writer.at.first[2] = marks[i];
        assert_error(hp_broadcast_open(&other, name, HP_END_CONSUMER, 0, 0, NULL, &err), -EPROTO,
                     HP_CAUSE_FORMAT, "damaged");
    }
    hp_broadcast_close(&broadcast);
}

TEST(a_call_with_too_big_a_size_is_counted_even_by_a_reader_that_cannot_write_the_file)
{
    struct hp_broadcast ends[2];
    struct hp_broadcast_reader mine;
    struct hp_ring_stats stats;
    uint64_t words[2] = {0}, missed;
    for (int end = 0; end < 2; end++)
        assert_ok(hp_broadcast_open(&ends[end], text_of("%s/ticks", test_folder()),
                                    (enum hp_end)end, 8, 4, NULL, &err));
    hp_broadcast_join(&mine, &ends[HP_END_CONSUMER], HP_JOIN_NEXT);
    assert_false(hp_broadcast_read(&mine, words, 8, &missed));
    assert_false(hp_broadcast_write(&ends[HP_END_PRODUCER].writer, words, 9));
    assert_false(hp_broadcast_read(&mine, words, 9, &missed));
    for (int end = 1; end >= 0; end--) {
        hp_broadcast_read_stats(&ends[end], &stats);
        assert_int_equal(stats.too_big_count, 1 + end);
        hp_broadcast_close(&ends[end]);
    }
}
