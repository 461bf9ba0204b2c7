#include "test.h"

#include "runtime/journal/format.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_BYTES sizeof(struct journal_header)
#define RECORD_BYTES (sizeof(struct record_head) + sizeof(uint64_t))

static struct hp_journal journal;
static const char *path;
static const struct hp_journal_opts small = {.max_size_bytes = 8, .capacity_bytes = 1024};

static struct buffer_path buffer_path(void)
{
    struct journal_header header = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    (void)!read(fd, &header, sizeof header);
    struct buffer_path found = hp_priv_journal_buffer_path(fd, &header);
    close(fd);
    return found;
}

static void clean_up(void *unused)
{
    (void)unused;
    (void)!hp_journal_close(&journal, NULL);
    unlink(buffer_path().text);
}

static void name_it(void)
{
    path = text_of("%s/orders.journal", test_folder());
    at_test_end(clean_up, NULL);
}

/* Each record holds its own sequence. */
static void append(uint64_t count)
{
    for (uint64_t value; count--;) {
        value = journal.sequence + 1;
        assert_int_equal(hp_journal_append(&journal, &value, sizeof value), HP_ROOM_OK);
    }
}

/* Returns how many there are, or the error. */
static int64_t read_all(void)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    int64_t count = 0;
    int rc = hp_journal_reader_open(&reader, path, &err);
    while (rc >= 0 && (rc = hp_journal_reader_next(&reader, &record, &err)) > 0) {
        assert_int_equal(record.sequence, ++count);
        assert_int_equal(record.size_bytes, 8);
        assert_int_equal(*(const uint64_t *)record.bytes, count);
    }
    hp_journal_reader_close(&reader);
    return rc ? rc : count;
}

static off_t file_bytes(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void flip(size_t offset_bytes)
{
    unsigned char byte = 0;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    (void)!pread(fd, &byte, 1, (off_t)offset_bytes);
    byte ^= 0x10;
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset_bytes), 1);
    close(fd);
}

static void write_closed(uint64_t count)
{
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    append(count);
    assert_ok(hp_journal_close(&journal, &err));
}

/* Leaves 1 to 3 synced, 4 to 6 written, and 7 to 8 in the buffer. */
static void crash(void)
{
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    append(3);
    assert_ok(hp_journal_sync(&journal, &err));
    append(3);
    assert_ok(hp_journal_drain(&journal, &err));
    assert_int_equal(hp_journal_synced(&journal), 3);
    append(2);
    void *room;
    assert_int_equal(hp_journal_reserve(&journal, 8, &room), HP_ROOM_OK);
}

static void reopen(uint64_t sequence, uint64_t recovered, uint64_t cut_bytes, bool incomplete)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_int_equal(journal.sequence, sequence);
    assert_int_equal(hp_journal_synced(&journal), sequence);
    assert_int_equal(journal.recovery.recovered, recovered);
    assert_int_equal(journal.recovery.cut_bytes, cut_bytes);
    assert_int_equal(journal.recovery.incomplete, incomplete);
    assert_int_equal(read_all(), sequence);
    append(1);
    assert_ok(hp_journal_close(&journal, &err));
    assert_int_equal(read_all(), sequence + 1);
}

TEST(the_checksum_is_crc32c)
{
    assert_int_equal(hp_priv_crc32c("123456789", 9), 0xE3069283);
    assert_int_equal(hp_priv_crc32c((char[32]){0}, 32), 0x8A9136AA);
}

TEST(it_goes_on_after_a_close_and_leaves_no_buffer)
{
    name_it();
    write_closed(5);
    assert_int_equal(access(buffer_path().text, F_OK), -1);
    reopen(5, 0, 0, false);
}

TEST(records_of_every_size_come_back)
{
    static unsigned char bytes[(1 << 20) + 64];
    const size_t sizes[] = {0, 1, 56, 57, 4096, 1 << 20, 0, 300000, 7};
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    name_it();
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)random_u64();
    assert_ok(hp_journal_open(&journal, path, &(struct hp_journal_opts){.max_size_bytes = 1 << 20},
                              &err));
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        void *room;
        assert_int_equal(hp_journal_reserve(&journal, 1 << 20, &room), HP_ROOM_OK);
        memcpy(room, bytes + i, sizes[i]);
        assert_true(hp_journal_commit(&journal, sizes[i]));
        assert_false(hp_journal_commit(&journal, 0));
        assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 0);
        assert_ok(hp_journal_drain(&journal, &err));
        assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 1);
        assert_int_equal(record.sequence, journal.sequence);
        assert_int_equal(record.size_bytes, sizes[i]);
        assert_memory_equal(record.bytes, bytes + i, sizes[i]);
    }
    assert_int_equal(hp_journal_append(&journal, bytes, (1 << 20) + 1), HP_ROOM_TOO_BIG);
    hp_journal_reader_close(&reader);
}

