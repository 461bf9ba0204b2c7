/* Runs inside the guest of odd_nodes.sh. */
#include "guest.h"

#include <hotpath/affinity.h>
#include <hotpath/placement.h>
#include <hotpath/ring.h>

#include <sys/mount.h>

static struct hp_arena arena;

TEST(nodes_without_memory_or_cpus_and_the_isolated_cpu_are_listed)
{
    struct hp_topology topology;
    struct hp_placement placement;
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_int_equal(topology.node_count, 3);
    assert_int_equal(topology.nodes[1].memory_bytes, 0);
    assert_int_equal(topology.nodes[1].cpu_count, 2);
    assert_int_equal(topology.nodes[2].cpu_count, 0);
    assert_true(topology.nodes[2].memory_bytes > 2000 * MIB);
    assert_true(hp_topology_cpu(&topology, 3)->isolated && hp_topology_cpu(&topology, 3)->allowed);
    assert_false(hp_topology_cpu(&topology, 2)->isolated);
    hp_topology_destroy(&topology);

    assert_ok(hp_placement_propose(&placement, NULL, 1, NULL, &err));
    assert_int_equal(placement.hot.words[0], 0x8);
}

TEST(the_isolated_cpu_is_outside_the_inherited_mask_and_can_be_pinned_to)
{
    assert_int_equal(allowed_cpu(0), 2);
    assert_ok(hp_thread_pin(3, &err));
}

TEST(on_the_node_without_memory_the_default_says_where_it_went)
{
    assert_error(create_on(&arena, MIB, 1, HP_PAGES_SMALL), -EXDEV, HP_CAUSE_NODE,
                 "the nodes with memory are 0,2");
    assert_ok(hp_arena_create(&arena, 8 * MIB, NULL, &err));
    assert_every_page(&arena, arena.node ? 2 : 0, 4096);
    hp_arena_destroy(&arena);
}

TEST(the_highest_node_gives_pages_of_every_size)
{
    static const size_t page_bytes[] = {4096, 4096, 2 * MIB, 1024 * MIB};
    assert_ok(hp_thread_pin(0, &err));
    for (enum hp_pages pages = HP_PAGES_SMALL; pages <= HP_PAGES_1GIB; pages++) {
        assert_ok(create_on(&arena, 16 * MIB, 2, pages));
        assert_int_equal(arena.pages, pages);
        assert_every_page(&arena, 2, page_bytes[pages]);
        hp_arena_destroy(&arena);
    }
}

TEST(huge_pages_that_are_used_up_or_on_another_node_are_an_error_at_set_up)
{
    struct hp_arena more;
    assert_error(create_on(&arena, 4 * MIB, 0, HP_PAGES_2MIB), -ENOMEM, HP_CAUSE_HUGE_PAGES,
                 "node 0 has 0 free; as root: echo 2 > /sys/devices/system/node/node0/hugepages");
    assert_ok(create_on(&arena, 14 * MIB, 2, HP_PAGES_2MIB));
    assert_error(create_on(&more, 4 * MIB, 2, HP_PAGES_2MIB), -ENOMEM, HP_CAUSE_HUGE_PAGES,
                 "echo 9 >");
    assert_error(
        hp_arena_create(&more, 4 * MIB, &(struct hp_arena_opts){.pages = HP_PAGES_2MIB}, &err),
        -ENOMEM, HP_CAUSE_HUGE_PAGES, "the host has 1 free");
    hp_arena_destroy(&arena);

    struct hp_arena_opts opts = {
        .place = HP_PLACE_NODE, .node = 0, .pages = HP_PAGES_1GIB, .allow = HP_ALLOW_SMALLER_PAGES};
    assert_ok(hp_arena_create(&arena, 4 * MIB, &opts, &err));
    assert_int_equal(arena.pages, HP_PAGES_TRANSPARENT);
    assert_every_page(&arena, 0, 4096);
    hp_arena_destroy(&arena);
}

TEST(a_ring_on_hugetlbfs_has_huge_pages)
{
    struct hp_ring producer, consumer, too_big;
    uint64_t value = 0;
    assert_int_equal(mount("none", "/tmp", "hugetlbfs", 0, "pagesize=2M"), 0);
    assert_ok(hp_ring_open(&producer, "/tmp/ticks", HP_END_PRODUCER, 8, 1024, NULL, &err));
    assert_ok(hp_ring_open(&consumer, "/tmp/ticks", HP_END_CONSUMER, 0, 0, NULL, &err));
    assert_every_page(&consumer.memory, 2, 2 * MIB);
    assert_true(hp_ring_push(&producer.producer, &(uint64_t){7}, 8));
    assert_true(hp_ring_pop(&consumer.consumer, &value, 8));
    assert_int_equal(value, 7);
    assert_error(hp_ring_open(&too_big, "/tmp/more", HP_END_PRODUCER, 56, 1 << 20, NULL, &err),
                 -ENOSPC, HP_CAUSE_NO_SPACE, "nr_hugepages");
    hp_ring_close(&producer);
    hp_ring_close(&consumer);
}
