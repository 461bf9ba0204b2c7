/* What two processes must agree on before they share a named object: its type, and who may make it.
 */
#include "test.h"

#include <hotpath/broadcast.h>
#include <hotpath/latest.h>
#include <hotpath/msgring.h>
#include <hotpath/ring.h>

#include <sys/stat.h>
#include <unistd.h>

enum kind {
    RING,
    MSGRING,
    BROADCAST,
    LATEST,
    KINDS
};

static const char *path;

/* Opens and closes. */
static int try(enum kind kind, enum hp_end end, const char *type, unsigned mode)
{
    const struct hp_ring_opts opts = {{.allow = HP_ALLOW_UNLOCKED}, mode, type};
    struct hp_ring ring = {0};
    struct hp_msgring msgring = {0};
    struct hp_broadcast broadcast = {0};
    struct hp_latest latest = {0};
    int rc = kind == RING        ? hp_ring_open(&ring, path, end, 16, 4, &opts, &err)
             : kind == MSGRING   ? hp_msgring_open(&msgring, path, end, 16, 4, &opts, &err)
             : kind == BROADCAST ? hp_broadcast_open(&broadcast, path, end, 16, 4, &opts, &err)
                                 : hp_latest_open(&latest, path, end, 16, 4, &opts, &err);
    hp_ring_close(&ring);
    hp_msgring_close(&msgring);
    hp_broadcast_close(&broadcast);
    hp_latest_close(&latest);
    return rc;
}

TEST(another_type_is_refused_with_both_names_and_no_type_matches_any)
{
    const char *longest = text_of("%63d", 1);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        path = text_of("%s/%d", test_folder(), kind);
        assert_invalid(try(kind, HP_END_PRODUCER, text_of("%64d", 1), 0), "63 bytes");
        assert_invalid(try(kind, HP_END_PRODUCER, "order\n", 0), "control");
        assert_ok(try(kind, HP_END_CONSUMER, "order/3", 0));
        for (enum hp_end end = 0; end <= HP_END_OBSERVER; end++) {
            assert_error(try(kind, end, "order/30", 0), -EEXIST, HP_CAUSE_ARGUMENT,
                         "\"order/3\", not \"order/30\"");
            assert_false(try(kind, end, "order/3", 0) || try(kind, end, NULL, 0) ||
                         try(kind, end, "", 0));
        }
        unlink(path);
        assert_false(try(kind, HP_END_PRODUCER, longest, 0) ||
                     try(kind, HP_END_CONSUMER, longest, 0));
        assert_int_equal(try(kind, HP_END_CONSUMER, text_of("%63d", 2), 0), -EEXIST);
        unlink(path);
        assert_false(try(kind, HP_END_PRODUCER, NULL, 0) ||
                     try(kind, HP_END_CONSUMER, "order/3", 0));
    }
}

TEST(the_golden_files_open_with_and_without_a_type)
{
    struct hp_ring ring;
    assert_int_equal(
        system(text_of("cp %s/ring.v1 %s/ring-typed.v1 %s", GOLDEN_DIR, GOLDEN_DIR, test_folder())),
        0);
    for (int i = 0; i < 4; i++) {
        const struct hp_ring_opts opts = {.type = i % 2 ? "order/3" : "order/4"};
        int rc = hp_ring_open(&ring, text_of("%s/ring%s.v1", test_folder(), i < 2 ? "" : "-typed"),
                              HP_END_OBSERVER, 0, 0, &opts, &err);
        assert_int_equal(rc, i == 2 ? -EEXIST : 0);
        hp_ring_close(&ring);
    }
}

TEST(a_reader_makes_the_file_only_if_that_cannot_lock_the_writer_out)
{
    const unsigned shut[] = {0644, 0640, 0664, 0604, 0444}, open[] = {0, 0600, 0660, 0666};
    for (enum kind kind = BROADCAST; kind < KINDS; kind++) {
        path = text_of("%s/%d", test_folder(), kind);
        for (size_t i = 0; i < sizeof shut / sizeof *shut; i++) {
            assert_error(try(kind, HP_END_CONSUMER, NULL, shut[i]), -EAGAIN, HP_CAUSE_NOT_FOUND,
                         "try again");
            assert_int_equal(access(path, F_OK), -1);
        }
        for (size_t i = 0; i < sizeof open / sizeof *open; i++)
            assert_false(try(kind, HP_END_CONSUMER, NULL, open[i]) || unlink(path));
        assert_false(try(kind, HP_END_PRODUCER, NULL, 0644) ||
                     try(kind, HP_END_CONSUMER, NULL, 0644));
    }
}

static void write_as_another_user(void)
{
    assert_true(getuid() || !setuid(65534));
    assert_error(try(BROADCAST, HP_END_PRODUCER, NULL, 0), -EACCES, HP_CAUSE_PRIVILEGE,
                 "start the writer first");
}

TEST(a_writer_that_is_locked_out_is_told_who_made_the_file)
{
    path = text_of("%s/ticks", test_folder());
    assert_ok(try(BROADCAST, HP_END_CONSUMER, NULL, 0));
    for (mode_t mode = 0; mode <= 0444; mode += 0444) {
        assert_false(chmod(test_folder(), 0777) || chmod(path, mode));
        assert_int_equal(run_in_child(write_as_another_user), 0);
    }
}
