#include "fake_host.h"
#include "test.h"

#include <unistd.h>

TEST(two_sockets_show_their_cores_caches_and_sparse_nodes)
{
    fake_two_socket_host();
    write_text("sys/devices/system/cpu/isolated", "9-11\n");
    write_text("sys/fs/cgroup/cpuset.cpus.isolated", "14\n");
    const struct hp_topology *topology = read_fake_topology();

    assert_int_equal(topology->cpu_count, 32);
    const struct hp_cpu *cpu = hp_topology_cpu(topology, 29);
    assert_int_equal(cpu->core, 13);
    assert_int_equal(cpu->l3, 12);
    assert_int_equal(cpu->node, 2);
    assert_false(cpu->isolated);
    assert_true(hp_topology_cpu(topology, 10)->isolated);
    assert_true(hp_topology_cpu(topology, 14)->isolated);

    assert_int_equal(topology->node_count, 3);
    assert_int_equal(topology->nodes[1].id, 2);
    assert_int_equal(topology->nodes[1].cpu_count, 16);
    assert_int_equal(topology->nodes[2].cpu_count, 0);
    assert_int_equal(topology->nodes[2].memory_bytes, 4096 * 1024);
}

TEST(a_node_without_memory_keeps_its_cpus)
{
    fake_two_socket_host();
    write_text("sys/devices/system/node/node2/meminfo", "Node 2 MemTotal: 0 kB\n");
    const struct hp_topology *topology = read_fake_topology();
    assert_int_equal(topology->nodes[1].memory_bytes, 0);
    assert_int_equal(hp_topology_cpu(topology, 8)->node, 2);
}

TEST(cpus_beyond_1024_are_listed_and_offline_ones_are_not)
{
    write_text("sys/devices/system/cpu/online", "0-1499,1600,8191\n");
    write_text("proc/meminfo", "MemTotal: 8 kB\n");
    const struct hp_topology *topology = read_fake_topology();
    assert_int_equal(topology->cpu_count, 1502);
    assert_null(hp_topology_cpu(topology, 1500));
    assert_int_equal(hp_topology_cpu(topology, 8191)->core, 8191);
    assert_int_equal(hp_topology_cpu(topology, 8191)->l3, HP_UNKNOWN);

    /* A kernel without NUMA. */
    assert_int_equal(topology->node_count, 1);
    assert_int_equal(topology->nodes[0].cpu_count, 1502);
    assert_int_equal(topology->nodes[0].memory_bytes, 8192);
}

TEST(an_empty_root_is_an_error)
{
    struct hp_topology topology;
    assert_error(hp_topology_read(&topology, &(struct hp_topology_opts){test_folder()}, &err),
                 -ENOENT, HP_CAUSE_NOT_FOUND, "cpu/online");
}

static int fake_nic_node(const char *iface)
{
    int node = 99;
    write_text(text_of("sys/class/net/%s/ifindex", iface), "7\n");
    assert_ok(hp_topology_nic_node(iface, &node, &(struct hp_topology_opts){test_folder()}, &err));
    return node;
}

TEST(a_nics_node_is_found_through_vlans_and_bonds)
{
    fake_two_socket_host();
    write_text("sys/class/net/eth1/device/numa_node", "0\n");
    write_text("sys/class/net/eth2/device/numa_node", "-1\n");
    write_text("sys/class/net/bond0/lower_eth0", "");
    write_text("sys/class/net/bond0.141/lower_bond0", "");
    write_text("sys/class/net/split/lower_eth0", "");
    write_text("sys/class/net/split/lower_eth1", "");
    assert_int_equal(fake_nic_node("eth0"), 2);
    assert_int_equal(fake_nic_node("bond0.141"), 2);
    assert_int_equal(fake_nic_node("eth2"), HP_UNKNOWN);
    assert_int_equal(fake_nic_node("split"), HP_UNKNOWN);
    assert_int_equal(fake_nic_node("veth0"), HP_UNKNOWN);
}

TEST(this_host_is_read)
{
    struct hp_topology topology;
    int node = 99;
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_true(topology.cpu_count >= 1);
    assert_true(hp_topology_cpu(&topology, allowed_cpu(0))->allowed);
    hp_topology_destroy(&topology);

    assert_ok(hp_topology_nic_node("lo", &node, NULL, &err));
    assert_int_equal(node, HP_UNKNOWN);
    assert_error(hp_topology_nic_node("no-such-nic", &node, NULL, &err), -ENODEV,
                 HP_CAUSE_INTERFACE, "no-such-nic");
}
