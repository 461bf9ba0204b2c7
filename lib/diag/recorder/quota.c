/* Throttling by a CPU quota looks like any preemption. Only the cgroup's total tells them apart. */
#include "diag/recorder/recorder.h"
#include "os/cgroup.h"
#include "os/os.h"

uint64_t hp_priv_recorder_throttled_ns(const struct hp_priv_recorder *self)
{
    char text[8192];
    struct hp_priv_cgroup group;
    uint64_t total_ns = 0;
    hp_priv_read_text(text, sizeof text, "/proc/self/task/%d/cgroup", self->thread_id);
    if (!hp_priv_cgroup_find(&group, "cpu", text, self->mounts))
        return 0;
    do {
        uint64_t total = 0;
        snprintf(text, sizeof text, "%s/cpu.stat", group.folder);
        hp_priv_read_field(text, group.is_v1 ? "throttled_time" : "throttled_usec", 10, &total);
        total_ns += group.is_v1 ? total : 1000 * total;
    } while (hp_priv_cgroup_to_parent(&group));
    return total_ns;
}
