/* The library under the limits of a container or an ordinary account. Each case is a child. */
#include "test.h"

#include "os/os.h"

#include <hotpath/affinity.h>
#include <hotpath/broadcast.h>
#include <hotpath/counters.h>
#include <hotpath/fanin.h>
#include <hotpath/hist.h>
#include <hotpath/journal.h>
#include <hotpath/latest.h>
#include <hotpath/live.h>
#include <hotpath/log.h>
#include <hotpath/pacer.h>
#include <hotpath/placement.h>
#include <hotpath/pool.h>
#include <hotpath/resident.h>
#include <hotpath/ring.h>
#include <hotpath/timers.h>
#include <hotpath/trace.h>

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define NOBODY 65534

static struct hp_arena arena;
static size_t limit_bytes;

static void become_ordinary(size_t memlock_bytes)
{
    assert_int_equal(chmod(test_folder(), 0777), 0);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){memlock_bytes, memlock_bytes}), 0);
    if (!geteuid())
        assert_true(!setgid(NOBODY) && !setuid(NOBODY));
}

static void in_child(void (*body)(void))
{
    test_folder();
    assert_int_equal(run_in_child(body), 0);
}

static void lock_too_much(void)
{
    const char *limit = limit_bytes == 8 * MIB ? "8 MiB" : limit_bytes ? "64 KiB" : "0 bytes";
    const char *ring_name = text_of("%s/ring%zu", test_folder(), limit_bytes);
    struct hp_ring ring;
    become_ordinary(limit_bytes);
    assert_error(hp_arena_create(&arena, 64 * MIB, NULL, &err), -ENOMEM, HP_CAUSE_MEMLOCK,
                 text_of("cannot lock 64 MiB for an arena: RLIMIT_MEMLOCK is %s,", limit));
    assert_contains(err.fix, "ulimit -l 65536");
    assert_error(hp_ring_open(&ring, ring_name, HP_END_PRODUCER, 56, 1 << 18, NULL, &err), -ENOMEM,
                 HP_CAUSE_MEMLOCK, limit);
    assert_int_equal(access(ring_name, F_OK), -1);

    /* The refusals have used up none of the allowance. */
    if (limit_bytes) {
        assert_ok(hp_arena_create(&arena, limit_bytes, NULL, &err));
        assert_true(arena.locked);
        assert_error(hp_arena_create(&(struct hp_arena){0}, 1, NULL, &err), -ENOMEM,
                     HP_CAUSE_MEMLOCK, text_of("%s is locked already", limit));
    }
    assert_error(hp_resident_lock(NULL, NULL, &err), -ENOMEM, HP_CAUSE_MEMLOCK,
                 "the stack and code");

    struct hp_resident got;
    assert_ok(hp_resident_lock(&got, &(struct hp_resident_opts){.allow = HP_ALLOW_UNLOCKED}, &err));
    assert_false(got.stack_locked || got.code_locked);
    assert_ok(hp_arena_create(&arena, 16 * MIB, &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED},
                              &err));
    assert_false(arena.locked);
    uint64_t before = page_faults();
    memset(arena.base, 1, arena.size_bytes);
    assert_int_equal(page_faults(), before);
}

TEST(a_small_memlock_limit_gives_the_bytes_the_limit_and_the_fix)
{
    static const size_t limits[] = {0, 64 * KIB, 8 * MIB};
    for (size_t i = 0; i < 3; i++) {
        limit_bytes = limits[i];
        in_child(lock_too_much);
    }
}

static void fail_to_lock_the_code(void)
{
    static char memory[256 << 10];
    uint64_t locked_kib = 0;
    become_ordinary(MIB);
    assert_ok(
        hp_arena_wrap(&arena, memory, sizeof memory, &(struct hp_arena_wrap_opts){true}, &err));
    assert_error(hp_resident_lock(NULL, NULL, &err), -ENOMEM, HP_CAUSE_MEMLOCK, "1 MiB");
    assert_ok(hp_priv_read_field("/proc/self/status", "VmLck", 10, &locked_kib));
    assert_true(locked_kib >= 256);
}

TEST(a_failed_lock_of_the_code_unlocks_nothing_of_anyone_elses)
{
    in_child(fail_to_lock_the_code);
}