TEST(what_a_dead_writer_committed_is_recovered_and_a_copy_cannot_take_it)
{
    unsigned char bytes[HEADER_BYTES + 6 * RECORD_BYTES];
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    FILE *file = fopen(path, "re");
    assert_int_equal(fread(bytes, 1, sizeof bytes, file), sizeof bytes);
    fclose(file);
    const char *original = path;
    path = write_file("copy", bytes, sizeof bytes);
    reopen(6, 0, 0, true);

    path = text_of("%s.renamed", original);
    assert_int_equal(rename(original, path), 0);
    struct buffer_path old = buffer_path();
    reopen(8, 2, 0, false);
    assert_int_equal(access(old.text, F_OK), -1);
    path = original;
}

TEST(a_tail_torn_at_any_byte_is_cut_and_reported)
{
    name_it();
    for (size_t kept = 0; kept < RECORD_BYTES; kept++) {
        unlink(path);
        write_closed(3);
        assert_int_equal(truncate(path, (off_t)(HEADER_BYTES + 2 * RECORD_BYTES + kept)), 0);
        reopen(2, 0, kept, true);
    }
    assert_int_equal(truncate(path, file_bytes() + 5000), 0);
    reopen(3, 0, 5000, false);
}

TEST(damage_to_any_synced_byte_is_an_error_that_changes_nothing)
{
    name_it();
    write_closed(3);
    for (size_t at = 0; at < HEADER_BYTES + 3 * RECORD_BYTES; at++) {
        flip(at);
        const char *words = at < HEADER_BYTES
                                ? "as a journal"
                                : text_of("record %zu,", 1 + (at - HEADER_BYTES) / RECORD_BYTES);
        assert_error(hp_journal_open(&journal, path, NULL, &err), -EPROTO, HP_CAUSE_FORMAT, words);
        assert_int_equal(read_all(), -EPROTO);
        flip(at);
    }
    reopen(3, 0, 0, false);
}

TEST(unsynced_damage_is_an_error_after_a_crash_and_a_tail_after_a_power_cut)
{
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    flip(HEADER_BYTES + 4 * RECORD_BYTES + 9);
    assert_error(hp_journal_open(&journal, path, NULL, &err), -EPROTO, HP_CAUSE_FORMAT, "record 5");
    assert_int_equal(unlink(buffer_path().text), 0);
    flip(HEADER_BYTES + RECORD_BYTES);
    assert_error(hp_journal_open(&journal, path, NULL, &err), -EPROTO, HP_CAUSE_FORMAT, "record 2");
    flip(HEADER_BYTES + RECORD_BYTES);
    reopen(4, 0, 2 * RECORD_BYTES, true);
}

TEST(a_gap_before_the_buffer_is_never_closed_by_renumbering)
{
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    assert_int_equal(truncate(path, HEADER_BYTES + 5 * RECORD_BYTES), 0);
    assert_error(hp_journal_open(&journal, path, NULL, &err), -EPROTO, HP_CAUSE_FORMAT, "lacks");
}

