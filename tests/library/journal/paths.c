/* A journal whose file or buffer an operator removes, moves, copies or empties. */
#include "fixture.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void start_afresh(size_t turn)
{
    name_it();
    path = text_of("%s/%zu", test_folder(), turn);
}

static void open_with_records(uint64_t count)
{
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    append(count);
    assert_ok(hp_journal_sync(&journal, &err));
}

TEST(the_next_drain_reports_a_file_that_has_gone_and_keeps_the_records)
{
    const char *const deeds[] = {
        "rm $j",
        "cp $j new && mv new $j",
        "echo text >new && mv new $j",
        "ln -f $j link && rm $j",
        "mv $j old && cp old $j",
        "mv $j .nfs000000000001",
        ": >$j",
        "truncate -s -8 $j && truncate -s +8 $j",
        "head -c 4096 /dev/urandom >$j",
    };
    for (size_t i = 0; i < COUNT(deeds); i++) {
        start_afresh(i);
        open_with_records(3);
        shell(text_of("cp $j saved && %s", deeds[i]));
        assert_int_equal(hp_journal_drain(&journal, &err), -ESTALE);
        assert_contains(err.what, path);
        append(2);
        assert_int_equal(hp_journal_sync(&journal, &err), -ESTALE);
        assert_int_equal(hp_journal_synced(&journal), 3);
        assert_int_equal(hp_journal_close(&journal, &err), -ESTALE);
        shell("mv saved $j");
        reopen(5, 2, 0, false);
    }
}

TEST(the_advice_for_a_removed_file_saves_every_record)
{
    char source[64];
    name_it();
    open_with_records(3);
    shell("rm $j");
    append(2);
    assert_error(hp_journal_drain(&journal, &err), -ESTALE, HP_CAUSE_NOT_FOUND, "removed");
    assert_int_equal(sscanf(err.fix, "copy %63s", source), 1);
    shell(text_of("cp %s $j", source));
    assert_error(hp_journal_open(&(struct hp_journal){0}, path, NULL, &err), -EBUSY, HP_CAUSE_BUSY,
                 "/dev/shm/hotpath-journal-");
    assert_int_equal(hp_journal_close(&journal, &err), -ESTALE);
    reopen(5, 2, 0, false);
}

TEST(a_renamed_journal_goes_on_beside_a_new_one_under_its_old_name)
{
    static struct hp_journal next;
    name_it();
    open_with_records(3);
    shell("mv $j old");
    append(1);
    assert_ok(hp_journal_sync(&journal, &err));
    assert_ok(hp_journal_open(&next, path, &small, &err));
    assert_false(next.recovery.incomplete);
    append(1);
    assert_ok(hp_journal_close(&journal, &err));
    assert_ok(hp_journal_close(&next, &err));
    shell("mv old $j");
    reopen(5, 0, 0, false);
}

TEST(the_next_drain_reports_a_buffer_that_has_gone_and_writes_the_records)
{
    const char *const deeds[] = {"rm %s", "mv %s elsewhere"};
    for (size_t i = 0; i < COUNT(deeds); i++) {
        start_afresh(i);
        open_with_records(3);
        struct buffer_path buffer = buffer_path();
        shell(text_of(deeds[i], buffer.text));
        assert_error(hp_journal_drain(&journal, &err), -ENOENT, HP_CAUSE_NOT_FOUND, buffer.text);
        append(2);
        assert_int_equal(hp_journal_sync(&journal, &err), -ENOENT);
        assert_int_equal(hp_journal_synced(&journal), 5);
        assert_ok(hp_journal_close(&journal, &err));
        reopen(5, 0, 0, false);
    }
}

TEST(a_crashed_journal_that_is_moved_gets_its_records)
{
    name_it();
    assert_int_equal(run_in_child(crash), 0);
    struct buffer_path buffer = buffer_path();
    shell("cp $j moved && rm $j");
    path = text_of("%s/moved", test_folder());
    reopen(8, 2, 0, false);
    assert_int_equal(access(buffer.text, F_OK), -1);
}

TEST(a_crashed_journal_that_is_gone_is_reported_once_and_can_still_be_recovered)
{
    const char *const deeds[] = {"cp $j old && : >$j", "cp $j old && rm $j", "mv $j old",
                                 "mv $j old && mv other $j"};
    for (size_t i = 0; i < COUNT(deeds); i++) {
        name_it();
        write_closed(0);
        shell("mv $j other");
        start_afresh(i);
        assert_int_equal(run_in_child(crash), 0);
        struct buffer_path buffer = buffer_path();
        shell(deeds[i]);
        assert_error(hp_journal_open(&journal, path,
                                     &(struct hp_journal_opts){.refuse_incomplete = true}, &err),
                     -ENODATA, HP_CAUSE_FORMAT, buffer.text);
        reopen(0, 0, 0, true);
        reopen(1, 0, 0, false);
        path = text_of("%s/old", test_folder());
        reopen(8, 2, 0, false);
        assert_int_equal(access(buffer.text, F_OK), -1);
    }
}

