/* Kills the writer of a broadcast and of latest values at random moments, and now and then a
 * reader. Every word of a value holds its version, and values are long, so that most kills tear
 * one.
 */
#include "test.h"

#include <hotpath/broadcast.h>
#include <hotpath/latest.h>

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILLS 1000
#define WORDS 100

static const char *broadcast_name, *latest_name;
static struct hp_broadcast broadcast;
static struct hp_broadcast_reader reader;
static struct hp_latest latest;
static uint64_t words[WORDS];
static uint64_t next_position, last_version;

static void open_both(enum hp_end end)
{
    assert_ok(hp_broadcast_open(&broadcast, broadcast_name, end, sizeof words, 8, NULL, &err));
    assert_ok(hp_latest_open(&latest, latest_name, end, sizeof words, 1, NULL, &err));
    next_position = hp_broadcast_join(&reader, &broadcast, HP_JOIN_NEXT);
}

static const void *filled(uint64_t version)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = version;
    return words;
}

static void assert_filled(uint64_t version)
{
    for (size_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], version);
}

static void write_once(void)
{
    hp_broadcast_write(&broadcast.writer, filled(++next_position), sizeof words);
    hp_latest_write(&latest, 0, filled(hp_latest_version(&latest, 0) + 1), sizeof words);
}

static bool read_once(void)
{
    uint64_t version = hp_latest_read(&latest, 0, words, sizeof words), lost;
    assert_true(version >= last_version);
    assert_filled(last_version = version);
    if (!hp_broadcast_read(&reader, words, sizeof words, &lost))
        return false;
    assert_filled(next_position += lost + 1);
    return true;
}

static pid_t start(enum hp_end end)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    open_both(end);
    for (;;) {
        if (end == HP_END_PRODUCER)
            write_once();
        else if (!read_once())
            usleep(50);
    }
}

static void kill_child(pid_t child)
{
    int status;
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

TEST(no_reader_hangs_or_sees_a_torn_value_however_the_writer_is_killed)
{
    unsigned torn_messages = 0, torn_values = 0;
    broadcast_name = text_of("%s/broadcast", test_folder());
    latest_name = text_of("%s/latest", test_folder());
    open_both(HP_END_CONSUMER);
    pid_t other_reader = start(HP_END_CONSUMER);
    for (int kills = 1; kills <= KILLS; kills++) {
        pid_t writer = start(HP_END_PRODUCER);
        for (uint64_t until = last_version + 1 + random_under(100); last_version < until;) {
            assert_int_equal(waitpid(writer, NULL, WNOHANG), 0);
            read_once();
            usleep(20);
        }
        kill_child(writer);
        assert_int_equal(hp_broadcast_writer_state(&broadcast), HP_END_DEAD);
        assert_int_equal(hp_latest_writer_state(&latest), HP_END_DEAD);
        while (read_once()) {
        }
        struct hp_broadcast_reader late;
        assert_int_equal(hp_broadcast_join(&late, &broadcast, HP_JOIN_NEXT), next_position);
        torn_messages += *late.at.slot % 2;
        torn_values += (latest.first[0] | latest.first[latest.spare_words]) % 2;
        if (kills % 10 == 0) {
            kill_child(other_reader);
            other_reader = start(HP_END_CONSUMER);
        }
    }
    kill_child(other_reader);
    print_message("%d kills tore %u messages and %u values\n", KILLS, torn_messages, torn_values);
    assert_true(torn_messages && torn_values);
}
