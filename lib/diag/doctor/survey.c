/* Settles what is to be examined: which host, which device and which CPUs. */
#include "base/fail.h"
#include "diag/doctor/scan.h"
#include "host/placement.h"
#include "os/os.h"

#include <net/if.h>
#include <sys/stat.h>

#define FORMAT_VERSION 1
#define MAX_STACKED_DEVICES 8

static int open_root(struct scan *scan, struct hp_error *err)
{
    struct stat status;
    const char *root = scan->opts.root;
    if (!realpath(root, scan->root) || stat(scan->root, &status))
        return hp_priv_system(err, errno, "cannot open the saved host \"%s\"", root);
    if (!S_ISDIR(status.st_mode))
        return hp_priv_system(err, ENOTDIR, "cannot open the saved host \"%s\"", root);
    if (is(scan->root, "/"))
        scan->root[0] = '\0';

    long version;
    const char *format = scan_field(scan, scan_peek(scan, SAMPLED "/format"), "hotpath-host");
    scan->has_samples = scan_number(scan, format, &version);
    if (scan->has_samples && version > FORMAT_VERSION)
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, "use a newer libhotpath",
                            "%s was saved in version %ld, and only %d is known", root, version,
                            FORMAT_VERSION);
    return 0;
}

/* topology.c trusts its files, so a saved host's are first tried here for pipes and links. */
static bool layout_is_sound(struct scan *scan)
{
    static const char nodes[] = "/sys/devices/system/node";
    const struct allocation *mark = scan->allocations;
    scan->verdict.gap = NULL;
    scan_read(scan, CPU_DIR "/online");
    scan_peek(scan, CPU_DIR "/isolated");
    scan_peek(scan, "/sys/fs/cgroup/cpuset.cpus.isolated");
    scan_peek(scan, CPU_DIR "/nohz_full");
    scan_peek(scan, CPU_DIR "/possible");
    scan_peek(scan, "/proc/cmdline");
    scan_peek(scan, "/proc/self/status");
    scan_peek(scan, "/proc/meminfo");
    scan_peek(scan, "%s/online", nodes);
    for (const char *const *node = scan_folder(scan, nodes, "node"); *node; node++) {
        scan_peek(scan, "%s/%s/cpulist", nodes, *node);
        scan_peek(scan, "%s/%s/meminfo", nodes, *node);
    }
    for (const char *const *cpu = scan_folder(scan, CPU_DIR, "cpu"); *cpu; cpu++) {
        scan_peek(scan, CPU_DIR "/%s/topology/thread_siblings_list", *cpu);
        const char *caches = scan_text(scan, CPU_DIR "/%s/cache", *cpu);
        for (const char *const *cache = scan_folder(scan, caches, "index"); *cache; cache++) {
            scan_peek(scan, "%s/%s/level", caches, *cache);
            scan_peek(scan, "%s/%s/shared_cpu_list", caches, *cache);
        }
    }
    bool sound = !scan->verdict.gap;
    scan->verdict.gap = NULL;
    scan_release(scan, mark);
    return sound;
}

static bool lists_interface(struct scan *scan, const char *iface)
{
    return is(*scan_folder(scan, NET_DIR, iface), iface);
}

static int find_port(struct scan *scan, struct hp_error *err)
{
    const char *iface = scan->opts.iface;
    if (strlen(iface) >= IFNAMSIZ || !is_plain_name(iface))
        return hp_priv_invalid(err, "\"%.40s\" is not an interface name", iface);

    long index = scan->opts.root ? 0 : (long)if_nametoindex(iface);
    if (scan->opts.root ? *scan_folder(scan, NET_DIR, "") && !lists_interface(scan, iface) : !index)
        return hp_priv_fail(err, -ENODEV, HP_CAUSE_INTERFACE, "`ip link` lists the interfaces",
                            "no network interface%s is named \"%s\"",
                            scan->opts.root ? " of the saved host" : "", iface);

    scan->port = iface;
    long listed;
    if (index && !(scan_number(scan, scan_peek(scan, NET_DIR "/%s/ifindex", iface), &listed) &&
                   listed == index))
        return 0;
    for (int depth = 0; depth < MAX_STACKED_DEVICES; depth++) {
        const char *const *below =
            scan_folder(scan, scan_text(scan, NET_DIR "/%s", scan->port), "lower_");
        if (!below[0] || below[1] || !is_plain_name(below[0] + strlen("lower_")))
            break;
        scan->port = below[0] + strlen("lower_");
    }
    scan->port_dir = scan_text(scan, NET_DIR "/%s", scan->port);

    long node;
    if (scan_number(scan, scan_peek(scan, "%s/numa_node", hp_priv_pci_dir(scan)), &node) &&
        node < HP_PRIV_MAX_NODES)
        scan->nic_node = (int)node;
    return 0;
}

static struct hp_cpuset one_of_each_core(const struct scan *scan, const struct hp_cpuset *among,
                                         int node)
{
    struct hp_cpuset cores = {{0}};
    struct hp_cpuset cpus = {{0}};
    for (size_t i = 0; i < scan->topology.cpu_count; i++) {
        const struct hp_cpu *cpu = &scan->topology.cpus[i];
        if (hp_cpuset_has(among, cpu->id) && !hp_cpuset_has(&cores, cpu->core) &&
            (node == HP_UNKNOWN || cpu->node == node)) {
            hp_cpuset_add(&cores, cpu->core);
            hp_cpuset_add(&cpus, cpu->id);
        }
    }
    return cpus;
}