TEST(a_crashed_journal_is_missed_whatever_became_of_its_folder_or_its_link)
{
    const struct {
        const char *before, *after, *name;
    } cases[] = {
        {"cp -a d backup", "rm -r d && cp -a backup d", "d/j"},
        {"cp -a d backup && rm d/j", "rm -r d && cp -a backup d", "d/j"},
        {"cp -a d backup && rm d/j", "mv d gone && mv backup d", "d/j"},
        {"cp d/j backup", "mv backup d/k && rm d/j", "d/k"},
        {"true", "rm -r d && mkdir d", "d/j"},
        {"true", "mv d e && rm e/j", "e/j"},
        {"mv d/j d/real && ln -s real d/j", "rm d/j", "d/j"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        name_it();
        shell(text_of("mkdir -p %zu/d", i));
        path = text_of("%s/%zu/d/j", test_folder(), i);
        write_closed(0);
        shell(text_of("cd %zu && %s", i, cases[i].before));
        assert_int_equal(run_in_child(crash), 0);
        shell(text_of("cd %zu && %s", i, cases[i].after));
        path = text_of("%s/%zu/%s", test_folder(), i, cases[i].name);
        reopen(0, 0, 0, true);
    }
}

TEST(the_open_of_a_copy_does_not_use_up_the_news_that_the_original_is_gone)
{
    const struct {
        const char *before_crash, *before_copy_opens;
        uint64_t copy_count;
    } cases[] = {{"true", "cp $j copy", 6}, {"cp $j copy", "rm $j", 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        start_afresh(i);
        const char *original = path;
        write_closed(0);
        shell(cases[i].before_crash);
        assert_int_equal(run_in_child(crash), 0);
        shell(cases[i].before_copy_opens);
        path = text_of("%s/copy", test_folder());
        reopen(cases[i].copy_count, 0, 0, true);
        reopen(cases[i].copy_count + 1, 0, 0, false);
        path = original;
        shell("rm -f $j copy");
        reopen(0, 0, 0, true);
    }
}

static void crash_after_a_rename(void)
{
    open_with_records(3);
    shell("mv $j new");
    assert_ok(hp_journal_drain(&journal, &err));
    append(2);
}

TEST(a_journal_that_was_renamed_before_the_crash_is_missed_under_its_new_name)
{
    name_it();
    assert_int_equal(run_in_child(crash_after_a_rename), 0);
    shell("rm new");
    path = text_of("%s/new", test_folder());
    reopen(0, 0, 0, true);
}

TEST(a_cut_is_reported_to_readers_until_a_writer_goes_on)
{
    name_it();
    write_closed(3);
    assert_int_equal(truncate(path, HEADER_BYTES + 2 * RECORD_BYTES), 0);
    for (int restarts = 0; restarts < 2; restarts++) {
        assert_ok(hp_journal_open(&journal, path, &small, &err));
        assert_int_equal(read_all(), 2);
        hp_priv_journal_leave(&journal);
        assert_int_equal(read_all(), -EPROTO);
        assert_contains(err.what, "is cut");
    }
    reopen(2, 0, 0, true);
}

TEST(journals_that_are_joined_are_refused_and_the_advice_splits_them)
{
    for (size_t i = 0; i < 6; i++) {
        start_afresh(i);
        write_closed(i / 2 * 3);
        shell("mv $j second");
        write_closed(3);
        shell(i % 2 ? "printf torn | cat - second >>$j" : "cat second >>$j");
        assert_int_equal(read_all(), -EPROTO);
        assert_error(hp_journal_open(&journal, path, NULL, &err), -EPROTO, HP_CAUSE_FORMAT,
                     "joined");
        long byte = strtol(strstr(err.fix, "tail -c +") + strlen("tail -c +"), NULL, 10);
        shell(text_of("tail -c +%ld $j | cmp - second", byte));
    }
}

TEST(a_handle_that_moves_on_to_another_journal_reports_a_failed_close)
{
    name_it();
    open_with_records(3);
    append(2);
    shell("cp $j saved && rm $j");
    const char *next = text_of("%s/next", test_folder());
    assert_error(hp_priv_journal_reopen(&journal, next, NULL, &err), -ESTALE, HP_CAUSE_NOT_FOUND,
                 path);
    shell("test ! -e next && mv saved $j");
    assert_ok(hp_priv_journal_reopen(&journal, path, NULL, &err));
    append(1);
    shell("cp $j saved && mv saved $j");
    assert_ok(hp_priv_journal_reopen(&journal, path, NULL, &err));
    assert_int_equal(read_all(), 6);
}

TEST(an_emptied_journal_is_missed_by_a_buffer_without_a_note_too)
{
    name_it();
    copy_golden("journal.v1", path);
    struct buffer_path buffer = buffer_path();
    copy_golden("journal-buffer.v1", buffer.text);
    shell(": >$j");
    reopen(0, 0, 0, true);
    reopen(1, 0, 0, false);
    assert_int_equal(unlink(buffer.text), 0);
}

TEST(a_link_that_is_replaced_by_a_copy_is_reported)
{
    name_it();
    shell("ln -s real $j");
    open_with_records(3);
    shell("cp real copy && mv copy $j");
    assert_int_equal(hp_journal_drain(&journal, &err), -ESTALE);
}

static int read_on(struct hp_journal_reader *reader, uint64_t *count)
{
    struct hp_journal_record record;
    int rc;
    while ((rc = hp_journal_reader_next(reader, &record, &err)) > 0)
        assert_int_equal(record.sequence, ++*count);
    return rc;
}

/* The new day's records are the same as the old day's, and there are more or fewer of them. */
TEST(a_follower_gets_an_error_when_a_new_day_begins)
{
    const char *const deeds[] = {"mv $j old", "rm $j", ": >$j", "mv $j old && ln -s $j.next $j"};
    for (size_t i = 0; i < 3 * COUNT(deeds); i++) {
        struct hp_journal_reader reader;
        uint64_t count = 0;
        start_afresh(i);
        write_closed(3);
        assert_ok(hp_journal_reader_open(&reader, path, &err));
        assert_ok(read_on(&reader, &count));
        shell(deeds[i / 3]);
        write_closed(i % 3 * 3);
        assert_error(read_on(&reader, &count), -ESTALE, HP_CAUSE_FORMAT, "open it again");
        assert_int_equal(count, 3);
        hp_journal_reader_close(&reader);
    }
}

TEST(a_follower_reads_a_rotated_file_to_its_end_first_even_from_another_folder)
{
    struct hp_journal_reader reader;
    uint64_t count = 0;
    name_it();
    open_with_records(3);
    assert_int_equal(chdir(test_folder()), 0);
    assert_ok(hp_journal_reader_open(&reader, basename(path), &err));
    assert_int_equal(chdir("/"), 0);
    shell("mv $j old && : >$j");
    assert_ok(read_on(&reader, &count));
    append(2);
    assert_ok(hp_journal_close(&journal, &err));
    write_closed(0);
    assert_int_equal(read_on(&reader, &count), -ESTALE);
    assert_int_equal(count, 5);
    hp_journal_reader_close(&reader);
}

TEST(a_writer_and_a_follower_watch_their_name_in_a_folder_that_is_renamed)
{
    struct hp_journal_reader reader;
    uint64_t count = 0;
    name_it();
    shell("mkdir d");
    path = text_of("%s/d/j", test_folder());
    open_with_records(3);
    assert_ok(hp_journal_reader_open(&reader, path, &err));
    shell("mv d e");
    assert_ok(hp_journal_drain(&journal, &err));
    assert_ok(read_on(&reader, &count));
    shell("mv e/j e/old && cp e/old e/j");
    assert_int_equal(hp_journal_drain(&journal, &err), -ESTALE);
    assert_int_equal(read_on(&reader, &count), -ESTALE);
    hp_journal_reader_close(&reader);
}

/* Returns how many records the reader has read. */
static uint64_t follow_three_records(struct hp_journal_reader *reader)
{
    uint64_t count = 0;
    name_it();
    write_closed(3);
    assert_ok(hp_journal_reader_open(reader, path, &err));
    assert_ok(read_on(reader, &count));
    return count;
}

TEST(a_follower_gets_an_error_when_a_write_has_hidden_a_cut_in_its_last_record)
{
    struct hp_journal_reader reader;
    uint64_t count = follow_three_records(&reader);
    off_t whole_bytes = file_bytes();
    assert_false(truncate(path, whole_bytes - (off_t)sizeof count) || truncate(path, whole_bytes));
    assert_int_equal(read_on(&reader, &count), -ESTALE);
    hp_journal_reader_close(&reader);
}

TEST(a_follower_gets_an_error_when_records_that_it_has_read_are_written_anew)
{
    struct hp_journal_reader reader;
    uint64_t count = follow_three_records(&reader);
    assert_int_equal(truncate(path, HEADER_BYTES + 2 * RECORD_BYTES), 0);
    assert_ok(hp_journal_open(&journal, path, &small, &err));
    assert_int_equal(hp_journal_append(&journal, "another", 8), HP_ROOM_OK);
    append(1);
    assert_ok(hp_journal_close(&journal, &err));
    assert_int_equal(read_on(&reader, &count), -ESTALE);
    assert_int_equal(count, 3);
    hp_journal_reader_close(&reader);
}
