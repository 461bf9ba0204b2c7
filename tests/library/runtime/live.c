#include "test.h"

#include <hotpath/live.h>

#include <sched.h>
#include <unistd.h>

struct config {
    uint64_t words[12];
};

static struct hp_live live;
static uint64_t freed;
static bool done;

static struct config numbered(uint64_t number)
{
    struct config config;
    for (size_t i = 0; i < 12; i++)
        config.words[i] = number;
    return config;
}

/* Wipes it, as freeing would, so that a reader who still has it can tell. */
static void count_free(const void *snapshot, void *context)
{
    uint64_t *count = context;
    struct config *config = (struct config *)snapshot;
    assert_int_equal(config->words[0], *count);
    for (size_t i = 0; i < 12; i++)
        config->words[i] = i;
    __atomic_store_n(count, *count + 1, __ATOMIC_RELAXED);
}

static void start(size_t versions)
{
    struct hp_live_opts opts = {versions, count_free, &freed};
    struct config first = numbered(0);
    freed = 0;
    done = false;
    assert_ok(hp_live_init(&live, test_arena(hp_live_footprint(sizeof first, &opts)), sizeof first,
                           &first, &opts, &err));
}

static int publish(uint64_t number)
{
    struct config config = numbered(number);
    return hp_live_publish(&live, &config, &err);
}

static uint64_t number_of(const struct config *config)
{
    for (size_t i = 1; i < 12; i++)
        if (config->words[i] != config->words[0])
            return UINT64_MAX;
    return config->words[0];
}

TEST(a_snapshot_lasts_until_every_hot_reader_has_moved_on)
{
    struct hp_live_reader slow, quick;
    start(3);
    hp_live_attach(&live, &slow);
    hp_live_attach(&live, &quick);
    const struct config *held = hp_live_read(&slow);
    assert_ok(publish(1));
    assert_ok(publish(2));
    assert_int_equal(number_of(hp_live_read(&quick)), 2);
    assert_error(publish(3), -EBUSY, HP_CAUSE_BUSY, "2 versions behind");
    assert_int_equal(number_of(held), 0);
    assert_int_equal(hp_live_reclaim(&live), 2);
    assert_int_equal(freed, 0);

    assert_int_equal(number_of(hp_live_read(&slow)), 2);
    assert_ok(publish(3));
    assert_int_equal(freed, 2);
    hp_live_read(&quick);
    hp_live_detach(&slow);
    assert_int_equal(hp_live_reclaim(&live), 0);
    hp_live_detach(&quick);
    hp_live_destroy(&live);
    assert_int_equal(freed, 4);
}

static void *hold_for_a_while(void *result)
{
    const struct config *config = hp_live_lock(&live);
    __atomic_store_n(&done, true, __ATOMIC_SEQ_CST);
    usleep(50000);
    *(uint64_t *)result = number_of(config);
    hp_live_unlock(&live);
    return NULL;
}

TEST(reclaiming_waits_for_an_ordinary_reader)
{
    pthread_t thread;
    uint64_t seen = 99;
    start(0);
    assert_int_equal(pthread_create(&thread, NULL, hold_for_a_while, &seen), 0);
    while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST))
        sched_yield();
    assert_ok(publish(1));
    assert_int_equal(hp_live_reclaim(&live), 0);
    assert_int_equal(freed, 1);
    pthread_join(thread, NULL);
    assert_int_equal(seen, 0);
    hp_live_destroy(&live);
}

TEST(misuse_is_refused_rather_than_hanging)
{
    start(0);
    hp_live_lock(&live);
    assert_error(publish(1), -EDEADLK, HP_CAUSE_ARGUMENT, "inside hp_live_lock");
    hp_live_unlock(&live);
    assert_ok(publish(1));
    hp_live_destroy(&live);
    assert_invalid(
        hp_live_init(&live, test_arena(1), 8, &freed, &(struct hp_live_opts){.versions = 1}, &err),
        "not 1 of 8");
    assert_invalid(hp_live_init(&live, test_arena(1), 0, &freed, NULL, &err), "not 8 of 0");
}

struct witness {
    bool hot;
    struct hp_live_reader reader;
    uint64_t wrong;
};

static void *keep_reading(void *argument)
{
    struct witness *witness = argument;
    for (uint64_t last = 0; !__atomic_load_n(&done, __ATOMIC_RELAXED); sched_yield()) {
        uint64_t number =
            number_of(witness->hot ? hp_live_read(&witness->reader) : hp_live_lock(&live));
        witness->wrong += number == UINT64_MAX || number < last;
        last = number;
        if (!witness->hot)
            hp_live_unlock(&live);
    }
    return NULL;
}

TEST(two_threads_read_only_whole_snapshots_while_a_third_publishes)
{
    struct witness witnesses[2] = {{.hot = true}, {.hot = false}};
    pthread_t threads[2];
    start(2);
    hp_live_attach(&live, &witnesses[0].reader);
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_reading, &witnesses[i]), 0);
    for (uint64_t number = 1; number <= 1000; sched_yield())
        number += !publish(number);
    __atomic_store_n(&done, true, __ATOMIC_RELAXED);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(witnesses[i].wrong, 0);
    }
    hp_live_detach(&witnesses[0].reader);
    hp_live_destroy(&live);
    assert_int_equal(freed, 1001);
}

TEST(a_reader_that_is_attached_is_refused_here_and_elsewhere)
{
    struct hp_live other;
    struct hp_live_reader reader, second;
    start(4);
    assert_ok(hp_live_init(&other, test_arena(hp_live_footprint(1, NULL)), 1, "", NULL, &err));
    assert_int_equal(hp_live_attach(&live, &reader), 0);
    assert_int_equal(hp_live_attach(&live, &second), 0);
    assert_int_equal(hp_live_attach(&live, &reader), -EBUSY);
    assert_int_equal(hp_live_attach(&other, &second), -EBUSY);
    assert_ok(publish(1));
    assert_int_equal(((const struct config *)hp_live_read(&second))->words[0], 1);
    assert_int_equal(hp_live_reclaim(&live), 1);

    hp_live_detach(&reader);
    assert_int_equal(hp_live_attach(&other, &reader), 0);
    hp_live_destroy(&live);
    assert_int_equal(hp_live_attach(&other, &second), 0);
    hp_live_destroy(&other);
}
