/* Settles what is to be examined: which host, which device and which CPUs. */
#include <hotpath/placement.h>

#include "base/fail.h"
#include "diag/doctor/exam.h"
#include "os/os.h"

#include <net/if.h>
#include <sys/stat.h>

#define FORMAT_VERSION 1
#define MAX_STACKED_DEVICES 8

static int open_root(struct exam *exam, struct hp_error *err)
{
    struct stat status;
    const char *root = exam->opts.root;
    if (!realpath(root, exam->root) || stat(exam->root, &status))
        return hp_priv_system(err, errno, "cannot open the saved host \"%s\"", root);
    if (!S_ISDIR(status.st_mode))
        return hp_priv_system(err, ENOTDIR, "cannot open the saved host \"%s\"", root);
    if (is(exam->root, "/"))
        exam->root[0] = '\0';

    long version;
    const char *format = exam_field(exam, exam_peek(exam, SAMPLED "/format"), "hotpath-host");
    exam->has_samples = exam_number(exam, format, &version);
    if (exam->has_samples && version > FORMAT_VERSION)
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, "use a newer libhotpath",
                            "%s was saved in version %ld, and only %d is known", root, version,
                            FORMAT_VERSION);
    return 0;
}

/* topology.c trusts its files, so a saved host's are first tried here for pipes and links. */
static bool layout_is_sound(struct exam *exam)
{
    static const char nodes[] = "/sys/devices/system/node";
    const struct scrap *mark = exam->scraps;
    exam->verdict.gap = NULL;
    exam_read(exam, CPU_DIR "/online");
    exam_peek(exam, CPU_DIR "/isolated");
    exam_peek(exam, "/sys/fs/cgroup/cpuset.cpus.isolated");
    exam_peek(exam, "/proc/meminfo");
    exam_peek(exam, "%s/online", nodes);
    for (const char *const *node = exam_folder(exam, nodes, "node"); *node; node++) {
        exam_peek(exam, "%s/%s/cpulist", nodes, *node);
        exam_peek(exam, "%s/%s/meminfo", nodes, *node);
    }
    for (const char *const *cpu = exam_folder(exam, CPU_DIR, "cpu"); *cpu; cpu++) {
        exam_peek(exam, CPU_DIR "/%s/topology/thread_siblings_list", *cpu);
        const char *caches = exam_text(exam, CPU_DIR "/%s/cache", *cpu);
        for (const char *const *cache = exam_folder(exam, caches, "index"); *cache; cache++) {
            exam_peek(exam, "%s/%s/level", caches, *cache);
            exam_peek(exam, "%s/%s/shared_cpu_list", caches, *cache);
        }
    }
    bool sound = !exam->verdict.gap;
    exam->verdict.gap = NULL;
    exam_release(exam, mark);
    return sound;
}

static bool lists_interface(struct exam *exam, const char *iface)
{
    return is(*exam_folder(exam, NET_DIR, iface), iface);
}

static int find_port(struct exam *exam, struct hp_error *err)
{
    const char *iface = exam->opts.iface;
    if (strlen(iface) >= IFNAMSIZ || !is_plain_name(iface))
        return hp_priv_invalid(err, "\"%.40s\" is not an interface name", iface);

    long index = exam->opts.root ? 0 : (long)if_nametoindex(iface);
    if (exam->opts.root ? *exam_folder(exam, NET_DIR, "") && !lists_interface(exam, iface) : !index)
        return hp_priv_fail(err, -ENODEV, HP_CAUSE_INTERFACE, "`ip link` lists the interfaces",
                            "no network interface%s is named \"%s\"",
                            exam->opts.root ? " of the saved host" : "", iface);

    exam->port = iface;
    long listed;
    if (index && !(exam_number(exam, exam_peek(exam, NET_DIR "/%s/ifindex", iface), &listed) &&
                   listed == index))
        return 0;
    for (int depth = 0; depth < MAX_STACKED_DEVICES; depth++) {
        const char *const *below =
            exam_folder(exam, exam_text(exam, NET_DIR "/%s", exam->port), "lower_");
        if (!below[0] || below[1] || !is_plain_name(below[0] + strlen("lower_")))
            break;
        exam->port = below[0] + strlen("lower_");
    }
    exam->port_dir = exam_text(exam, NET_DIR "/%s", exam->port);

    long node;
    if (exam_number(exam, exam_peek(exam, "%s/numa_node", hp_priv_pci_dir(exam)), &node) &&
        node < HP_PRIV_MAX_NODES)
        exam->nic_node = (int)node;
    return 0;
}

