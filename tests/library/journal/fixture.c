#include "fixture.h"

struct hp_journal journal;
const char *path;
const struct hp_journal_opts small = {.max_size_bytes = 8, .capacity_bytes = 1024};

struct buffer_path buffer_path(void)
{
    struct journal_header header = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    (void)!read(fd, &header, sizeof header);
    struct buffer_path found = hp_priv_journal_buffer_path(fd, &header);
    close(fd);
    return found;
}

static bool remove_if_ours(const struct found_buffer *buffer, void *folder)
{
    if (buffer->has_note && !strncmp(buffer->note.path, folder, strlen(folder)))
        unlink(buffer->path.text);
    return false;
}

static void clean_up(void *unused)
{
    (void)unused;
    (void)!hp_journal_close(&journal, NULL);
    unlink(buffer_path().text);
    hp_priv_journal_visit_buffers(NULL, remove_if_ours, (void *)test_folder());
}

void name_it(void)
{
    path = text_of("%s/orders.journal", test_folder());
    at_test_end(clean_up, NULL);
}

void append(uint64_t count)
{
    for (uint64_t value; count--;) {
        value = journal.sequence + 1;
        assert_int_equal(hp_journal_append(&journal, &value, sizeof value), HP_ROOM_OK);
    }
}

int64_t read_all(void)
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

off_t file_bytes(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

void flip(size_t offset_bytes)
{
    unsigned char byte = 0;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    (void)!pread(fd, &byte, 1, (off_t)offset_bytes);
    byte ^= 0x10;
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset_bytes), 1);
    close(fd);
}

void write_closed(uint64_t count)
{
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    append(count);
    assert_ok(hp_journal_close(&journal, &err));
}

void crash(void)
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

void reopen(uint64_t sequence, uint64_t recovered, uint64_t cut_bytes, bool incomplete)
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

void copy_golden(const char *name, const char *to)
{
    char bytes[16384];
    FILE *file = fopen(text_of("%s/%s", GOLDEN_DIR, name), "re");
    size_t size_bytes = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_int_equal(rename(write_file("golden", bytes, size_bytes), to), 0);
}

void shell(const char *command)
{
    assert_int_equal(system(text_of("cd %s && j=%s && %s", test_folder(), path, command)), 0);
}
