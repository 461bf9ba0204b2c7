/* Read from /sys directly: libnuma knows neither SMT nor caches, and cannot read a saved tree. */
#include <hotpath/topology.h>

#include "base/fail.h"
#include "host/boot.h"
#include "os/cpus.h"
#include "os/os.h"
#include "os/text.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CPU_DIR "/sys/devices/system/cpu"
#define NODE_DIR "/sys/devices/system/node"
#define NET_DIR "/sys/class/net"

/* Every second CPU of 8,192, listed one by one. */
#define LIST_BYTES 24576
#define COMMAND_LINE_BYTES 8192
#define MAX_CACHES 8
#define MAX_STACKED_DEVICES 8

static const char *root_of(const struct hp_topology_opts *opts)
{
    return opts && opts->root ? opts->root : "";
}

/* path_format takes up to two numbers. On failure the set is empty. */
static int read_list(struct hp_cpuset *set, const char *root, const char *path_format, int first,
                     int second)
{
    char path[128];
    char text[LIST_BYTES];
    snprintf(path, sizeof path, path_format, first, second);
    *set = (struct hp_cpuset){{0}};
    int rc = hp_priv_read_text(text, sizeof text, "%s%s", root, path);
    return rc ? rc : hp_cpuset_parse(set, text, NULL);
}

static int core_of(const char *root, int cpu)
{
    struct hp_cpuset siblings;
    read_list(&siblings, root, CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu, 0);
    hp_cpuset_add(&siblings, cpu);
    return hp_cpuset_next(&siblings, -1);
}

static int l3_of(const char *root, int cpu)
{
    for (int index = 0; index < MAX_CACHES; index++) {
        long level = 0;
        struct hp_cpuset sharers;
        hp_priv_read_number(&level, "%s" CPU_DIR "/cpu%d/cache/index%d/level", root, cpu, index);
        if (level == 3 &&
            !read_list(&sharers, root, CPU_DIR "/cpu%d/cache/index%d/shared_cpu_list", cpu, index))
            return hp_cpuset_next(&sharers, -1);
    }
    return HP_UNKNOWN;
}

static struct hp_cpuset boot_cpus(const char *line, const char *parameter, int last_cpu)
{
    struct hp_cpuset cpus = {{0}};
    int length;
    const char *value = hp_priv_boot_value(line, parameter, &length);
    if (!value)
        return cpus;
    char text[COMMAND_LINE_BYTES];
    snprintf(text, sizeof text, "%.*s", length, value);
    const char *list = text;
    /* Its flags come first, and the kernel takes any word for one. */
    while (!strcmp(parameter, "isolcpus") && isalpha((unsigned char)*list)) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    hp_priv_parse_boot_cpus(&cpus, list, last_cpu);
    return cpus;
}

/* /sys lists neither rcu_nocbs= nor an isolcpus= that lacks the flag "domain". */
static void read_tuning(struct hp_topology *topology, const char *root)
{
    char line[COMMAND_LINE_BYTES];
    struct hp_cpuset possible;
    struct hp_cpuset tickless;
    if (hp_priv_read_text(line, sizeof line, "%s/proc/cmdline", root))
        line[0] = '\0';
    read_list(&tickless, root, CPU_DIR "/nohz_full", 0, 0);
    read_list(&possible, root, CPU_DIR "/possible", 0, 0);
    hp_cpuset_add(&possible, topology->cpus[topology->cpu_count - 1].id);
    int last_cpu = hp_priv_cpuset_last(&possible);
    const struct hp_cpuset isolcpus = boot_cpus(line, "isolcpus", last_cpu);
    const struct hp_cpuset nohz_full = boot_cpus(line, "nohz_full", last_cpu);
    const struct hp_cpuset rcu_nocbs = boot_cpus(line, "rcu_nocbs", last_cpu);

    bool all_quiet = true;
    for (struct hp_cpu *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count; cpu++) {
        cpu->tickless = hp_cpuset_has(&tickless, cpu->id);
        cpu->rcu_offloaded = cpu->tickless || hp_cpuset_has(&rcu_nocbs, cpu->id);
        cpu->quiet = cpu->isolated || cpu->tickless || hp_cpuset_has(&isolcpus, cpu->id) ||
                     hp_cpuset_has(&nohz_full, cpu->id);
        all_quiet &= cpu->quiet;
    }
    /* Told to take every CPU, the kernel keeps the first for itself. */
    if (all_quiet)
        topology->cpus[0].quiet = topology->cpus[0].isolated;
}

static struct hp_cpuset inherited_mask(const char *root)
{
    struct hp_cpuset mask = {{0}};
    char status[LIST_BYTES];
    if (!*root) {
        hp_priv_affinity_inherited(mask.words, sizeof mask.words);
    } else if (!hp_priv_read_text(status, sizeof status, "%s/proc/self/status", root)) {
        const char *list = field_value(status, "Cpus_allowed_list");
        if (list) {
            status[(size_t)(list - status) + strcspn(list, "\n")] = '\0';
            hp_priv_parse_boot_cpus(&mask, list, HP_MAX_CPUS - 1);
        }
    }
    return mask;
}

