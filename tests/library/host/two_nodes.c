/* Runs inside the guest of two_nodes.sh. */
#include "guest.h"

#include "os/os.h"

#include <hotpath/affinity.h>
#include <hotpath/placement.h>
#include <hotpath/ring.h>

#include <numaif.h>
#include <sched.h>
#include <sys/stat.h>

static struct hp_arena arena;

TEST(the_topology_is_read_although_the_mask_is_too_wide_for_cpu_set_t)
{
    cpu_set_t narrow;
    struct hp_topology topology;
    assert_int_equal(sched_getaffinity(0, sizeof narrow, &narrow), -1);
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_int_equal(topology.cpu_count, 4);
    assert_int_equal(topology.node_count, 2);
    for (int cpu = 0; cpu < 4; cpu++) {
        assert_int_equal(hp_topology_cpu(&topology, cpu)->node, cpu / 2);
        assert_ok(hp_thread_pin(cpu, &err));
    }
    hp_topology_destroy(&topology);
}

TEST(by_default_pages_are_on_the_callers_node)
{
    for (int node = 0; node < 2; node++) {
        assert_ok(hp_thread_pin(2 * node, &err));
        assert_ok(hp_arena_create(&arena, 16 * MIB, NULL, &err));
        assert_every_page(&arena, node, 4096);
        hp_arena_destroy(&arena);
    }
}

TEST(a_caller_on_one_node_gets_every_page_on_the_other_and_keeps_its_policy)
{
    for (int node = 0; node < 2; node++) {
        unsigned long own = 1UL << !node;
        unsigned long after[16] = {0};
        int mode = 0;
        assert_ok(hp_thread_pin(2 * !node, &err));
        assert_int_equal(set_mempolicy(MPOL_BIND, &own, 64), 0);
        for (enum hp_pages pages = HP_PAGES_SMALL; pages <= HP_PAGES_TRANSPARENT; pages++) {
            assert_ok(create_on(&arena, 32 * MIB, node, pages));
            assert_every_page(&arena, node, 4096);
            assert_int_equal(arena.pages, pages);
            hp_arena_destroy(&arena);
        }
        assert_int_equal(get_mempolicy(&mode, after, 1024, NULL, 0), 0);
        assert_int_equal(mode, MPOL_BIND);
        assert_int_equal(after[0], own);
    }
    assert_int_equal(set_mempolicy(MPOL_DEFAULT, NULL, 0), 0);
}

TEST(the_nics_node_is_found_and_used)
{
    struct hp_placement placement;
    struct hp_ring ring;
    struct hp_arena_opts near_nic = {.place = HP_PLACE_NIC, .iface = "eth0"};
    assert_ok(hp_thread_pin(0, &err));
    assert_ok(hp_arena_create(&arena, 8 * MIB, &near_nic, &err));
    assert_every_page(&arena, 1, 4096);
    hp_arena_destroy(&arena);

    assert_ok(hp_ring_open(&ring, "ticks", HP_END_PRODUCER, 56, 65536,
                           &(struct hp_ring_opts){near_nic, .mode = 0}, &err));
    assert_every_page(&ring.memory, 1, 4096);
    hp_ring_close(&ring);
    assert_ok(hp_ring_unlink("ticks", &err));

    assert_ok(hp_placement_propose(&placement, "eth0", 2, NULL, &err));
    assert_int_equal(placement.hot.words[0], 0xC);
    assert_int_equal(placement.housekeeping.words[0], 0x3);

    near_nic.iface = "lo";
    assert_error(hp_arena_create(&arena, MIB, &near_nic, &err), -EXDEV, HP_CAUSE_NODE,
                 "does not know");
}

TEST(a_node_that_is_too_small_is_an_error_and_not_the_oom_killer)
{
    struct hp_arena_opts anywhere = {
        .place = HP_PLACE_NODE, .node = 1, .allow = HP_ALLOW_OTHER_NODE};
    assert_error(create_on(&arena, 520 * MIB, 1, HP_PAGES_SMALL), -EXDEV, HP_CAUSE_NODE,
                 "did not all land");
    assert_ok(hp_arena_create(&arena, 520 * MIB, &anywhere, &err));
    assert_int_equal(arena.node, HP_NODE_MIXED);
    hp_arena_destroy(&arena);
}

TEST(transparent_pages_that_are_switched_off_are_an_error)
{
    set_file("/sys/kernel/mm/transparent_hugepage/enabled", "never");
    int rc = create_on(&arena, 4 * MIB, 0, HP_PAGES_TRANSPARENT);
    /* Some kernels collapse on request whatever the setting; then the pages must really be huge. */
    if (rc)
        assert_contains(err.what, "[never]");
    else
        assert_int_equal(hp_priv_transparent_bytes(arena.base, arena.size_bytes), 4 * MIB);
    hp_arena_destroy(&arena);
}

TEST(this_processor_has_no_invariant_tsc_and_wall_time_follows_real_steps)
{
    struct hp_clock clock;
    assert_error(hp_clock_init(&clock, NULL, &err), -ENOTSUP, HP_CAUSE_CLOCK, "no invariant TSC");
    assert_ok(hp_clock_init(&clock, &(struct hp_clock_opts){.allow_system = true}, &err));
    assert_int_equal(clock.source, HP_CLOCK_SYSTEM);
    for (time_t wall_s = 2000000000; wall_s >= 1000000000; wall_s -= 1000000000) {
        uint64_t before_ns = hp_clock_now_ns(&clock);
        assert_int_equal(clock_settime(CLOCK_REALTIME, &(struct timespec){wall_s, 5000000}), 0);
        hp_clock_recalibrate(&clock);
        assert_in_range(hp_clock_wall_ns(&clock) / 1000000000, wall_s, wall_s + 60);
        assert_in_range(hp_clock_now_ns(&clock), before_ns, before_ns + UINT64_C(60000000000));
    }
}

/* Last, since it confines the process for good. */
TEST(a_sparse_cpuset_with_one_memory_node_is_obeyed)
{
    struct hp_topology topology;
    set_file("/sys/fs/cgroup/cgroup.subtree_control", "+cpuset");
    assert_int_equal(mkdir("/sys/fs/cgroup/desk", 0755), 0);
    set_file("/sys/fs/cgroup/desk/cpuset.cpus", "0,3");
    set_file("/sys/fs/cgroup/desk/cpuset.mems", "0");
    set_file("/sys/fs/cgroup/desk/cgroup.procs", "0");

    assert_ok(hp_topology_read(&topology, NULL, &err));
    for (int cpu = 0; cpu < 4; cpu++)
        assert_int_equal(hp_topology_cpu(&topology, cpu)->allowed, cpu == 0 || cpu == 3);
    hp_topology_destroy(&topology);
    assert_ok(hp_thread_pin(3, &err));
    assert_error(hp_thread_pin(1, &err), -EINVAL, HP_CAUSE_CPU, "allows only 0,3");
    assert_error(create_on(&arena, MIB, 1, HP_PAGES_SMALL), -EXDEV, HP_CAUSE_NODE, "cpuset.mems");
}
