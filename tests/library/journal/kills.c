/* Kills a journal's writer at random moments, some of them inside its open or its close, and checks
 * that every committed record reaches the file once, in order. HOTPATH_KILLS sets how many times.
 */
#include "test.h"

#include <hotpath/journal.h>

#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILLS_PER_FILE 10
#define MAX_WORDS 23

static volatile struct accounts {
    uint64_t committed; /* stored after each commit, so at most one behind */
    uint64_t recovered, torn;
    bool opened;
} * accounts;

static struct hp_journal journal;
static const char *path;
static bool stopping;

static size_t words_of(uint64_t sequence)
{
    return sequence * 7 % (MAX_WORDS + 1);
}

static void open_journal(void)
{
    const struct hp_journal_opts opts = {MAX_WORDS * 8, .capacity_bytes = 16384};
    assert_ok(hp_journal_open(&journal, path, &opts, &err));
    assert_false(journal.recovery.incomplete);
    assert_in_range(journal.sequence, accounts->committed, accounts->committed + 1);
    accounts->committed = journal.sequence;
    accounts->recovered += journal.recovery.recovered;
    accounts->torn += journal.recovery.cut_bytes != 0;
}

static void *keep_draining(void *unused)
{
    for (unsigned turn = 1; !__atomic_load_n(&stopping, __ATOMIC_RELAXED); turn++) {
        assert_ok(turn % 4 ? hp_journal_drain(&journal, &err) : hp_journal_sync(&journal, &err));
        sched_yield();
    }
    return unused;
}

static void append_one(void)
{
    uint64_t sequence = journal.sequence + 1;
    void *room;
    while (hp_journal_reserve(&journal, MAX_WORDS * 8, &room) != HP_ROOM_OK)
        sched_yield();
    for (size_t i = 0; i < words_of(sequence); i++) {
        ((volatile uint64_t *)room)[i] = sequence + i;
        hp_cpu_relax();
    }
    hp_journal_commit(&journal, words_of(sequence) * 8);
    accounts->committed = sequence;
}

static void write_until_killed(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (pthread_t thread;; stopping = false) {
        open_journal();
        accounts->opened = true;
        assert_int_equal(pthread_create(&thread, NULL, keep_draining, NULL), 0);
        for (uint64_t count = random_under(1000); count; count--)
            append_one();
        __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
        pthread_join(thread, NULL);
        assert_ok(hp_journal_close(&journal, &err));
    }
}

static void kill_one(void)
{
    int status;
    bool wait = random_under(4);
    accounts->opened = false;
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child)
        write_until_killed();
    while (wait && !accounts->opened) {
        assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
        usleep(20);
    }
    usleep((useconds_t)random_under(600));
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* Returns how many records there were. */
static uint64_t check_and_remove(void)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    open_journal();
    assert_ok(hp_journal_close(&journal, &err));
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    for (uint64_t sequence = 1; sequence <= accounts->committed; sequence++) {
        assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 1);
        assert_int_equal(record.size_bytes, words_of(sequence) * 8);
        for (size_t i = 0; i < words_of(sequence); i++)
            assert_int_equal(((const uint64_t *)record.bytes)[i], sequence + i);
    }
    assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 0);
    hp_journal_reader_close(&reader);

    struct stat status;
    glob_t buffers;
    char pattern[64];
    assert_int_equal(stat(path, &status), 0);
    snprintf(pattern, sizeof pattern, "/dev/shm/hotpath-journal-%ju-*", (uintmax_t)status.st_ino);
    assert_int_equal(glob(pattern, 0, NULL, &buffers), GLOB_NOMATCH);
    unlink(path);
    uint64_t count = accounts->committed;
    accounts->committed = 0;
    return count;
}

TEST(no_committed_record_is_lost_however_the_writer_is_killed)
{
    unsigned long kills = count_from("HOTPATH_KILLS", 10000);
    uint64_t records = 0;
    accounts =
        mmap(NULL, sizeof *accounts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    path = text_of("%s/journal", test_folder());
    for (unsigned long done = 1; done <= kills; done++) {
        kill_one();
        if (done % KILLS_PER_FILE == 0 || done == kills)
            records += check_and_remove();
    }
    print_message("%lu kills, %ju records, %ju recovered from buffers, %ju torn tails\n", kills,
                  (uintmax_t)records, (uintmax_t)accounts->recovered, (uintmax_t)accounts->torn);
    assert_true(accounts->recovered > kills);
}
