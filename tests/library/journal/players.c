#include "players.h"

#include "test.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORDS 40
#define NAP_US 30

volatile struct stage *stage;

static size_t make_record(uint64_t words[MAX_WORDS], uint64_t serial, uint64_t serial_before)
{
    size_t count = 2 + serial * 7 % (MAX_WORDS - 1);
    words[0] = serial;
    words[1] = serial_before;
    for (size_t i = 2; i < count; i++)
        words[i] = serial % 3 ? serial * i : 0;
    return count * sizeof *words;
}

/* Moves *last_serial on, if the bytes are the record that follows it. */
static bool extends_chain(const void *bytes, size_t size_bytes, uint64_t *last_serial)
{
    uint64_t words[MAX_WORDS], serial = 0;
    memcpy(&serial, bytes, size_bytes < sizeof serial ? 0 : sizeof serial);
    if (!serial || size_bytes != make_record(words, serial, *last_serial) ||
        memcmp(bytes, words, size_bytes) != 0)
        return false;
    *last_serial = serial;
    return true;
}

struct chain read_chain(const char *path)
{
    struct chain chain = {0};
    uint64_t header[8], words[MAX_WORDS];
    uint32_t head[5];
    FILE *file = fopen(path, "re");
    if (!file)
        return chain;
    if (fread(header, sizeof header, 1, file)) {
        chain.promised_count = header[5];
        while (fread(head, sizeof head, 1, file) && head[0] == chain.count + 1 &&
               head[2] <= sizeof words && fread(words, head[2], 1, file) &&
               extends_chain(words, head[2], &chain.last_serial))
            chain.count++;
    }
    fclose(file);
    return chain;
}

static void answer(volatile struct player *self, int rc)
{
    self->rc = rc;
    self->error = err;
    __atomic_store_n(&self->request, NOTHING, __ATOMIC_SEQ_CST);
}

static enum request request_of(volatile struct player *player)
{
    return __atomic_load_n(&player->request, __ATOMIC_SEQ_CST);
}

/* Returns what ended the reading. A record that is out of its place fails the test. */
static int read_on(struct hp_journal_reader *reader, uint64_t *last_serial)
{
    struct hp_journal_record record;
    int rc;
    while ((rc = hp_journal_reader_next(reader, &record, &err)) > 0)
        assert_true(extends_chain(record.bytes, record.size_bytes, last_serial));
    return rc;
}

static void append_some(struct hp_journal *journal, uint64_t *last_serial)
{
    uint64_t words[MAX_WORDS];
    for (uint64_t count = 1 + random_under(40); count && stage->allowance; count--) {
        uint64_t serial = ++stage->attempted;
        __atomic_fetch_sub(&stage->allowance, 1, __ATOMIC_SEQ_CST);
        if (hp_journal_append(journal, words, make_record(words, serial, *last_serial)) ==
            HP_ROOM_OK)
            stage->committed = *last_serial = serial;
    }
}

static int tend(struct hp_journal *journal, bool syncs)
{
    int rc = syncs ? hp_journal_sync(journal, &err) : hp_journal_drain(journal, &err);
    stage->synced = hp_journal_synced(journal);
    stage->writer.failures += rc != 0;
    return rc;
}

static void write_journal(const char *path)
{
    static struct hp_journal journal;
    const struct hp_journal_opts opts = {MAX_WORDS * 8, 128 << 10,
                                         .memory.allow = HP_ALLOW_UNLOCKED};
    struct hp_journal_reader replay;
    uint64_t last_serial = 0;
    int rc = hp_journal_open(&journal, path, &opts, &err);
    if (!rc) {
        assert_ok(hp_journal_reader_open(&replay, path, &err));
        assert_ok(read_on(&replay, &last_serial));
        hp_journal_reader_close(&replay);
    }
    stage->writer.last_serial = last_serial;
    stage->sequence = journal.sequence;
    stage->recovery = journal.recovery;
    answer(&stage->writer, rc);
    for (enum request request; !rc && (request = request_of(&stage->writer)) != CLOSE;) {
        if (request != NOTHING) {
            answer(&stage->writer, tend(&journal, request == SYNC));
        } else if (stage->allowance) {
            append_some(&journal, &last_serial);
            if (random_under(3))
                tend(&journal, !random_under(4));
        } else {
            usleep(NAP_US);
        }
    }
    if (!rc)
        answer(&stage->writer, hp_journal_close(&journal, &err));
}

/* After any error it opens the path again, as the manual says. */
static void follow_journal(const char *path)
{
    struct hp_journal_reader reader = {0};
    uint64_t last_serial = 0;
    for (bool is_open = false;; usleep(NAP_US)) {
        enum request request = request_of(&stage->follower);
        int rc = is_open ? read_on(&reader, &last_serial) : 0;
        if (rc)
            stage->follower.failures++;
        if (!is_open || rc) {
            hp_journal_reader_close(&reader);
            last_serial = 0;
            rc = hp_journal_reader_open(&reader, path, &err);
            is_open = !rc;
            rc = rc ? rc : read_on(&reader, &last_serial);
        }
        stage->follower.last_serial = last_serial;
        if (request != NOTHING)
            answer(&stage->follower, rc);
    }
}

static void start(volatile struct player *player, enum request first, void (*play)(const char *),
                  const char *path)
{
    *player = (struct player){.request = first};
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child) {
        player->pid = child;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_TIMERSLACK, 1000);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    play(path);
    for (;;)
        pause();
}

void start_writer(const char *path)
{
    stage->allowance = 0;
    start(&stage->writer, OPEN, write_journal, path);
}

void start_follower(const char *path)
{
    start(&stage->follower, NOTHING, follow_journal, path);
}

void signal_player(volatile struct player *player, int signal_number)
{
    if (player->pid)
        kill(player->pid, signal_number);
}

void end_player(volatile struct player *player)
{
    int status = SIGKILL;
    signal_player(player, SIGKILL);
    if (player->pid)
        waitpid(player->pid, &status, 0);
    player->pid = 0;
    assert_int_equal(status, SIGKILL);
}

int await_player(volatile struct player *player)
{
    while (request_of(player) != NOTHING) {
        assert_int_equal(waitpid(player->pid, NULL, WNOHANG), 0);
        usleep(NAP_US);
    }
    return player->rc;
}

int ask(volatile struct player *player, enum request request)
{
    __atomic_store_n(&player->request, request, __ATOMIC_SEQ_CST);
    return await_player(player);
}