static struct hp_cpuset isolated_cores(const struct exam *exam, int node)
{
    struct hp_cpuset cores = {{0}};
    struct hp_cpuset cpus = {{0}};
    for (size_t i = 0; i < exam->topology.cpu_count; i++) {
        const struct hp_cpu *cpu = &exam->topology.cpus[i];
        if (hp_cpuset_has(&exam->isolated, cpu->id) && !hp_cpuset_has(&cores, cpu->core) &&
            (node == HP_UNKNOWN || cpu->node == node)) {
            hp_cpuset_add(&cores, cpu->core);
            hp_cpuset_add(&cpus, cpu->id);
        }
    }
    return cpus;
}

/* Returns how. */
static const char *choose_hot(struct exam *exam)
{
    if (exam->opts.hot) {
        exam->hot = both(*exam->opts.hot, exam->online);
        return "as asked";
    }
    if (any(exam->hot = isolated_cores(exam, exam->nic_node)) ||
        any(exam->hot = isolated_cores(exam, HP_UNKNOWN)))
        return "the isolated cores";

    bool on_node = exam->nic_node != HP_UNKNOWN;
    const struct hp_placement_opts opts = {
        .root = exam->opts.root, .on_node = on_node, .node = on_node ? exam->nic_node : 0};
    for (size_t count = 2; count; count--) {
        struct hp_placement placement;
        if (!hp_placement_propose(&placement, NULL, count, &opts, NULL)) {
            exam->hot = placement.hot;
            return "proposed, as none is isolated";
        }
    }
    size_t last = exam->topology.cpu_count - 1;
    while (last && !exam->topology.cpus[last].allowed)
        last--;
    hp_cpuset_add(&exam->hot, exam->topology.cpus[last].id);
    return "the last that is allowed";
}

static void divide_cpus(struct exam *exam)
{
    const struct hp_topology *topology = &exam->topology;
    exam->isolated = hp_priv_isolated_partition(exam);
    for (size_t i = 0; i < topology->cpu_count; i++) {
        hp_cpuset_add(&exam->online, topology->cpus[i].id);
        if (topology->cpus[i].isolated)
            hp_cpuset_add(&exam->isolated, topology->cpus[i].id);
    }
    exam->first_cpu = topology->cpus[0].id;
    exam->how_chosen = choose_hot(exam);

    struct hp_cpuset hot_cores = {{0}};
    for (size_t i = 0; i < topology->cpu_count; i++)
        if (hp_cpuset_has(&exam->hot, topology->cpus[i].id))
            hp_cpuset_add(&hot_cores, topology->cpus[i].core);
    /* The first CPU is left out even if it is hot, since the kernel has to run somewhere. */
    for (size_t i = 1; i < topology->cpu_count; i++)
        if (hp_cpuset_has(&hot_cores, topology->cpus[i].core) ||
            hp_cpuset_has(&exam->isolated, topology->cpus[i].id))
            hp_cpuset_add(&exam->reserved, topology->cpus[i].id);
    exam->housekeeping = without(exam->online, exam->reserved);
    if (any(without(exam->housekeeping, exam->hot)))
        exam->housekeeping = without(exam->housekeeping, exam->hot);
}

/* Most checks need only to know which CPUs are hot, which a host that was saved in part can tell.
 */
static void divide_without_layout(struct exam *exam)
{
    struct hp_cpuset by_boot, by_cgroup;
    exam_cpus(exam, exam_peek(exam, CPU_DIR "/isolated"), &by_boot);
    exam_cpus(exam, exam_peek(exam, "/sys/fs/cgroup/cpuset.cpus.isolated"), &by_cgroup);
    exam->isolated = either(either(by_boot, by_cgroup), hp_priv_isolated_partition(exam));

    bool listed =
        exam_cpus(exam, exam_peek(exam, CPU_DIR "/online"), &exam->online) && any(exam->online);
    if (!listed)
        memset(&exam->online, 0xFF, sizeof exam->online);
    exam->first_cpu = hp_cpuset_next(&exam->online, -1);
    exam->hot = both(exam->opts.hot ? *exam->opts.hot : exam->isolated, exam->online);
    exam->reserved = both(either(exam->hot, exam->isolated), exam->online);
    hp_cpuset_remove(&exam->reserved, exam->first_cpu);
    if (listed)
        exam->housekeeping = without(exam->online, exam->reserved);
}

int hp_priv_survey(struct exam *exam, struct hp_error *err)
{
    if (exam->opts.hot && !any(*exam->opts.hot))
        return hp_priv_invalid(err, "the set of hot CPUs is empty");
    exam->nic_node = HP_UNKNOWN;
    int rc = exam->opts.root ? open_root(exam, err) : 0;
    if (!rc && exam->opts.iface)
        rc = find_port(exam, err);
    if (rc)
        return rc;

    const struct hp_topology_opts where = {.root = exam->opts.root};
    if ((!where.root || layout_is_sound(exam)) && !hp_topology_read(&exam->topology, &where, NULL))
        divide_cpus(exam);
    else
        divide_without_layout(exam);
    return 0;
}
