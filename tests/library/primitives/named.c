/* Rings in files, shared by name. */
#include "test.h"

#include <hotpath/broadcast.h>
#include <hotpath/latest.h>
#include <hotpath/msgring.h>
#include <hotpath/ring.h>

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct hp_ring producer, consumer, other;
static const char *name;

static void close_all(void *unused)
{
    (void)unused;
    hp_ring_close(&producer);
    hp_ring_close(&consumer);
    hp_ring_close(&other);
}

static int open_ring(struct hp_ring *ring, enum hp_end end, size_t size_bytes, size_t count)
{
    at_test_end(close_all, NULL);
    return hp_ring_open(ring, name, end, size_bytes, count, NULL, &err);
}

static void choose_name(void)
{
    name = text_of("%s/ring", test_folder());
}

static struct hp_ring_stats stats_of(const struct hp_ring *ring)
{
    struct hp_ring_stats stats;
    hp_ring_read_stats(ring, &stats);
    return stats;
}

static void push(uint64_t value)
{
    assert_true(hp_ring_push(&producer.producer, &value, sizeof value));
}

static uint64_t pop(void)
{
    uint64_t value = 0;
    assert_true(hp_ring_pop(&consumer.consumer, &value, sizeof value));
    return value;
}

TEST(one_ring_works_at_two_addresses_and_an_observer_sees_both_ends)
{
    choose_name();
    assert_ok(open_ring(&consumer, HP_END_CONSUMER, 8, 2));
    assert_ok(open_ring(&other, HP_END_OBSERVER, 0, 0));
    assert_int_equal(stats_of(&other).producer, HP_END_ABSENT);
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 0));
    assert_ptr_not_equal(producer.memory.base, consumer.memory.base);
    assert_true(producer.memory.locked);

    push(1);
    push(2);
    assert_null(hp_ring_reserve(&producer.producer));
    struct hp_ring_stats stats = stats_of(&other);
    assert_int_equal(stats.depth, 2);
    assert_int_equal(stats.full_count, 1);
    assert_int_equal(stats.producer, HP_END_ALIVE);
    assert_int_equal(stats.consumer, HP_END_ALIVE);
    assert_int_equal(stats_of(&producer).producer, HP_END_ALIVE);

    hp_ring_close(&producer);
    assert_int_equal(stats_of(&consumer).producer, HP_END_CLOSED);
    assert_int_equal(pop(), 1);
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 2));
    push(3);
    assert_int_equal(pop(), 2);
    assert_int_equal(pop(), 3);
}

TEST(a_plain_name_is_a_file_in_dev_shm_with_the_mode_asked)
{
    struct stat status;
    const char *plain = text_of("/hotpath-test-%d", getpid());
    mode_t mask = umask(077);
    assert_ok(hp_ring_open(&other, plain, HP_END_PRODUCER, 8, 2,
                           &(struct hp_ring_opts){.mode = 0664}, &err));
    umask(mask);
    int found = stat(text_of("/dev/shm%s", plain), &status);
    assert_ok(hp_ring_unlink(plain + 1, &err));
    hp_ring_close(&other);
    assert_int_equal(found, 0);
    assert_int_equal(status.st_mode & 0777, 0664);
    assert_error(hp_ring_unlink(plain, &err), -ENOENT, HP_CAUSE_NOT_FOUND, plain);
}

TEST(a_second_live_end_and_a_different_shape_are_refused)
{
    struct hp_msgring messages;
    choose_name();
    assert_error(open_ring(&other, HP_END_CONSUMER, 8, 0), -ENOENT, HP_CAUSE_NOT_FOUND, name);
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 4));
    assert_error(open_ring(&other, HP_END_PRODUCER, 8, 4), -EBUSY, HP_CAUSE_BUSY,
                 text_of("%s already has a live producer", name));
    assert_int_equal(stats_of(&producer).producer, HP_END_ALIVE);
    assert_error(open_ring(&other, HP_END_CONSUMER, 16, 4), -EEXIST, HP_CAUSE_ARGUMENT,
                 "not 16 and 4");
    assert_error(open_ring(&other, HP_END_CONSUMER, 8, 5), -EEXIST, HP_CAUSE_ARGUMENT,
                 "not 8 and 8");
    assert_error(hp_msgring_open(&messages, name, HP_END_CONSUMER, 0, 0, NULL, &err), -EPROTO,
                 HP_CAUSE_FORMAT, "another kind");
    assert_invalid(hp_ring_open(&other, "/", HP_END_CONSUMER, 8, 4, NULL, &err), "empty");
}

static void patch(off_t offset, uint32_t value)
{
    int fd = open(name, O_WRONLY);
    assert_int_equal(pwrite(fd, &value, sizeof value, offset), sizeof value);
    close(fd);
}

static void assert_refused(const char *words)
{
    assert_error(open_ring(&other, HP_END_CONSUMER, 8, 64), -EPROTO, HP_CAUSE_FORMAT, words);
    assert_contains(err.what, name);
}