static void refuse_syscalls(uint32_t otherwise, uint32_t action, const char *const *names)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    for (; *names; names++)
        assert_int_equal(seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(*names), 0),
                         0);
    assert_int_equal(seccomp_load(filter), 0);
}

static uint32_t numa_errno;
static const char *const *numa_refused;

static void place_without_numa(void)
{
    refuse_syscalls(SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(numa_errno), numa_refused);
    struct hp_arena_opts named = {.place = HP_PLACE_NODE, .node = 0};
    struct hp_topology topology;
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_ok(hp_arena_create(&arena, MIB, NULL, &err));
    assert_int_equal(arena.node, HP_NODE_UNVERIFIED);
    assert_true(arena.locked);
    assert_error(hp_arena_create(&arena, MIB, &named, &err), -EXDEV, HP_CAUSE_NODE, "move_pages");
    named.allow = HP_ALLOW_OTHER_NODE;
    assert_ok(hp_arena_create(&arena, MIB, &named, &err));
    assert_int_equal(arena.node, HP_NODE_UNVERIFIED);
}

TEST(with_numa_calls_refused_defaults_work_unverified_and_a_named_node_is_an_error)
{
    static const char *const all[] = {"set_mempolicy", "get_mempolicy", "mbind", "move_pages",
                                      NULL};
    numa_refused = all;
    numa_errno = EPERM;
    in_child(place_without_numa);
    numa_errno = ENOSYS;
    in_child(place_without_numa);
    numa_refused = all + 3;
    in_child(place_without_numa);
}

/* Every primitive as an ordinary user, and then every hot call with the kernel off limits. */
static void use_everything(void)
{
    static struct hp_clock clock;
    static struct hp_ring ring;
    static struct hp_log log;
    static struct hp_live live;
    struct hp_live_reader reader;
    struct hp_pool pool;
    struct hp_hist hist;
    struct hp_trace trace;
    struct hp_pacer pacer;
    struct hp_counters counters;
    struct hp_counter *turns, *pooled;
    uint64_t value = 1;
    become_ordinary(8 * MIB);
    assert_ok(hp_thread_pin(allowed_cpu(0), &err));
    assert_ok(hp_clock_init(&clock, NULL, &err));
    assert_ok(hp_arena_create(&arena, 2 * MIB, NULL, &err));
    assert_ok(hp_ring_init(&ring, &arena, 8, 4, &err));
    assert_ok(hp_pool_init(&pool, &arena, 8, 4, NULL, &err));
    assert_ok(hp_hist_init(&hist, &arena, NULL, &err));
    assert_ok(hp_log_init(&log, &arena, &clock, NULL, &err));
    assert_ok(hp_live_init(&live, &arena, 8, &value, NULL, &err));
    assert_ok(hp_counters_create(&counters, "confined", NULL, &err));
    assert_ok(hp_counters_add(&counters, "turns", HP_COUNTER_EVENTS, &turns, &err));
    assert_ok(hp_counters_add(&counters, "pool", HP_COUNTER_POOL, &pooled, &err));
    hp_live_attach(&live, &reader);
    assert_ok(hp_live_publish(&live, &(uint64_t){2}, &err));
    assert_ok(hp_resident_lock(NULL, NULL, &err));
    assert_ok(hp_resident_lock(NULL, &(struct hp_resident_opts){.stack_bytes = MIB / 4}, &err));
    assert_ok(hp_trace_init(&trace, &arena, &clock, (const char *[]){"in", "out", NULL},
                            &(struct hp_trace_opts){.capacity = 8}, &err));
    assert_ok(
        hp_pacer_init(&pacer, 1e6, 0, &(struct hp_pacer_opts){.pace = HP_PACE_POISSON}, &err));

    refuse_syscalls(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW,
                    (const char *[]){"exit_group", "getrusage", NULL});
    uint64_t before = page_faults();
    for (uint64_t i = 0; i < 100000; i++) {
        hp_pool_put(&pool, hp_pool_get(&pool));
        if (!hp_ring_push(&ring.producer, hp_live_read(&reader), 8))
            assert_true(hp_ring_pop(&ring.consumer, &value, 8));
        hp_hist_record(&hist, hp_clock_wall_ns(&clock) % (i + 1) * i);
        HP_LOG(&log, "%d %s %f", 1, "text", 2.5);
        if (hp_pacer_take(&pacer, i * 1000, &(uint64_t){0}))
            hp_trace_end(&trace, &(struct hp_request){.id = i}, HP_OUTCOME_COMPLETED);
        hp_counter_add(turns, 1);
        hp_counter_set_pool(pooled, &pool);
    }
    assert_non_null(hp_ring_peek_until(&ring.consumer, &clock, 0));
    assert_true(hp_log_dropped(&log) > 0);
    assert_int_equal(value, 2);
    assert_int_equal(page_faults(), before);
}

