/* Kills either end of a shared ring at random moments, and checks every message that comes out.
 *
 * A message is numbered by its producer's life and its place in that life. The ends keep their
 * accounts in memory of their own, each in single stores, so a kill can leave those one step behind
 * the ring but never torn.
 */
#include "test.h"

#include <hotpath/msgring.h>
#include <hotpath/ring.h>

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILLS 1000
#define MAX_WORDS 23
#define NUMBER(life, place) ((uint64_t)(life) << 32 | (place))

static volatile struct accounts {
    uint32_t committed[KILLS + 3]; /* by life; stored after each commit */
    uint64_t last_seen;            /* stored before each release */
    uint64_t checked, repeated;
    bool attached, reserving;
} * accounts;

static bool variable; /* which kind of ring */
static const char *name;
static struct hp_ring ring;
static struct hp_msgring msgring;

static void open_end(enum hp_end end)
{
    assert_ok(variable ? hp_msgring_open(&msgring, name, end, MAX_WORDS * 8, 2048, NULL, &err)
                       : hp_ring_open(&ring, name, end, MAX_WORDS * 8, 16, NULL, &err));
}

static size_t words_of(uint64_t number)
{
    return variable ? 1 + number * 7 % MAX_WORDS : MAX_WORDS;
}

static void produce(uint32_t life)
{
    for (uint32_t place = 1;; place++) {
        uint64_t number = NUMBER(life, place);
        void *room = NULL;
        while (variable ? hp_msgring_reserve(&msgring.producer, MAX_WORDS * 8, &room) != HP_ROOM_OK
                        : !(room = hp_ring_reserve(&ring.producer)))
            sched_yield();
        accounts->reserving = true;
        for (size_t i = 0; i < words_of(number); i++) {
            ((volatile uint64_t *)room)[i] = number + i;
            hp_cpu_relax();
        }
        accounts->reserving = false;
        if (variable)
            hp_msgring_commit(&msgring.producer, words_of(number) * 8);
        else
            hp_ring_commit(&ring.producer);
        accounts->committed[life] = place;
    }
}

/* Nothing that the lives from that message's up to `until` had committed is still to come. */
static void assert_complete(uint64_t last, uint32_t until)
{
    uint32_t place = (uint32_t)last;
    for (uint32_t life = (uint32_t)(last >> 32); life < until; life++, place = 0)
        assert_in_range(place, accounts->committed[life], accounts->committed[life] + 1);
}

static bool consume_one(bool may_repeat)
{
    size_t size_bytes = MAX_WORDS * 8;
    const uint64_t *words =
        variable ? hp_msgring_peek(&msgring.consumer, &size_bytes) : hp_ring_peek(&ring.consumer);
    if (!words)
        return false;
    uint64_t number = words[0];
    uint64_t last = accounts->last_seen;
    assert_int_equal(size_bytes, words_of(number) * 8);
    for (size_t i = 0; i < size_bytes / 8; i++)
        assert_int_equal(words[i], number + i);

    if (number == last) {
        assert_true(may_repeat);
        accounts->repeated++;
    } else if (number != last + 1) {
        assert_true(number > last && (uint32_t)number == 1);
        assert_complete(last, (uint32_t)(number >> 32));
    }
    accounts->last_seen = number;
    accounts->checked++;
    if (variable)
        hp_msgring_release(&msgring.consumer);
    else
        hp_ring_release(&ring.consumer);
    return true;
}

static void consume(void)
{
    for (bool first = true;; first = false)
        while (!consume_one(first))
            sched_yield();
}

/* Usually waits until it has attached; otherwise the kill may come in the middle of that. */
static pid_t start(enum hp_end end, uint32_t life, bool wait)
{
    accounts->attached = false;
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        open_end(end);
        accounts->attached = true;
        if (end == HP_END_PRODUCER)
            produce(life);
        consume();
    }
    while (wait && !accounts->attached) {
        assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
        usleep(20);
    }
    return child;
}

static void kill_end(pid_t child)
{
    int status = 0;
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static enum hp_end_state state_of(enum hp_end end)
{
    struct hp_ring_stats stats;
    if (variable)
        hp_msgring_read_stats(&msgring, &stats);
    else
        hp_ring_read_stats(&ring, &stats);
    return end == HP_END_PRODUCER ? stats.producer : stats.consumer;
}

static void survive_kills(void)
{
    accounts =
        mmap(NULL, sizeof *accounts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    name = text_of("%s/ring", test_folder());
    uint32_t life = 1;
    pid_t ends[2];
    ends[HP_END_PRODUCER] = start(HP_END_PRODUCER, life, true);
    ends[HP_END_CONSUMER] = start(HP_END_CONSUMER, 0, true);
    open_end(HP_END_OBSERVER);

    unsigned inside_reservation = 0;
    for (int kills = 0; kills < KILLS;) {
        enum hp_end end = random_under(2) ? HP_END_PRODUCER : HP_END_CONSUMER;
        assert_int_equal(state_of(end), HP_END_ALIVE);
        for (bool attached = false; !attached; kills++) {
            usleep((useconds_t)random_under(400));
            kill_end(ends[end]);
            assert_int_equal(state_of(end), HP_END_DEAD);
            inside_reservation += end == HP_END_PRODUCER && accounts->reserving;
            accounts->reserving &= end != HP_END_PRODUCER;
            attached = random_under(8) || kills >= KILLS - 1;
            ends[end] = start(end, life += end == HP_END_PRODUCER, attached);
        }
    }
    kill_end(ends[HP_END_PRODUCER]);
    kill_end(ends[HP_END_CONSUMER]);

    hp_ring_close(&ring);
    hp_msgring_close(&msgring);
    open_end(HP_END_CONSUMER);
    for (bool first = true; consume_one(first);)
        first = false;
    assert_complete(accounts->last_seen, life + 1);
    hp_ring_close(&ring);
    hp_msgring_close(&msgring);

    print_message(
        "%d kills, %u between reserve and commit; %llu messages checked, %llu came again\n", KILLS,
        inside_reservation, (unsigned long long)accounts->checked,
        (unsigned long long)accounts->repeated);
    assert_true(inside_reservation > 0 && accounts->checked > KILLS);
    munmap((void *)accounts, sizeof *accounts);
}

TEST(a_fixed_size_ring_loses_and_tears_nothing)
{
    variable = false;
    survive_kills();
}

TEST(a_message_ring_loses_and_tears_nothing)
{
    variable = true;
    survive_kills();
}