static int read_cpus(struct hp_topology *topology, const char *root, struct hp_error *err)
{
    struct hp_cpuset online;
    int rc = read_list(&online, root, CPU_DIR "/online", 0, 0);
    if (rc || !hp_cpuset_count(&online))
        return hp_priv_system(err, rc ? -rc : ENODATA, "cannot read %s" CPU_DIR "/online", root);

    struct hp_cpuset allowed = online;
    if (!*root && (rc = hp_priv_affinity_allowed(allowed.words, sizeof allowed.words)))
        return hp_priv_system(err, -rc, "cannot learn which CPUs are allowed");

    const struct hp_cpuset inherited = inherited_mask(root);
    struct hp_cpuset by_boot;
    struct hp_cpuset by_cgroup;
    read_list(&by_boot, root, CPU_DIR "/isolated", 0, 0);
    read_list(&by_cgroup, root, "/sys/fs/cgroup/cpuset.cpus.isolated", 0, 0);

    topology->cpus = calloc(hp_cpuset_count(&online), sizeof *topology->cpus);
    if (!topology->cpus)
        return hp_priv_system(err, ENOMEM, "cannot list the CPUs");
    HP_CPUSET_FOR_EACH(cpu, &online) {
        topology->cpus[topology->cpu_count++] = (struct hp_cpu){
            .id = cpu,
            .core = core_of(root, cpu),
            .l3 = l3_of(root, cpu),
            .isolated = hp_cpuset_has(&by_boot, cpu) || hp_cpuset_has(&by_cgroup, cpu),
            .allowed = hp_cpuset_has(&allowed, cpu),
            .inherited = hp_cpuset_has(&inherited, cpu),
        };
    }
    read_tuning(topology, root);
    return 0;
}

static uint64_t memory_of(const char *root, int node, bool has_numa)
{
    char path[PATH_MAX];
    char key[32] = "MemTotal";
    uint64_t kib = 0;
    if (has_numa) {
        snprintf(path, sizeof path, "%s" NODE_DIR "/node%d/meminfo", root, node);
        snprintf(key, sizeof key, "Node %d MemTotal", node);
    } else {
        snprintf(path, sizeof path, "%s/proc/meminfo", root);
    }
    hp_priv_read_field(path, key, 10, &kib);
    return kib * 1024;
}

static int read_nodes(struct hp_topology *topology, const char *root, struct hp_error *err)
{
    struct hp_cpuset ids; /* node lists have the notation of CPU lists */
    read_list(&ids, root, NODE_DIR "/online", 0, 0);
    bool has_numa = hp_cpuset_count(&ids);
    if (!has_numa)
        hp_cpuset_add(&ids, 0);

    topology->nodes = calloc(hp_cpuset_count(&ids), sizeof *topology->nodes);
    if (!topology->nodes)
        return hp_priv_system(err, ENOMEM, "cannot list the NUMA nodes");
    HP_CPUSET_FOR_EACH(id, &ids) {
        struct hp_node *node = &topology->nodes[topology->node_count++];
        struct hp_cpuset cpus;
        int rc = read_list(&cpus, root, NODE_DIR "/node%d/cpulist", id, 0);
        if (rc && has_numa)
            return hp_priv_system(err, -rc, "cannot read %s" NODE_DIR "/node%d/cpulist", root, id);
        *node = (struct hp_node){.id = id, .memory_bytes = memory_of(root, id, has_numa)};
        for (size_t i = 0; i < topology->cpu_count; i++) {
            if (!has_numa || hp_cpuset_has(&cpus, topology->cpus[i].id)) {
                topology->cpus[i].node = id;
                node->cpu_count++;
            }
        }
    }
    return 0;
}

int hp_topology_read(struct hp_topology *topology, const struct hp_topology_opts *opts,
                     struct hp_error *err)
{
    *topology = (struct hp_topology){0};
    int rc = read_cpus(topology, root_of(opts), err);
    if (!rc)
        rc = read_nodes(topology, root_of(opts), err);
    if (rc)
        hp_topology_destroy(topology);
    return rc;
}

void hp_topology_destroy(struct hp_topology *topology)
{
    free(topology->cpus);
    free(topology->nodes);
    *topology = (struct hp_topology){0};
}

const struct hp_cpu *hp_topology_cpu(const struct hp_topology *topology, int cpu)
{
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (topology->cpus[i].id == cpu)
            return &topology->cpus[i];
    return NULL;
}

static int device_node(const char *root, const char *iface, int depth)
{
    long node;
    /* A virtio NIC is a child of the PCI function that has the node. */
    if (!hp_priv_read_number(&node, "%s" NET_DIR "/%s/device/numa_node", root, iface) ||
        !hp_priv_read_number(&node, "%s" NET_DIR "/%s/device/../numa_node", root, iface))
        return node >= 0 && node < HP_PRIV_MAX_NODES ? (int)node : HP_UNKNOWN;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" NET_DIR "/%s", root, iface);
    DIR *folder = depth < MAX_STACKED_DEVICES ? opendir(path) : NULL;
    if (!folder)
        return HP_UNKNOWN;

    static const char prefix[] = "lower_";
    int common = HP_UNKNOWN;
    bool first = true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, prefix, sizeof prefix - 1) != 0)
            continue;
        int below = device_node(root, entry->d_name + sizeof prefix - 1, depth + 1);
        common = first || below == common ? below : HP_UNKNOWN;
        first = false;
    }
    closedir(folder);
    return common;
}

int hp_topology_nic_node(const char *iface, int *node, const struct hp_topology_opts *opts,
                         struct hp_error *err)
{
    if (!iface)
        return hp_priv_invalid(err, "the interface name is NULL");

    const char *root = root_of(opts);
    long listed_index = 0;
    if (!strchr(iface, '/'))
        hp_priv_read_number(&listed_index, "%s" NET_DIR "/%s/ifindex", root, iface);
    long index = *root ? listed_index : (long)if_nametoindex(iface);
    if (!index)
        return hp_priv_fail(err, -ENODEV, HP_CAUSE_INTERFACE, "`ip link` lists the interfaces",
                            "no network interface is named \"%s\"", iface);

    /* /sys shows the network namespace that mounted it, which need not be the caller's. */
    *node = index == listed_index ? device_node(root, iface, 0) : HP_UNKNOWN;
    return 0;
}