TEST(an_ordinary_user_can_use_it_all_and_no_hot_call_faults_or_enters_the_kernel)
{
    in_child(use_everything);
}

static void use_the_plumbing(void)
{
    static struct hp_broadcast broadcast;
    static struct hp_fanin fanin;
    static struct hp_journal journal;
    struct hp_broadcast_reader reader;
    struct hp_latest latest;
    struct hp_timers timers;
    uint64_t value = 0, lost = 0, expired = 0;
    become_ordinary(8 * MIB);
    assert_ok(hp_arena_create(&arena, MIB, NULL, &err));
    assert_ok(hp_broadcast_init(&broadcast, &arena, 8, 4, &err));
    assert_ok(hp_latest_init(&latest, &arena, 8, 1000, &err));
    assert_ok(hp_fanin_init(&fanin, &arena, 64, 8, 4, &err));
    assert_ok(hp_timers_init(&timers, &arena, 1000, 0, &err));
    assert_ok(hp_journal_open(&journal, text_of("%s/journal", test_folder()), NULL, &err));
    assert_ok(hp_resident_lock(NULL, NULL, &err));

    refuse_syscalls(SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW,
                    (const char *[]){"exit_group", "getrusage", NULL});
    uint64_t before = page_faults();
    hp_broadcast_join(&reader, &broadcast, HP_JOIN_NEXT);
    for (uint64_t i = 0; i < 100000; i++) {
        hp_broadcast_write(&broadcast.writer, &i, 8);
        assert_true(i % 8 || hp_broadcast_read(&reader, &value, 8, &lost));
        assert_true(hp_latest_write(&latest, i % 1000, &i, 8) &&
                    hp_latest_read(&latest, 0, &value, 8));
        assert_true(hp_ring_push(&fanin.lanes[i % 64].producer, &i, 8) &&
                    hp_fanin_pop(&fanin, &value, 8));
        assert_true(hp_timers_set(&timers, i + 500, i, NULL));
        expired += hp_timers_expire(&timers, i, &value);
        assert_int_equal(hp_journal_append(&journal, &i, 8), i < 16384 ? HP_ROOM_OK : HP_ROOM_FULL);
    }
    assert_true(lost && expired == 99500);
    assert_int_equal(page_faults(), before);
}

TEST(nor_does_any_hot_call_of_the_plumbing_between_threads)
{
    struct hp_journal journal;
    assert_int_equal(chmod(test_folder(), 0777), 0);
    in_child(use_the_plumbing);
    assert_ok(hp_journal_open(&journal, text_of("%s/journal", test_folder()), NULL, &err));
    assert_int_equal(journal.recovery.recovered, 16384);
    assert_ok(hp_journal_close(&journal, &err));
}

static void open_as_nobody(void)
{
    struct hp_ring ring;
    become_ordinary(8 * MIB);
    assert_error(
        hp_ring_open(&ring, text_of("%s/ring", test_folder()), HP_END_CONSUMER, 0, 0, NULL, &err),
        -EACCES, HP_CAUSE_PRIVILEGE, "Permission denied");
    assert_ok(
        hp_ring_open(&ring, text_of("%s/ring", test_folder()), HP_END_OBSERVER, 0, 0, NULL, &err));
}

TEST(read_permission_is_enough_to_observe_a_ring_and_not_to_be_an_end)
{
    struct hp_ring ring;
    assert_ok(hp_ring_open(&ring, text_of("%s/ring", test_folder()), HP_END_PRODUCER, 8, 4,
                           &(struct hp_ring_opts){.mode = 0444}, &err));
    in_child(open_as_nobody);
    hp_ring_close(&ring);
}

