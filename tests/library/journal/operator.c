/* Plays the operator and the disk against a running writer and a follower, on ext4 and XFS. After
 * each step, every committed record must be in the file, or a call must have said that it may not
 * be. No call may cry loss without a cause, either. HOTPATH_STEPS sets the number of steps.
 */
#include "players.h"
#include "test.h"
#include "volume.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DAY_BYTES 400000
#define RECENT 8

struct place {
    struct volume *volume;
    char path[128];
};

static struct volume *volumes[2];
static struct place home;     /* where the journal is, and where the next writer opens it */
static const char *link_path; /* leads there, for the follower */
static const char *step_name, *recent[RECENT];
static unsigned long step_number;

/* What has been done to the journal since the last open that succeeded. */
static struct history {
    bool damaged; /* the operator has destroyed records, or the disk has lost them */
    bool wiped;   /* the file has been removed or emptied */
    bool renamed;
    bool lost_buffer;  /* it was removed while it was in use */
    bool keeps_buffer; /* certainly: the writer has neither closed it nor lost it */
    bool detached;     /* the writer's file is no longer the one at home */
    bool disk_failed;
    bool refused; /* an open has told of the loss by an error */
} since_open;
static bool follower_may_fail;
static struct {
    uint64_t losses, refusals, recovered, failed_syncs, full_disks;
} seen;

#define check(condition) check_rule(condition, #condition)
static void check_rule(bool holds, const char *rule)
{
    if (holds)
        return;
    struct chain chain = read_chain(home.path);
    for (unsigned long i = step_number < RECENT ? 1 : step_number - RECENT + 1; i <= step_number;
         i++)
        print_message("step %lu: %s\n", i, recent[i % RECENT]);
    print_message("the file has %ju of %ju records, up to serial %ju; the follower has up to %ju; "
                  "the writer committed up to %ju, opened at record %ju and synced %ju\n",
                  (uintmax_t)chain.count, (uintmax_t)chain.promised_count,
                  (uintmax_t)chain.last_serial, (uintmax_t)stage->follower.last_serial,
                  (uintmax_t)stage->committed, (uintmax_t)stage->sequence,
                  (uintmax_t)stage->synced);
    fail_msg("after step %lu (%s) on %s, this is false: %s\nwriter: %s\nopen: %s\nfollower: %s",
             step_number, step_name, home.volume->type, rule, stage->writer.error.what,
             stage->recovery.why.what, stage->follower.error.what);
}

static struct place new_place(struct volume *volume)
{
    static unsigned count;
    struct place place = {.volume = volume};
    snprintf(place.path, sizeof place.path, "%s/%u", volume->folder, ++count);
    return place;
}

static off_t size_at(const char *path)
{
    struct stat status;
    return stat(path, &status) ? -1 : status.st_size;
}

/* Without this, a power cut could undo what the operator did to a name. */
static void sync_folder(const struct volume *volume)
{
    int fd = open(volume->folder, O_RDONLY | O_CLOEXEC);
    assert_int_equal(fsync(fd), 0);
    close(fd);
}