TEST(a_foreign_cut_damaged_or_newer_file_is_refused_by_name_and_left_alone)
{
    name = write_text("notes", "These are somebody's notes.");
    assert_refused("not a ring file");
    assert_error(hp_ring_unlink(name, &err), -EPROTO, HP_CAUSE_FORMAT, name);
    name = write_text("empty", "");
    assert_refused("not a ring file");
    name = text_of("%s/fifo", test_folder());
    assert_int_equal(mkfifo(name, 0600), 0);
    assert_refused("not a ring file");

    choose_name();
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 64));
    hp_ring_close(&producer);
    patch(384 + 16 * 5 + 8, 0);
    assert_refused("messages are damaged");
    patch(384 + 16 * 5 + 8, (uint32_t)-58);
    patch(128, 1000);
    assert_refused("messages are damaged");
    assert_int_equal(truncate(name, 1000), 0);
    assert_refused("cut short");
    patch(24, 63);
    assert_refused("header is damaged");
    patch(8, 2);
    assert_refused("newer version");
    assert_int_equal(truncate(name, 20), 0);
    assert_refused("cut short");
}

TEST(a_message_ring_with_an_impossible_length_is_refused)
{
    struct hp_msgring ring;
    choose_name();
    assert_ok(hp_msgring_open(&ring, name, HP_END_PRODUCER, 100, 1024, NULL, &err));
    assert_int_equal(hp_msgring_push(&ring.producer, "x", 1), HP_ROOM_OK);
    hp_msgring_close(&ring);
    patch(384, 101);
    assert_error(hp_msgring_open(&ring, name, HP_END_CONSUMER, 0, 0, NULL, &err), -EPROTO,
                 HP_CAUSE_FORMAT, "messages are damaged");
}

static void close_what_was_inherited(void)
{
    assert_ok(open_ring(&consumer, HP_END_CONSUMER, 8, 4));
    hp_ring_close(&producer);
    assert_int_equal(pop(), 1);
}

TEST(a_child_that_closes_an_inherited_ring_harms_nobody)
{
    choose_name();
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 4));
    push(1);
    assert_int_equal(run_in_child(close_what_was_inherited), 0);
    assert_int_equal(stats_of(&producer).producer, HP_END_ALIVE);
}

static int lifeline[2];

static void produce_fork_and_die(void)
{
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 4));
    push(1);
    *(uint64_t *)hp_ring_reserve(&producer.producer) = 99;
    if (!fork()) {
        close(lifeline[1]);
        _exit((int)read(lifeline[0], &(char){0}, 1));
    }
    kill(getpid(), SIGKILL);
}

TEST(a_killed_end_reads_as_dead_even_while_its_child_lives)
{
#ifdef TEST_EMULATED
    /* qemu-user ignores MADV_DONTFORK, so there the child has to be gone first. */
    const bool child_lives = false;
#else
    const bool child_lives = true;
#endif
    choose_name();
    assert_int_equal(pipe(lifeline), 0);
    assert_ok(open_ring(&consumer, HP_END_CONSUMER, 8, 4));
    assert_true(WIFSIGNALED(run_in_child(produce_fork_and_die)));
    if (!child_lives)
        close(lifeline[1]);
    for (int tries = 0;
         !child_lives && tries < 5000 && stats_of(&consumer).producer == HP_END_ALIVE; tries++)
        usleep(1000);
    assert_int_equal(stats_of(&consumer).producer, HP_END_DEAD);

    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 4));
    push(2);
    assert_int_equal(pop(), 1);
    assert_int_equal(pop(), 2);
    close(lifeline[0]);
    if (child_lives)
        close(lifeline[1]);
}

TEST(an_end_can_tell_that_its_file_was_removed_and_its_peer_has_another)
{
    choose_name();
    assert_ok(open_ring(&producer, HP_END_PRODUCER, 8, 2));
    assert_false(stats_of(&producer).removed);
    assert_int_equal(unlink(name), 0);
    assert_ok(open_ring(&consumer, HP_END_CONSUMER, 8, 2));
    assert_true(stats_of(&producer).removed);
    assert_false(stats_of(&consumer).removed);
    assert_int_equal(unlink(name), 0);

    struct hp_msgring messages;
    struct hp_ring_stats stats;
    assert_ok(hp_msgring_open(&messages, name, HP_END_PRODUCER, 8, 4096, NULL, &err));
    assert_int_equal(unlink(name), 0);
    hp_msgring_read_stats(&messages, &stats);
    assert_true(stats.removed);
    hp_msgring_close(&messages);

    struct hp_broadcast broadcast;
    assert_ok(hp_broadcast_open(&broadcast, name, HP_END_PRODUCER, 8, 2, NULL, &err));
    assert_false(hp_broadcast_is_removed(&broadcast) || unlink(name));
    assert_true(hp_broadcast_is_removed(&broadcast));
    hp_broadcast_close(&broadcast);

    struct hp_latest latest;
    assert_ok(hp_latest_open(&latest, name, HP_END_PRODUCER, 8, 2, NULL, &err));
    assert_false(hp_latest_is_removed(&latest) || unlink(name));
    assert_true(hp_latest_is_removed(&latest));
    hp_latest_close(&latest);
}