/* Returns words that say how they were chosen. */
static const char *choose_hot(struct scan *scan)
{
    if (scan->opts.hot) {
        scan->hot = both(*scan->opts.hot, scan->online);
        return "as asked";
    }
    /* A sibling of the first CPU is no quiet core, though nohz_full=1-N names it. */
    struct hp_cpuset quiet = scan->quiet;
    for (size_t i = 0; i < scan->topology.cpu_count; i++)
        if (scan->topology.cpus[i].core == scan->topology.cpus[0].core)
            hp_cpuset_remove(&quiet, scan->topology.cpus[i].id);
    if (any(scan->hot = one_of_each_core(scan, &scan->isolated, scan->nic_node)))
        return "the isolated cores";
    if (any(scan->hot = one_of_each_core(scan, &quiet, scan->nic_node)))
        return "the quiet cores";
    if (any(scan->hot = one_of_each_core(scan, &scan->isolated, HP_UNKNOWN)))
        return "the isolated cores";

    bool on_node = scan->nic_node != HP_UNKNOWN;
    const struct hp_placement_opts opts = {
        .root = scan->opts.root, .on_node = on_node, .node = on_node ? scan->nic_node : 0};
    struct hp_placement placement;
    for (size_t count = 2; count; count--) {
        if (!hp_placement_propose(&placement, NULL, count, &opts, NULL)) {
            scan->hot = placement.hot;
            return "proposed, as none is isolated";
        }
    }
    hp_priv_placement_pick(&placement, &scan->topology, NULL, 1, HP_UNKNOWN);
    scan->hot = placement.hot;
    return "the last that is allowed";
}

static void divide_cpus(struct scan *scan)
{
    const struct hp_topology *topology = &scan->topology;
    scan->quiet = scan->isolated = hp_priv_isolated_partition(scan);
    for (size_t i = 0; i < topology->cpu_count; i++) {
        hp_cpuset_add(&scan->online, topology->cpus[i].id);
        if (topology->cpus[i].isolated)
            hp_cpuset_add(&scan->isolated, topology->cpus[i].id);
        if (topology->cpus[i].quiet)
            hp_cpuset_add(&scan->quiet, topology->cpus[i].id);
    }
    scan->first_cpu = topology->cpus[0].id;
    scan->how_chosen = choose_hot(scan);

    struct hp_cpuset hot_cores = {{0}};
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (hp_cpuset_has(&scan->hot, topology->cpus[i].id))
            hp_cpuset_add(&hot_cores, topology->cpus[i].core);
    /* The first CPU is left out even if it is hot, since the kernel has to run somewhere. */
    for (size_t i = 1; i < topology->cpu_count; i++)
        if (hp_cpuset_has(&hot_cores, topology->cpus[i].core) ||
            hp_cpuset_has(&scan->quiet, topology->cpus[i].id))
            hp_cpuset_add(&scan->reserved, topology->cpus[i].id);
    scan->housekeeping = without(scan->online, scan->reserved);
    if (any(without(scan->housekeeping, scan->hot)))
        scan->housekeeping = without(scan->housekeeping, scan->hot);
}

/* Most checks need only to know which CPUs are hot, which a host that was saved in part can tell.
 */
static void divide_without_layout(struct scan *scan)
{
    struct hp_cpuset by_boot, by_cgroup, tickless;
    scan_cpus(scan, scan_peek(scan, CPU_DIR "/isolated"), &by_boot);
    scan_cpus(scan, scan_peek(scan, "/sys/fs/cgroup/cpuset.cpus.isolated"), &by_cgroup);
    scan->isolated = either(either(by_boot, by_cgroup), hp_priv_isolated_partition(scan));
    scan_cpus(scan, scan_peek(scan, CPU_DIR "/nohz_full"), &tickless);
    scan->quiet = either(scan->isolated, tickless);

    bool listed =
        scan_cpus(scan, scan_peek(scan, CPU_DIR "/online"), &scan->online) && any(scan->online);
    if (!listed)
        memset(&scan->online, 0xFF, sizeof scan->online);
    scan->first_cpu = hp_cpuset_next(&scan->online, -1);
    const struct hp_cpuset *unasked = any(scan->isolated) ? &scan->isolated : &scan->quiet;
    scan->hot = both(scan->opts.hot ? *scan->opts.hot : *unasked, scan->online);
    scan->reserved = both(either(scan->hot, scan->quiet), scan->online);
    hp_cpuset_remove(&scan->reserved, scan->first_cpu);
    if (listed)
        scan->housekeeping = without(scan->online, scan->reserved);
}

int hp_priv_survey(struct scan *scan, struct hp_error *err)
{
    if (scan->opts.hot && !any(*scan->opts.hot))
        return hp_priv_invalid(err, "the set of hot CPUs is empty");
    scan->nic_node = HP_UNKNOWN;
    int rc = scan->opts.root ? open_root(scan, err) : 0;
    if (!rc && scan->opts.iface)
        rc = find_port(scan, err);
    if (rc)
        return rc;

    const struct hp_topology_opts where = {.root = scan->opts.root};
    if ((!where.root || layout_is_sound(scan)) && !hp_topology_read(&scan->topology, &where, NULL))
        divide_cpus(scan);
    else
        divide_without_layout(scan);
    return 0;
}
