/* Finding the folder of a process's cgroup, of version 1 or 2. */
#ifndef HP_LIB_OS_CGROUP_H
#define HP_LIB_OS_CGROUP_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct hp_priv_cgroup {
    char folder[PATH_MAX];
    size_t mount_length; /* the rest of folder names the group; that is empty at the top */
    bool is_v1;
};

/* membership is the text of /proc/PID/cgroup, and mounts that of /proc/self/mountinfo. If mounts is
 * NULL, the usual places under /sys/fs/cgroup are assumed. False if no mount shows the group.
 */
bool hp_priv_cgroup_find(struct hp_priv_cgroup *group, const char *controller,
                         const char *membership, const char *mounts);

/* Moves to the parent, whose limits bind the group too. False at the top of the mount. */
bool hp_priv_cgroup_to_parent(struct hp_priv_cgroup *group);

#endif
