/* To the scheduler a quota's stop is one more preemption; only the cgroup's total tells them apart.
 */
#include "diag/recorder/recorder.h"
#include "os/os.h"

#include <stdlib.h>

static uint64_t sum_upwards(const char *mount, char *group, const char *key, uint64_t unit_ns)
{
    char text[2048];
    uint64_t total_ns = 0;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        hp_priv_read_text(text, sizeof text, "%s%s/cpu.stat", mount, group);
        const char *found = strstr(text, key);
        total_ns += found ? strtoull(found + strlen(key), NULL, 10) * unit_ns : 0;
    }
    return total_ns;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, "cpu"))
            return true;
    return false;
}

uint64_t hp_priv_recorder_throttled_ns(int thread_id)
{
    char text[8192];
    uint64_t total_ns = 0;
    hp_priv_read_text(text, sizeof text, "/proc/self/task/%d/cgroup", thread_id);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        line += !strcmp(line, "/");
        if (!*controllers)
            total_ns += sum_upwards("/sys/fs/cgroup", line, "\nthrottled_usec ", 1000);
        else if (lists_cpu(controllers))
            total_ns += sum_upwards("/sys/fs/cgroup/cpu", line, "\nthrottled_time ", 1);
    }
    return total_ns;
}
