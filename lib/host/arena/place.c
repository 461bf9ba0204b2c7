/* Putting a mapping on a node, locking it, and checking both. */
#include <hotpath/topology.h>

#include "base/fail.h"
#include "host/arena/arena.h"
#include "os/os.h"
#include "os/process.h"

#include <sys/mman.h>

/* Nodes that have memory. A kernel without NUMA has no such file, and one node. */
static void read_memory_nodes(struct hp_cpuset *nodes, char *list, size_t size_bytes)
{
    if (hp_priv_read_text(list, size_bytes, "/sys/devices/system/node/has_memory") ||
        hp_cpuset_parse(nodes, list, NULL)) {
        *nodes = (struct hp_cpuset){{1}};
        hp_cpuset_format(nodes, list, size_bytes);
    }
}

int hp_priv_arena_choose_node(int *node, const struct hp_arena_opts *opts, struct hp_error *err)
{
    int refusal = hp_process_check(err);
    if (refusal)
        return refusal;
    *node = -1;
    if ((unsigned)opts->place > HP_PLACE_NIC)
        return hp_priv_invalid(err, "opts.place is %d, which is no hp_place", (int)opts->place);
    if ((opts->node && opts->place != HP_PLACE_NODE) ||
        (opts->iface && opts->place != HP_PLACE_NIC))
        return hp_priv_invalid(err, "opts.node needs HP_PLACE_NODE, and opts.iface HP_PLACE_NIC");
    if (opts->place == HP_PLACE_DEFAULT)
        return 0;

    char list[256];
    struct hp_cpuset nodes;
    read_memory_nodes(&nodes, list, sizeof list);
    int wanted = opts->node;
    if (opts->place == HP_PLACE_NIC) {
        int rc = hp_topology_nic_node(opts->iface, &wanted, NULL, err);
        if (rc || (wanted == HP_UNKNOWN && hp_cpuset_count(&nodes) == 1))
            return rc;
    }
    if (wanted < HP_PRIV_MAX_NODES && hp_cpuset_has(&nodes, wanted))
        *node = wanted;
    if (*node >= 0 || opts->allow & HP_ALLOW_OTHER_NODE)
        return 0;

    if (opts->place == HP_PLACE_NIC && wanted == HP_UNKNOWN)
        return hp_priv_fail(err, -EXDEV, HP_CAUSE_NODE, "name a node",
                            "the kernel does not know which of the nodes %s is nearest to %s", list,
                            opts->iface);
    return hp_priv_fail(err, -EXDEV, HP_CAUSE_NODE, "choose one of those",
                        "node %d is absent or has no memory: the nodes with memory are %s", wanted,
                        list);
}

static int refuse_policy(int node, int rc, struct hp_error *err)
{
    if (rc == -EINVAL)
        return hp_priv_fail(err, -EXDEV, HP_CAUSE_NODE, "add it to the cgroup's cpuset.mems",
                            "this process may not use the memory of node %d", node);
    errno = -rc;
    return hp_priv_fail(err, -EXDEV, HP_CAUSE_NODE,
                        "in a container, allow set_mempolicy, get_mempolicy, mbind and move_pages "
                        "(Docker: --cap-add SYS_NICE), or name no node",
                        "cannot place memory on node %d: %m", node);
}

int hp_priv_arena_on_node(int node, unsigned allow, int (*populate)(void *context), void *context,
                          struct hp_error *err)
{
    if (node < 0)
        return populate(context);

    /* The policy comes first: mbind() after MAP_POPULATE succeeds and moves nothing. */
    struct hp_priv_policy saved;
    int rc = hp_priv_policy_prefer(node, &saved);
    if (rc)
        return allow & HP_ALLOW_OTHER_NODE ? populate(context) : refuse_policy(node, rc, err);
    rc = populate(context);
    hp_priv_policy_restore(&saved);
    return rc;
}

static int check_node(struct hp_arena *arena, int node, unsigned allow, const char *what,
                      struct hp_error *err)
{
    arena->node =
        hp_priv_node_of_range(arena->base, arena->size_bytes, hp_priv_pages_bytes(arena->pages));

    /* NUMA balancing unmaps pages that have no policy of their own, to sample who uses them. */
    if (arena->node >= 0)
        hp_priv_bind_range(arena->base, arena->size_bytes, arena->node);

    if (node < 0 || arena->node == node || allow & HP_ALLOW_OTHER_NODE)
        return 0;
    if (arena->node == HP_NODE_UNVERIFIED)
        return refuse_policy(node, -EPERM, err);
    return hp_priv_fail(
        err, -EXDEV, HP_CAUSE_NODE, "ask for less, or free memory there (`numastat -m` shows it)",
        "%s for %s did not all land on node %d", hp_priv_size(arena->size_bytes).text, what, node);
}

int hp_priv_arena_secure(struct hp_arena *arena, int node, unsigned allow, const char *what,
                         struct hp_error *err)
{
    if (madvise(arena->base, arena->size_bytes, MADV_DONTFORK))
        return hp_priv_system(err, errno, "cannot keep %s out of child processes", what);

    /* hugetlb pages are never reclaimed, so they need none of the memlock allowance. */
    bool optional = allow & HP_ALLOW_UNLOCKED;
    int rc = arena->pages >= HP_PAGES_2MIB
                 ? 0
                 : hp_priv_lock(arena->base, arena->size_bytes, what, optional ? NULL : err);
    if (rc && !optional)
        return rc;
    arena->locked = !rc;
    return check_node(arena, node, allow, what, err);
}