static void limit_files(rlim_t size_bytes)
{
    struct rlimit limit = {size_bytes, RLIM_INFINITY};
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void fill_the_disk(void)
{
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    limit_files(HEADER_BYTES + 2 * RECORD_BYTES + 5);
    append(16);
    assert_int_equal(hp_journal_sync(&journal, &err), -EFBIG);
    assert_contains(err.what, path);
    assert_int_equal(hp_journal_append(&journal, "one more", 8), HP_ROOM_FULL);
    assert_int_equal(journal.sequence, 16);

    limit_files(HEADER_BYTES + 20 * RECORD_BYTES + 5);
    assert_ok(hp_journal_drain(&journal, &err));
    append(10);
    assert_int_equal(hp_journal_close(&journal, &err), -EFBIG);
    assert_int_equal(hp_journal_open(&journal, path, NULL, &err), -EFBIG);
}

TEST(a_full_disk_is_an_answer_and_loses_nothing)
{
    name_it();
    assert_int_equal(run_in_child(fill_the_disk), 0);
    reopen(26, 6, 5, false);
}

/* Takes libc's place, to note how much a power cut would leave. */
static off_t durable_bytes;
static int disk_error;

int fdatasync(int fildes)
{
    struct stat status;
    if (fstat(fildes, &status) || (errno = disk_error))
        return -1;
    durable_bytes = status.st_size;
    return 0;
}

TEST(only_what_the_disk_has_taken_counts_as_synced)
{
    name_it();
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    append(2);
    assert_ok(hp_journal_sync(&journal, &err));
    assert_int_equal(durable_bytes, HEADER_BYTES + 2 * RECORD_BYTES);

    append(1);
    disk_error = EIO;
    int rc = hp_journal_sync(&journal, &err);
    disk_error = 0;
    assert_int_equal(rc, -EIO);
    append(1);
    assert_error(hp_journal_sync(&journal, &err), -EIO, HP_CAUSE_SYSTEM, "cannot sync");
    assert_int_equal(hp_journal_synced(&journal), 2);
    assert_int_equal(hp_journal_close(&journal, &err), -EIO);
    reopen(4, 1, 0, false);
}

TEST(what_cannot_be_a_journal_is_refused_and_left_alone)
{
    struct hp_journal second;
    name_it();
    assert_invalid(hp_journal_open(&journal, NULL, NULL, &err), "path");
    assert_invalid(hp_journal_open(&journal, test_folder(), NULL, &err), "regular");
    assert_invalid(hp_journal_open(&journal, path,
                                   &(struct hp_journal_opts){.max_size_bytes = 17 << 20}, &err),
                   "16 MiB");
    assert_invalid(hp_journal_open(&journal, path,
                                   &(struct hp_journal_opts){.memory.pages = HP_PAGES_2MIB}, &err),
                   "huge");
    assert_int_equal(access(path, F_OK), -1);
    assert_invalid(hp_journal_sync(&journal, &err), "not open");
    assert_error(hp_journal_open(&journal, write_text("notes", "text"), NULL, &err), -EPROTO,
                 HP_CAUSE_FORMAT, "another kind");
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_error(hp_journal_open(&second, path, NULL, &err), -EBUSY, HP_CAUSE_BUSY, "already");
}

static void append_as_nobody(void)
{
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){1200 << 10, 1200 << 10}), 0);
    assert_true(getuid() || !setuid(65534));
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_true(journal.ring.memory.locked);
    append(1);
    uint64_t faults = page_faults();
    append(16000);
    if (faults_are_countable())
        assert_int_equal(page_faults(), faults);
    assert_ok(hp_journal_close(&journal, &err));
}

TEST(an_ordinary_user_appends_without_a_fault_in_little_locked_memory)
{
    name_it();
    assert_int_equal(chmod(test_folder(), 0777), 0);
    assert_int_equal(run_in_child(append_as_nobody), 0);
}

#define STREAMED 20000

static void *keep_syncing(void *unused)
{
    while (hp_journal_synced(&journal) < STREAMED && !hp_journal_sync(&journal, NULL))
        sched_yield();
    return unused;
}

TEST(a_reader_follows_while_one_thread_appends_and_another_syncs)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record = {0};
    pthread_t thread;
    name_it();
    assert_ok(hp_journal_open(&journal, path, &(struct hp_journal_opts){8, 16384, {0}}, &err));
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    assert_int_equal(pthread_create(&thread, NULL, keep_syncing, NULL), 0);
    for (uint64_t next = 1; record.sequence < STREAMED;) {
        next += next <= STREAMED && hp_journal_append(&journal, &next, 8) == HP_ROOM_OK;
        int rc = hp_journal_reader_next(&reader, &record, &err);
        assert_true(rc >= 0);
        if (rc)
            assert_int_equal(*(const uint64_t *)record.bytes, record.sequence);
    }
    pthread_join(thread, NULL);
    hp_journal_reader_close(&reader);
}

static void copy_golden(const char *name, const char *to)
{
    char bytes[4096];
    FILE *file = fopen(text_of("%s/%s", GOLDEN_DIR, name), "re");
    size_t size_bytes = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_int_equal(rename(write_file("golden", bytes, size_bytes), to), 0);
}

/* Its second writer died with the fifth record in the buffer. */
TEST(a_version_1_journal_and_its_buffer_open_whole)
{
    const char *wanted[] = {"first", "", "a,\"b\"\n\x01", "drained", "buffered"};
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    name_it();
    copy_golden("journal.v1", path);
    copy_golden("journal-buffer.v1", buffer_path().text);
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_int_equal(journal.recovery.recovered, 1);
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 1);
        assert_int_equal(record.size_bytes, strlen(wanted[i]));
        assert_memory_equal(record.bytes, wanted[i], record.size_bytes);
    }
    hp_journal_reader_close(&reader);
}
