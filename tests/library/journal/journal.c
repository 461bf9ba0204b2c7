/* A journal that is left where it is: its records, its recovery, and damage to its bytes. */
#include "fixture.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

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
static bool disk_forgets; /* then it changes the last byte, and says nothing */

int fsync(int fd)
{
    struct stat status;
    if (!fstat(fd, &status) && S_ISDIR(status.st_mode))
        return 0;
    if (fstat(fd, &status) || (errno = disk_error))
        return -1;
    durable_bytes = status.st_size;
    return disk_forgets && pwrite(fd, "?", 1, status.st_size - 1) < 0 ? -1 : 0;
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

TEST(an_open_reads_back_what_it_has_written_again)
{
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    disk_forgets = true;
    int rc = hp_journal_open(&journal, path, NULL, &err);
    disk_forgets = false;
    assert_int_equal(rc, -EIO);
    assert_contains(err.what, "from 8 to 8");
    reopen(8, 1, RECORD_BYTES, false);
}

TEST(readers_report_a_cut_at_any_byte)
{
    name_it();
    write_closed(3);
    for (off_t kept = file_bytes() - 1; kept >= (off_t)HEADER_BYTES; kept--) {
        assert_int_equal(truncate(path, kept), 0);
        assert_int_equal(read_all(), -EPROTO);
        assert_contains(err.what, text_of("is cut: it has %zu of the 3 records",
                                          ((size_t)kept - HEADER_BYTES) / RECORD_BYTES));
    }
}

TEST(zeroes_from_any_byte_on_are_a_torn_tail)
{
    name_it();
    for (size_t kept = 0; kept <= HEADER_BYTES + 2 * RECORD_BYTES + sizeof(struct record_head);
         kept = kept ? kept + 1 : HEADER_BYTES) {
        unlink(path);
        write_closed(3);
        assert_false(truncate(path, (off_t)kept) || truncate(path, 8192));
        assert_int_equal(read_all(), -EPROTO);
        assert_contains(err.what, kept ? "is cut" : "zeroes");
        /* A record is its sequence, so all but its first byte are zeroes in any case. */
        size_t count = kept ? (kept - HEADER_BYTES + 7) / RECORD_BYTES : 0;
        reopen(count, 0, 8192 - (kept ? HEADER_BYTES + count * RECORD_BYTES : 0), true);
    }
}

static void open_without_locked_memory(void)
{
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}), 0);
    assert_true(getuid() || !setuid(65534));
    assert_error(hp_journal_open(&journal, path, NULL, &err), -ENOMEM, HP_CAUSE_MEMLOCK, "lock");
}

static void open_and_die(void)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_true(journal.recovery.incomplete);
}

TEST(a_loss_is_reported_until_a_program_has_gone_on)
{
    const struct hp_journal_opts whole = {.refuse_incomplete = true};
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    assert_int_equal(unlink(buffer_path().text), 0);
    shell("chmod 777 . $j && printf torn >>$j && cp $j before");
    assert_int_equal(run_in_child(open_without_locked_memory), 0);
    assert_error(hp_journal_open(&journal, path, &whole, &err), -ENODATA, HP_CAUSE_FORMAT,
                 "its buffer is gone");
    shell("cmp $j before");
    assert_int_equal(run_in_child(open_and_die), 0);
    assert_int_equal(run_in_child(open_and_die), 0);
    reopen(6, 0, 0, true);
    assert_ok(hp_journal_open(&journal, path, &whole, &err));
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
    assert_ok(hp_journal_open(&journal, path, &(struct hp_journal_opts){8, .capacity_bytes = 16384},
                              &err));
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

/* The golden journal's second writer died with the fifth record in the buffer. */
static void open_golden(const char *buffer, bool moved)
{
    const char *wanted[] = {"first", "", "a,\"b\"\n\x01", "drained", "buffered"};
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    copy_golden("journal.v1", path);
    struct buffer_path old = buffer_path();
    copy_golden(buffer, old.text);
    if (moved)
        shell("cp $j moved && mv moved $j");
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_int_equal(journal.recovery.recovered, 1);
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(hp_journal_reader_next(&reader, &record, &err), 1);
        assert_int_equal(record.size_bytes, strlen(wanted[i]));
        assert_memory_equal(record.bytes, wanted[i], record.size_bytes);
    }
    hp_journal_reader_close(&reader);
    assert_false(journal.recovery.incomplete);
    assert_ok(hp_journal_close(&journal, &err));
    /* Without a note, nothing shows that the file was moved and not copied, so the buffer stays. */
    assert_int_equal(!unlink(old.text), moved && !strstr(buffer, "note"));
}

TEST(a_version_1_journal_and_its_buffer_open_whole)
{
    name_it();
    for (int moved = 0; moved < 2; moved++) {
        open_golden("journal-buffer.v1", moved);
        open_golden("journal-buffer-note.v1", moved);
    }
}
