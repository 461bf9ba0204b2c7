#include "fake_host.h"
#include "test.h"

static void fake_node(int node, const char *cpus, int kib)
{
    write_text(text_of("sys/devices/system/node/node%d/cpulist", node), cpus);
    write_text(text_of("sys/devices/system/node/node%d/meminfo", node),
               text_of("Node %d MemTotal:   %d kB\nNode %d MemFree: 1 kB\n", node, kib, node));
}

void fake_two_socket_host(void)
{
    write_text("sys/devices/system/cpu/online", "0-31\n");
    for (int cpu = 0; cpu < 32; cpu++) {
        const char *folder = text_of("sys/devices/system/cpu/cpu%d", cpu);
        int core = cpu % 16;
        int first = core / 4 * 4;
        write_text(text_of("%s/topology/thread_siblings_list", folder),
                   text_of("%d,%d\n", core, core + 16));
        write_text(text_of("%s/cache/index0/level", folder), "1\n");
        write_text(text_of("%s/cache/index2/level", folder), "3\n");
        write_text(text_of("%s/cache/index2/shared_cpu_list", folder),
                   text_of("%d-%d,%d-%d\n", first, first + 3, first + 16, first + 19));
    }
    write_text("sys/devices/system/node/online", "0,2,5\n");
    fake_node(0, "0-7,16-23\n", 1024);
    fake_node(2, "8-15,24-31\n", 2048);
    fake_node(5, "\n", 4096);
    write_text("sys/class/net/eth0/ifindex", "2\n");
    write_text("sys/class/net/eth0/device/numa_node", "2\n");
}

static void destroy_topology(void *topology)
{
    hp_topology_destroy(topology);
    free(topology);
}

struct hp_topology *read_fake_topology(void)
{
    struct hp_topology *topology = calloc(1, sizeof *topology);
    assert_non_null(topology);
    at_test_end(destroy_topology, topology);
    assert_ok(hp_topology_read(topology, &(struct hp_topology_opts){test_folder()}, &err));
    return topology;
}