static struct place copy_to(struct volume *volume)
{
    struct place copy = new_place(volume);
    int from = open(home.path, O_RDONLY | O_CLOEXEC);
    int to = open(copy.path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (char bytes[8192];;) {
        ssize_t got = read(from, bytes, sizeof bytes);
        if (got <= 0)
            break;
        assert_int_equal(write(to, bytes, (size_t)got), got);
    }
    assert_int_equal(fsync(to), 0);
    close(from);
    close(to);
    sync_folder(volume);
    return copy;
}

static void move_home(struct place place)
{
    char next[128];
    home = place;
    since_open.renamed = true;
    snprintf(next, sizeof next, "%s.new", link_path);
    assert_false(symlink(home.path, next) || rename(next, link_path));
    sync_folder(home.volume);
}

static void unlink_buffers(void)
{
    glob_t found = {0};
    glob("/dev/shm/hotpath-journal-*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

static void note_damage(bool wiped)
{
    since_open.damaged = follower_may_fail = true;
    since_open.wiped |= wiped;
}

static void let_writer_append(uint64_t count)
{
    __atomic_fetch_add(&stage->allowance, count, __ATOMIC_SEQ_CST);
}

static void await_appends(void)
{
    while (stage->writer.pid && stage->allowance)
        usleep(30);
}

/* The steps. */

static void kill_writer(void)
{
    end_player(&stage->writer);
}

static void close_writer(void)
{
    if (!stage->writer.pid)
        return;
    int rc = ask(&stage->writer, CLOSE);
    check(rc || (!since_open.detached && read_chain(home.path).last_serial == stage->committed));
    check(!rc || since_open.damaged || since_open.disk_failed);
    since_open.keeps_buffer &= rc != 0;
    kill_writer();
}

static void stop_writer(void)
{
    random_under(2) ? kill_writer() : close_writer();
}

static void kill_in_close_or_open(void)
{
    if (stage->writer.pid)
        __atomic_store_n(&stage->writer.request, CLOSE, __ATOMIC_SEQ_CST);
    else
        start_writer(home.path);
    usleep((useconds_t)random_under(1500));
    kill_writer();
    /* An open that had made the file anew has left a buffer for that name, if it left one at all.
     */
    since_open.keeps_buffer = false;
}

static void remove_file(void)
{
    unlink(home.path);
    sync_folder(home.volume);
    since_open.detached = true;
    note_damage(true);
}

static void rename_file(void)
{
    struct place place = new_place(home.volume);
    if (!rename(home.path, place.path))
        move_home(place);
}

static void move_file(void)
{
    struct place old = home;
    if (size_at(old.path) < 0)
        return;
    struct place copy = copy_to(volumes[old.volume == volumes[0]]);
    follower_may_fail = since_open.detached = true;
    since_open.damaged |= stage->writer.pid != 0;
    unlink(old.path);
    sync_folder(old.volume);
    move_home(copy);
}

static void replace_file(void)
{
    if (size_at(home.path) < 0)
        return;
    follower_may_fail = since_open.detached = true;
    since_open.damaged |= stage->writer.pid != 0;
    assert_int_equal(rename(copy_to(home.volume).path, home.path), 0);
    sync_folder(home.volume);
}

static void open_a_copy(void)
{
    static struct hp_journal journal;
    struct place copy = copy_to(volumes[random_under(2)]);
    /* Nothing tells a copy from a move once the original has another name than its writer knew. */
    bool may_pass_for_a_move = !stage->writer.pid && since_open.renamed;
    if (!may_pass_for_a_move && !hp_journal_open(&journal, copy.path, NULL, &err)) {
        check(journal.recovery.incomplete || since_open.wiped ||
              read_chain(copy.path).last_serial >= stage->committed);
        assert_ok(hp_journal_close(&journal, &err));
    }
    unlink(copy.path);
}

static void truncate_file(void)
{
    off_t size_bytes = size_at(home.path);
    off_t kept_bytes =
        size_bytes > 0 && random_under(3) ? (off_t)random_under((uint64_t)size_bytes) : 0;
    (void)!truncate(home.path, kept_bytes);
    note_damage(!kept_bytes);
}

static void remove_buffer(void)
{
    unlink_buffers();
    since_open.lost_buffer = true;
    since_open.keeps_buffer = false;
}

/* Huge pages are refused at the same point of an open as too small a memlock limit is. */
static void fail_an_open(void)
{
    static struct hp_journal journal;
    struct stat before = {0}, after = {0};
    stop_writer();
    stat(home.path, &before);
    const struct hp_journal_opts opts = {.memory.pages = HP_PAGES_2MIB};
    check(hp_journal_open(&journal, home.path, &opts, &err) != 0);
    stat(home.path, &after);
    check(before.st_size == after.st_size && before.st_mtim.tv_nsec == after.st_mtim.tv_nsec);
}

static void remount(void (*how)(struct volume *))
{
    kill_writer();
    end_player(&stage->follower);
    how(volumes[0]);
    how(volumes[1]);
    start_follower(link_path);
}

static void cut_power(void)
{
    remount(volume_cut_power);
    remove_buffer();
}

static void fill_disk(void)
{
    volume_set_full(home.volume, true);
    since_open.disk_failed = true;
    let_writer_append(random_under(1000));
    await_appends();
    seen.full_disks += stage->writer.pid && ask(&stage->writer, SYNC) == -ENOSPC;
    if (random_under(2))
        stop_writer();
    volume_set_full(home.volume, false);
}

static void open_writer(void);

/* The records past the last good sync are then in the page cache alone, which a remount empties. */
static void fail_a_sync(void)
{
    if (!stage->writer.pid)
        return;
    volume_set_failing(home.volume, true);
    since_open.disk_failed = true;
    let_writer_append(300);
    await_appends();
    ask(&stage->writer, SYNC);
    seen.failed_syncs += strstr((const char *)stage->writer.error.what, "cannot sync") != NULL;
    stop_writer();
    volume_set_failing(home.volume, false);
    if (!volume_works(home.volume) || !random_under(4)) {
        since_open.lost_buffer = follower_may_fail = true;
        since_open.damaged = true;
        remount(volume_remount);
    }
    open_writer();
    if (random_under(2))
        cut_power();
}

static void start_new_day(void)
{
    stop_writer();
    struct place old = new_place(home.volume);
    uint64_t way = random_under(3);
    if (way == 0)
        (void)!truncate(home.path, 0);
    else
        rename(home.path, old.path);
    if (way == 1)
        unlink(old.path);
    sync_folder(home.volume);
    note_damage(true);
    open_writer();
    unlink(old.path);
}

static void while_stopped(void)
{
    void (*const deeds[])(void) = {remove_file, rename_file, move_file, replace_file,
                                   truncate_file};
    volatile struct player *player = random_under(2) ? &stage->writer : &stage->follower;
    signal_player(player, SIGSTOP);
    deeds[random_under(sizeof deeds / sizeof *deeds)]();
    signal_player(player, SIGCONT);
}

/* The checks. */

static void follow_advice(void)
{
    const struct hp_error error = stage->writer.error;
    const char *cut = strstr(error.fix, "truncate -s ");
    check(error.code == -EPROTO && since_open.damaged);
    seen.refusals++;
    since_open.refused = true;
    if (cut)
        assert_int_equal(truncate(home.path, strtol(cut + strlen("truncate -s "), NULL, 10)), 0);
    else if (strstr(error.fix, "remove the buffer"))
        assert_int_equal(unlink(strstr(error.what, "/dev/shm/hotpath-journal-")), 0);
    else
        remove_file();
}

static void open_writer(void)
{
    for (int tries = 0;; tries++) {
        start_writer(home.path);
        if (!await_player(&stage->writer))
            break;
        kill_writer();
        check(tries < 4);
        follow_advice();
    }
    const struct history *past = &since_open;
    uint64_t last = stage->writer.last_serial;
    bool is_whole = last == stage->committed || last == stage->attempted;
    bool cannot_know = past->wiped && (!past->keeps_buffer || past->renamed);
    check(is_whole || stage->recovery.incomplete || past->refused || cannot_know);
    check(past->damaged || past->lost_buffer || (is_whole && !stage->recovery.incomplete));
    check(past->damaged || stage->sequence >= stage->synced);
    seen.losses += !is_whole;
    seen.recovered += stage->recovery.recovered;

    /* A program that goes on has accepted the loss. */
    stage->committed = last;
    since_open = (struct history){.keeps_buffer = true};
    let_writer_append(1);
    await_appends();
    check(!ask(&stage->writer, DRAIN));
}

static void check_writer(void)
{
    await_appends();
    int rc = ask(&stage->writer, random_under(2) ? SYNC : DRAIN);
    bool is_harmed = since_open.damaged || since_open.lost_buffer;
    check(rc || (!since_open.detached && !since_open.lost_buffer));
    check(rc || read_chain(home.path).last_serial == stage->committed);
    check(!rc || is_harmed);
    check(!stage->writer.failures || is_harmed || since_open.disk_failed);
    if (rc && random_under(3))
        stop_writer();
}

static void check_follower(void)
{
    int rc = ask(&stage->follower, CATCH_UP);
    struct chain chain = read_chain(home.path);
    check(rc || (stage->follower.last_serial == chain.last_serial &&
                 chain.count >= chain.promised_count));
    check(follower_may_fail || (!rc && !stage->follower.failures));
    stage->follower.failures = 0;
    follower_may_fail = rc || since_open.damaged;
}

static void take_step(void)
{
#define STEP(weight, name)                                                                         \
    {                                                                                              \
        weight, #name, name                                                                        \
    }
    static const struct {
        uint64_t weight;
        const char *name;
        void (*take)(void);
    } steps[] = {
        STEP(16, kill_writer),  STEP(8, close_writer), STEP(12, kill_in_close_or_open),
        STEP(5, remove_file),   STEP(8, rename_file),  STEP(6, move_file),
        STEP(5, replace_file),  STEP(8, open_a_copy),  STEP(6, truncate_file),
        STEP(4, remove_buffer), STEP(4, fail_an_open), STEP(4, cut_power),
        STEP(3, fill_disk),     STEP(3, fail_a_sync),  STEP(3, start_new_day),
        STEP(5, while_stopped),
    };
    size_t chosen = 0;
    for (uint64_t draw = random_under(100); draw >= steps[chosen].weight; chosen++)
        draw -= steps[chosen].weight;
    step_name = recent[step_number % RECENT] = steps[chosen].name;
    if (stage->writer.pid)
        let_writer_append(random_under(300));
    usleep((useconds_t)random_under(300));
    steps[chosen].take();
}

TEST(no_step_of_an_operator_or_a_disk_loses_a_record_in_silence)
{
    unsigned long steps = count_from("HOTPATH_STEPS", 1000);
    volumes_begin();
    prctl(PR_SET_TIMERSLACK, 1000);
    stage = mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    volumes[0] = volume_create("ext4");
    volumes[1] = volume_create("xfs");
    link_path = text_of("%s/current", test_folder());
    move_home(new_place(volumes[0]));
    open_writer();
    start_follower(link_path);
    for (step_number = 1; step_number <= steps; step_number++) {
        take_step();
        if (size_at(home.path) > DAY_BYTES)
            start_new_day();
        if (!stage->writer.pid && random_under(3))
            open_writer();
        if (stage->writer.pid)
            check_writer();
        check_follower();
    }
    kill_writer();
    end_player(&stage->follower);
    print_message("%lu steps, %ju records, %ju recovered from buffers, %ju losses, %ju refusals, "
                  "%ju failed syncs, %ju full disks\n",
                  steps, (uintmax_t)stage->attempted, (uintmax_t)seen.recovered,
                  (uintmax_t)seen.losses, (uintmax_t)seen.refusals, (uintmax_t)seen.failed_syncs,
                  (uintmax_t)seen.full_disks);
    assert_true(seen.recovered && seen.losses && seen.refusals && seen.failed_syncs &&
                seen.full_disks);
}
