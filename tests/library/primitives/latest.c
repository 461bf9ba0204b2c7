#include "test.h"

#include <hotpath/latest.h>

#include <pthread.h>
#include <sched.h>

static struct hp_latest latest;

static void make(size_t size_bytes, size_t count)
{
    assert_ok(hp_latest_init(&latest, test_arena(hp_latest_footprint(size_bytes, count)),
                             size_bytes, count, &err));
}

static void expect(const struct hp_latest *from, size_t index, uint64_t value, uint64_t version)
{
    uint64_t got = ~value;
    assert_int_equal(hp_latest_read(from, index, &got, sizeof got), version);
    assert_int_equal(hp_latest_version(from, index), version);
    assert_int_equal(got, value);
}

TEST(bad_sizes_and_indexes_are_refused)
{
    uint64_t words[2] = {7, 7};
    assert_invalid(hp_latest_init(&latest, test_arena(1), 8, 0, &err), "not 0 of 8");
    assert_int_equal(hp_latest_footprint(HP_LATEST_MAX_SIZE_BYTES + 1, 1), 0);
    assert_int_equal(hp_latest_footprint(SIZE_MAX - 7, 1), 0);
    assert_int_equal(hp_latest_footprint(8, SIZE_MAX), 0);
    make(8, 3);
    assert_int_equal(hp_latest_write(&latest, 3, words, 8), 0);
    assert_int_equal(hp_latest_write(&latest, 0, words, 9), 0);
    assert_int_equal(hp_latest_read(&latest, 3, words, 8), 0);
    assert_int_equal(hp_latest_read(&latest, 0, words, 9), 0);
    assert_int_equal(hp_latest_version(&latest, 3), 0);
    assert_int_equal(words[0], 7);
}

TEST(each_slot_has_its_newest_value_and_counts_its_writes)
{
    uint64_t values[5] = {0}, versions[5] = {0};
    make(8, 5);
    for (int turn = 0; turn < 200; turn++) {
        for (size_t i = 0; i < 5; i++)
            expect(&latest, i, values[i], versions[i]);
        size_t index = random_under(5);
        values[index] = random_u64();
        assert_int_equal(hp_latest_write(&latest, index, &values[index], 8), ++versions[index]);
    }
}

/* A write is six stores here. Each writer stops after another number of them. */
TEST(wherever_writers_stop_a_reader_gets_a_whole_value_and_the_next_writer_goes_on)
{
    struct hp_latest reader;
    const char *name = text_of("%s/tops", test_folder());
    uint64_t version = 0;
    assert_ok(hp_latest_open(&reader, name, HP_END_CONSUMER, 8, 1, NULL, &err));
    assert_int_equal(hp_latest_write(&reader, 0, &version, 8), 0);
    for (int turn = 0; turn < 200; turn++) {
        assert_ok(hp_latest_open(&latest, name, HP_END_PRODUCER, 8, 1, NULL, &err));
        assert_int_equal(hp_latest_writer_state(&reader), HP_END_ALIVE);
        const uint64_t stores[] = {2 * version + 1, 100 * (version + 1), 2 * version + 2};
        uint64_t count = random_under(7);
        for (uint64_t i = 0; i < count; i++)
            latest.first[i / 3 * latest.spare_words + i % 3 % 2] = stores[i % 3];
        hp_latest_close(&latest);
        version += count >= 3;
        expect(&reader, 0, 100 * version, version);
    }
    assert_int_equal(hp_latest_writer_state(&reader), HP_END_CLOSED);
    hp_latest_close(&reader);
    assert_ok(hp_ring_unlink(name, &err));
}

TEST(a_file_on_which_a_reader_would_spin_is_refused)
{
    struct hp_latest reader;
    const char *name = text_of("%s/tops", test_folder());
    assert_ok(hp_latest_open(&latest, name, HP_END_PRODUCER, 8, 1, NULL, &err));
    latest.first[0] = latest.first[latest.spare_words] = 1;
    assert_error(hp_latest_open(&reader, name, HP_END_CONSUMER, 0, 0, NULL, &err), -EPROTO,
                 HP_CAUSE_FORMAT, "damaged");
    hp_latest_close(&latest);
}

#define WRITES 100000
#define WORDS 11

/* Each thread writes one slot, and reads the other's. */
static void *write_and_read(void *argument)
{
    size_t own = *(size_t *)argument;
    uint64_t words[WORDS], seen = 0;
    bool right = true;
    for (uint64_t turn = 1; turn <= WRITES || seen < WRITES; turn++) {
        for (size_t i = 0; i < WORDS; i++)
            words[i] = turn;
        if (turn <= WRITES)
            right &= hp_latest_write(&latest, own, words, sizeof words) == turn;
        else
            sched_yield();
        uint64_t version = hp_latest_read(&latest, !own, words, sizeof words);
        right &= version >= seen;
        for (size_t i = 0; i < WORDS; i++)
            right &= words[i] == version;
        seen = version;
    }
    return right ? argument : NULL;
}

TEST(beside_a_busy_writer_values_are_whole_and_never_go_back)
{
    pthread_t thread;
    void *answer;
    make(WORDS * 8, 2);
    assert_int_equal(pthread_create(&thread, NULL, write_and_read, &(size_t){1}), 0);
    bool right = write_and_read(&(size_t){0});
    pthread_join(thread, &answer);
    assert_true(right && answer);
}

TEST(a_call_with_too_big_a_size_or_index_is_counted_at_either_end)
{
    struct hp_latest ends[2];
    struct hp_ring_stats stats;
    uint64_t words[2] = {0};
    for (int end = 0; end < 2; end++) {
        struct hp_latest *table = &ends[end];
        assert_ok(hp_latest_open(table, text_of("%s/tops", test_folder()), (enum hp_end)end, 8, 4,
                                 NULL, &err));
        assert_false(hp_latest_read(table, 3, words, 8) || hp_latest_version(table, 3));
        assert_false(hp_latest_write(table, 4, words, 8) || hp_latest_write(table, 0, words, 9) ||
                     hp_latest_read(table, 4, words, 8) || hp_latest_read(table, 0, words, 9) ||
                     hp_latest_version(table, 4));
        hp_latest_read_stats(table, &stats);
        assert_int_equal(stats.too_big_count, 5 + 5 * end);
    }
    hp_latest_close(&ends[0]);
    hp_latest_close(&ends[1]);
}
