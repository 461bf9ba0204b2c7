/* A journal on real file systems, in the cases that operator.c would reach only by chance. */
#include "fixture.h"
#include "volume.h"

#include <sys/mount.h>

static const char *const types[] = {"ext4", "xfs"};

static void put_on(const struct volume *volume)
{
    path = text_of("%s/orders.journal", volume->folder);
}

TEST(what_a_failed_sync_left_in_the_cache_reaches_the_disk_at_the_next_open)
{
    volumes_begin();
    for (size_t i = 0; i < 2; i++) {
        struct volume *volume = volume_create(types[i]);
        put_on(volume);
        write_closed(10);
        assert_ok(hp_journal_open(&journal, path, NULL, &err));
        volume_set_failing(volume, true);
        append(7000);
        assert_int_not_equal(hp_journal_sync(&journal, &err), 0);
        assert_contains(err.what, "cannot sync");
        assert_int_not_equal(hp_journal_close(&journal, &err), 0);
        volume_set_failing(volume, false);
        reopen(7010, 0, 0, false);
        volume_cut_power(volume);
        reopen(7011, 0, 0, false);
    }
}

static bool drains_while_empty;

static void crash_after_a_copy_is_put_back(void)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    append(1000);
    assert_ok(hp_journal_sync(&journal, &err));
    shell("cp $j copy && sleep 0.02 && : >$j && sync -f $j");
    if (drains_while_empty)
        assert_int_equal(hp_journal_drain(&journal, &err), -ESTALE);
    shell("cat copy >>$j");
    assert_ok(hp_journal_sync(&journal, &err));
}

TEST(a_sync_saves_a_file_that_was_filled_again_from_a_copy)
{
    volumes_begin();
    for (size_t i = 0; i < 4; i++) {
        struct volume *volume = volume_create(types[i % 2]);
        put_on(volume);
        drains_while_empty = i < 2;
        assert_int_equal(run_in_child(crash_after_a_copy_is_put_back), 0);
        volume_cut_power(volume);
        assert_int_equal(read_all(), 1000);
        unlink(buffer_path().text);
    }
}

static void crash_after_going_on(void)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_true(journal.recovery.incomplete);
    append(1);
    assert_ok(hp_journal_drain(&journal, &err));
}

TEST(a_power_cut_does_not_bring_back_a_cut_that_a_writer_has_accepted)
{
    volumes_begin();
    for (size_t i = 0; i < 2; i++) {
        struct volume *volume = volume_create(types[i]);
        put_on(volume);
        write_closed(3);
        assert_int_equal(truncate(path, HEADER_BYTES + 2 * RECORD_BYTES), 0);
        assert_int_equal(run_in_child(crash_after_going_on), 0);
        volume_cut_power(volume);
        unlink(buffer_path().text);
        assert_int_equal(read_all(), 3);
    }
}

TEST(a_copy_with_the_same_inode_number_leaves_the_buffer_alone_whether_live_or_dead)
{
    static struct hp_journal twin;
    struct stat ours, theirs;
    volumes_begin();
    const char *copy = text_of("%s/copy", volume_create("ext4")->folder);
    put_on(volume_create("ext4"));
    assert_int_equal(run_in_child(crash), 0);
    for (int live = 0; live < 2; live++) {
        if (live)
            assert_ok(hp_journal_open(&journal, path, NULL, &err));
        shell(text_of("cp $j %s", copy));
        assert_false(stat(path, &ours) || stat(copy, &theirs) || ours.st_ino != theirs.st_ino);
        assert_ok(hp_journal_open(&twin, copy, NULL, &err));
        assert_true(twin.recovery.incomplete);
        assert_contains(twin.recovery.why.what, "a copy");
        assert_ok(hp_journal_close(&twin, &err));
        assert_int_equal(access(buffer_path().text, F_OK), 0);
    }
    assert_int_equal(journal.recovery.recovered, 2);
    assert_ok(hp_journal_sync(&journal, &err));
    assert_ok(hp_journal_close(&journal, &err));
}

static void crash_with_a_default_buffer(void)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    append(5);
}

TEST(a_crashed_journal_opens_where_shared_memory_has_room_for_one_buffer)
{
    volumes_begin();
    put_on(volume_create("ext4"));
    assert_int_equal(mount(NULL, "/dev/shm", NULL, MS_REMOUNT, "size=1500K"), 0);
    assert_int_equal(run_in_child(crash_with_a_default_buffer), 0);
    reopen(5, 5, 0, false);
}

TEST(a_file_that_is_removed_behind_a_bind_mount_is_reported)
{
    volumes_begin();
    name_it();
    shell("touch real $j && mount --bind real $j");
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    shell("rm real");
    assert_int_equal(hp_journal_close(&journal, &err), -ESTALE);
    assert_int_equal(umount(path), 0);
}

static void write_in_a_jail(void)
{
    assert_ok(hp_journal_open(&journal, path, NULL, &err));
    assert_false(chroot(test_folder()) || chdir("/") || setuid(65534));
    append(5);
    assert_ok(hp_journal_sync(&journal, &err));
    assert_ok(hp_journal_close(&journal, &err));
}

TEST(a_writer_may_lock_itself_in_and_give_up_its_privileges)
{
    volumes_begin();
    name_it();
    assert_int_equal(run_in_child(write_in_a_jail), 0);
    struct buffer_path buffer = buffer_path();
    assert_int_equal(read_all(), 5);
    shell("mv $j yesterday");
    reopen(0, 0, 0, false);
    assert_int_equal(access(buffer.text, F_OK), -1);
}