static void fill_small_shm(void)
{
    struct hp_ring ring;
    assert_true(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
    assert_int_equal(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64k"), 0);
    assert_error(hp_ring_open(&ring, "ticks", HP_END_PRODUCER, 56, 4096, NULL, &err), -ENOSPC,
                 HP_CAUSE_NO_SPACE,
                 "/dev/shm/ticks needs 260 KiB, and its file system has 64 KiB free");
    assert_int_equal(access("/dev/shm/ticks", F_OK), -1);
    const struct hp_counters_opts opts = {.hist_bytes = MIB, .file_mode = 0600};
    assert_error(hp_counters_create(&(struct hp_counters){0}, "big", &opts, &err), -ENOSPC,
                 HP_CAUSE_NO_SPACE, "/dev/shm/hotpath.big needs");
    assert_int_equal(access("/dev/shm/hotpath.big", F_OK), -1);

    int fd = open("/dev/shm/sparse", O_CREAT | O_RDWR, 0600);
    assert_int_equal(ftruncate(fd, MIB), 0);
    void *memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_error(hp_arena_wrap(&arena, memory, MIB, NULL, &err), -EFAULT, HP_CAUSE_NO_SPACE,
                 "backed");

    assert_int_equal(mount("ramfs", "/dev/shm", "ramfs", 0, NULL), 0);
    assert_invalid(hp_ring_open(&ring, "ticks", HP_END_PRODUCER, 56, 4, NULL, &err),
                   "tmpfs or hugetlbfs");
}

TEST(a_small_dev_shm_is_an_error_at_set_up_and_never_sigbus)
{
    if (geteuid())
        skip_because("mounting needs root");
    in_child(fill_small_shm);
}

static const char *cgroup;

static bool put(const char *file, const char *text)
{
    int fd = open(text_of("%s/%s", cgroup, file), O_WRONLY);
    bool done = write(fd, text, strlen(text)) > 0;
    close(fd);
    return done;
}

static void pin_outside_the_cpuset(void)
{
    int inside = allowed_cpu(0);
    int outside = allowed_cpu(1);
    struct hp_topology topology;
    struct hp_placement placement = {{{0}}, {{0}}};
    assert_true(put("cgroup.procs", text_of("%d", getpid())));
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_true(hp_topology_cpu(&topology, inside)->allowed);
    assert_false(hp_topology_cpu(&topology, outside)->allowed);
    assert_error(hp_thread_pin(outside, &err), -EINVAL, HP_CAUSE_CPU,
                 text_of("cpuset allows only %d", inside));
    assert_error(hp_placement_propose(&placement, NULL, 1, NULL, &err), -ENOSPC, HP_CAUSE_CPU,
                 "housekeeping");

    hp_cpuset_add(&placement.hot, inside);
    hp_cpuset_add(&placement.housekeeping, outside);
    assert_error(hp_placement_check(&placement, NULL, NULL, NULL, &err), -EXDEV, HP_CAUSE_CPU,
                 "cpuset");
    assert_ok(hp_thread_pin(inside, &err));
}

static void remove_cgroup(void *unused)
{
    (void)unused;
    rmdir(cgroup);
}

TEST(a_restricted_cpuset_is_seen_and_named)
{
    char mems[256];
    bool version_1 = !access("/sys/fs/cgroup/cpuset/cpuset.cpus", F_OK);
    cgroup = text_of("/sys/fs/cgroup%s/hotpath-test-%d", version_1 ? "/cpuset" : "", getpid());
    if (allowed_cpu(1) < 0 || mkdir(cgroup, 0755))
        skip_because("needs two CPUs, and root to make a cgroup");
    at_test_end(remove_cgroup, NULL);
    if (!put("cpuset.cpus", text_of("%d", allowed_cpu(0))))
        skip_because("the cpuset controller is not enabled");
    if (version_1 && !hp_priv_read_text(mems, sizeof mems, "%s/../cpuset.mems", cgroup))
        assert_true(put("cpuset.mems", mems));
    in_child(pin_outside_the_cpuset);
}
