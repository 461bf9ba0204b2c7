/* What can make a page fault or move, and what the process may lock. */
#include "base/fail.h"
#include "diag/doctor/exam.h"

#include <linux/capability.h>

#define THP_DIR "/sys/kernel/mm/transparent_hugepage"

static void transparent_huge_pages(struct exam *exam)
{
    const char *enabled = exam_choice(exam, exam_read(exam, THP_DIR "/enabled"));
    if (!enabled)
        return;
    exam_found(exam, "enabled is %s", enabled);
    if (is(enabled, "never"))
        return;
    if (!is(enabled, "madvise"))
        exam_warn(exam, "echo madvise > " THP_DIR "/enabled");
    const char *defrag = exam_choice(exam, exam_read(exam, THP_DIR "/defrag"));
    if (!defrag)
        return;
    exam_found(exam, "defrag is %s", defrag);
    if (!has_word("defer defer+madvise madvise never", defrag))
        exam_warn(exam, "echo madvise > " THP_DIR "/defrag");
}

static void huge_pages(struct exam *exam)
{
    int node = exam->nic_node;
    if (node == HP_UNKNOWN && !has_layout(exam))
        return;
    if (node == HP_UNKNOWN)
        node = hp_topology_cpu(&exam->topology, hp_cpuset_next(&exam->hot, -1))->node;
    const char *folder = exam_text(exam, "/sys/devices/system/node/node%d/hugepages", node);
    const char *smallest = NULL;
    uint64_t smallest_bytes = 0, free_bytes = 0;
    for (const char *const *size = exam_folder(exam, folder, "hugepages-"); *size; size++) {
        long count;
        uint64_t page_bytes = strtoull(*size + strlen("hugepages-"), NULL, 10) * 1024;
        if (page_bytes < 2 << 20 ||
            !exam_number(exam, exam_read(exam, "%s/%s/free_hugepages", folder, *size), &count))
            continue;
        free_bytes += count > 0 ? (uint64_t)count * page_bytes : 0;
        smallest_bytes = smallest ? smallest_bytes : page_bytes;
        smallest = smallest ? smallest : *size;
    }
    if (!smallest || exam->verdict.gap) {
        exam_gap(exam, "there is no %s", folder);
        return;
    }

    exam_found(exam, "%s free on node %d", hp_priv_size(free_bytes).text, node);
    uint64_t asked = exam->opts.huge_pages_bytes;
    uint64_t needed = asked ? asked : USUAL_NEED_BYTES;
    if (free_bytes >= needed)
        return;
    long have;
    unsigned long long more = (needed - free_bytes - 1) / smallest_bytes + 1;
    const char *total = exam_text(exam, "%s/%s/nr_hugepages", folder, smallest);
    if (exam_number(exam, exam_read(exam, "%s", total), &have))
        exam_flag(exam, asked, "echo %llu > %s", (unsigned long long)have + more, total);
    else
        exam_flag(exam, asked, "add %llu to %s", more, total);
}

static void numa_balancing(struct exam *exam)
{
    exam_sysctl(exam, "kernel.numa_balancing", 0, 0, 0);
}

static void compaction(struct exam *exam)
{
    exam_sysctl(exam, "vm.compact_unevictable_allowed", 0, 0, 0);
    exam_sysctl(exam, "vm.compaction_proactiveness", 0, 0, 0);
}

static void ksm(struct exam *exam)
{
    long run;
    if (!exam_number(exam, exam_read(exam, "/sys/kernel/mm/ksm/run"), &run))
        return;
    exam_found(exam, "run is %ld", run);
    if (run & 1)
        exam_warn(exam, "echo 0 > /sys/kernel/mm/ksm/run");
}

static void swap(struct exam *exam)
{
    const char *table = exam_read(exam, "/proc/swaps");
    if (!table || strncmp(table, "Filename", strlen("Filename")) != 0) {
        exam_garbled(exam);
        return;
    }
    const char *area = next_line(table);
    if (!area) {
        exam_found(exam, "none");
        return;
    }
    exam_found(exam, "on %.60s", exam_text(exam, "%.*s", (int)strcspn(area, " \t\n"), area));
    exam_warn(exam, "swapoff -a # or call mlockall() in the program");
}

/* Those of a user namespace count for neither locked memory nor BPF. */
bool hp_priv_read_capabilities(struct exam *exam, uint64_t *effective)
{
    struct hp_cpuset bits;
    const char *status = exam_read(exam, "/proc/self/status");
    if (!exam_mask(exam, exam_field(exam, status, "CapEff"), &bits))
        return false;
    const char *map = exam_peek(exam, "/proc/self/uid_map");
    *effective = !map || has_word(map, "4294967295") ? bits.words[0] : 0;
    return true;
}

static void memlock(struct exam *exam)
{
    long limit;
    const char *soft = exam_field(exam, exam_read(exam, "/proc/self/limits"), "Max locked memory");
    if (soft && !strncmp(soft, "unlimited", strlen("unlimited"))) {
        exam_found(exam, "unlimited");
    } else if (exam_first_number(exam, soft, &limit) && (limit >= 0 || exam_garbled(exam))) {
        uint64_t asked = exam->opts.locked_bytes;
        uint64_t effective = 0;
        bool too_low = (uint64_t)limit < (asked ? asked : USUAL_NEED_BYTES);
        bool known = too_low && hp_priv_read_capabilities(exam, &effective);
        bool exempt = effective >> CAP_IPC_LOCK & 1;
        exam_found(exam, "%s%s", hp_priv_size((uint64_t)limit).text,
                   exempt ? ", which CAP_IPC_LOCK lifts" : "");
        if (too_low && !exempt)
            exam_flag(exam, asked && known, "ulimit -l unlimited # systemd: LimitMEMLOCK=infinity");
    }
}

static void capabilities(struct exam *exam)
{
    uint64_t effective;
    if (!hp_priv_read_capabilities(exam, &effective))
        return;
    const char *lacking =
        exam_text(exam, "%s%s%s", effective >> CAP_NET_RAW & 1 ? "" : " CAP_NET_RAW",
                  effective >> CAP_NET_ADMIN & 1 ? "" : " CAP_NET_ADMIN",
                  (effective >> CAP_BPF | effective >> CAP_SYS_ADMIN) & 1 ? "" : " CAP_BPF");
    exam_found(exam, "%s%s", *lacking ? "lacks" : "has all that AF_XDP needs", lacking);
    if (*lacking)
        exam_warn(exam, "for AF_XDP, run as root or give the unit AmbientCapabilities=%s",
                  lacking + 1);
}

const struct probe hp_priv_probes_memory[] = {
    {"transparent_huge_pages", transparent_huge_pages, 0,
     "A fault can wait for compaction, and khugepaged remaps pages that are in use.", NULL},
    {"huge_pages", huge_pages, ON_CPUS,
     "Small pages miss the TLB, and huge ones help only on the right node. Reserve them early, "
     "before memory is in pieces.",
     NULL},
    {"numa_balancing", numa_balancing, 0, "It unmaps pages on purpose, to see who faults.", NULL},
    {"compaction", compaction, 0, "By default even locked pages are moved, and fault meanwhile.",
     NULL},
    {"ksm", ksm, 0, "A merged page faults when it is written.", NULL},
    {"swap", swap, 0, "Any page that is not locked can cost a read from disk.", NULL},
    {"memlock", memlock, 0, "Arenas and AF_XDP's frames must fit within the limit.", NULL},
    {"capabilities", capabilities, 0, "AF_XDP needs them for its socket and its program.", NULL},
    {0},
};
