/* Getting populated pages of each size from the kernel. */
#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "os/os.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define THP_DIR "/sys/kernel/mm/transparent_hugepage"
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

const char *hp_pages_name(enum hp_pages pages)
{
    static const char *const names[] = {"small", "transparent huge", "2 MiB", "1 GiB"};
    return (unsigned)pages <= HP_PAGES_1GIB ? names[pages] : "unknown";
}

size_t hp_priv_pages_bytes(enum hp_pages pages)
{
    long transparent_bytes = 2L << 20;
    switch (pages) {
    case HP_PAGES_TRANSPARENT:
        hp_priv_read_number(&transparent_bytes, THP_DIR "/hpage_pmd_size");
        return (size_t)transparent_bytes;
    case HP_PAGES_2MIB:
        return (size_t)2 << 20;
    case HP_PAGES_1GIB:
        return (size_t)1 << 30;
    default:
        return hp_priv_page_bytes();
    }
}

/* Populating more than the host has would end in the OOM killer, not in an error. */
static int check_available(size_t size_bytes, struct hp_error *err)
{
    uint64_t available_kib;
    if (hp_priv_read_field("/proc/meminfo", "MemAvailable", 10, &available_kib) ||
        size_bytes <= available_kib * 1024)
        return 0;
    return hp_priv_fail(err, -ENOMEM, HP_CAUSE_NO_SPACE, "ask for less, or free some memory",
                        "cannot map %s: the host has %s available", hp_priv_size(size_bytes).text,
                        hp_priv_size(available_kib * 1024).text);
}

static int map_error(int errno_value, size_t size_bytes, struct hp_error *err)
{
    return hp_priv_system(err, errno_value, "cannot map %s", hp_priv_size(size_bytes).text);
}

static int touch_or_unmap(void *base, size_t size_bytes)
{
    int rc = hp_priv_touch(base, size_bytes);
    if (rc)
        munmap(base, size_bytes);
    return rc;
}

static int map_small(unsigned char **base, size_t size_bytes, struct hp_error *err)
{
    *base = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_POPULATE, -1, 0);
    if (*base == MAP_FAILED)
        return map_error(errno, size_bytes, err);
    /* khugepaged would otherwise unmap these pages, to merge them, while they are in use. */
    madvise(*base, size_bytes, MADV_NOHUGEPAGE);
    return touch_or_unmap(*base, size_bytes) ? map_error(ENOMEM, size_bytes, err) : 0;
}

/* No MAP_POPULATE here: the advice has to come before the first touch. */
static int map_transparent(unsigned char **base, size_t size_bytes, size_t page_bytes,
                           struct hp_error *err)
{
    size_t wide_bytes = size_bytes + page_bytes;
    unsigned char *wide = mmap(NULL, wide_bytes, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return map_error(errno, size_bytes, err);
    size_t lead_bytes = round_up((uintptr_t)wide, page_bytes) - (uintptr_t)wide;
    *base = wide + lead_bytes;
    if (lead_bytes)
        munmap(wide, lead_bytes);
    munmap(*base + size_bytes, page_bytes - lead_bytes);

    madvise(*base, size_bytes, MADV_HUGEPAGE);
    if (touch_or_unmap(*base, size_bytes))
        return map_error(ENOMEM, size_bytes, err);
    size_t huge_bytes = hp_priv_transparent_bytes(*base, size_bytes);
    if (huge_bytes < size_bytes && !madvise(*base, size_bytes, MADV_COLLAPSE))
        huge_bytes = hp_priv_transparent_bytes(*base, size_bytes);
    if (huge_bytes >= size_bytes)
        return 0;

    munmap(*base, size_bytes);
    char setting[64];
    bool known = !hp_priv_read_text(setting, sizeof setting, THP_DIR "/enabled");
    return hp_priv_fail(err, -ENOMEM, HP_CAUSE_HUGE_PAGES,
                        "write madvise to " THP_DIR "/enabled and 1 to /proc/sys/vm/compact_memory",
                        "only %s of %s became transparent huge pages (the host's setting: %s)",
                        hp_priv_size(huge_bytes).text, hp_priv_size(size_bytes).text,
                        known ? setting : "none");
}

struct reserve {
    char folder[96];
    long free_pages;
    long total_pages;
};

static struct reserve read_reserve(size_t page_bytes, int node)
{
    struct reserve reserve = {.free_pages = 0};
    char parent[48] = "/sys/kernel/mm";
    if (node >= 0)
        snprintf(parent, sizeof parent, "/sys/devices/system/node/node%d", node);
    snprintf(reserve.folder, sizeof reserve.folder, "%s/hugepages/hugepages-%zukB", parent,
             page_bytes / 1024);
    hp_priv_read_number(&reserve.free_pages, "%s/free_hugepages", reserve.folder);
    hp_priv_read_number(&reserve.total_pages, "%s/nr_hugepages", reserve.folder);
    return reserve;
}

static int map_hugetlb(unsigned char **base, size_t size_bytes, size_t page_bytes, int node,
                       struct hp_error *err)
{
    long needed = (long)(size_bytes / page_bytes);
    struct reserve reserve = read_reserve(page_bytes, node);

    /* The kernel reserves from the whole host, and would quietly serve another node's pages. */
    if (node < 0 || reserve.free_pages >= needed) {
        int size_flag = __builtin_ctzll(page_bytes) << MAP_HUGE_SHIFT;
        *base = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                     ANONYMOUS | MAP_POPULATE | MAP_HUGETLB | size_flag, -1, 0);
        if (*base != MAP_FAILED && !touch_or_unmap(*base, size_bytes))
            return 0;
    }

    char where[24] = "the host";
    if (node >= 0)
        snprintf(where, sizeof where, "node %d", node);
    hp_error_set(err, -ENOMEM, HP_CAUSE_HUGE_PAGES, NULL,
                 "cannot get %ld huge pages of %s: %s has %ld free", needed,
                 hp_priv_size(page_bytes).text, where, reserve.free_pages);
    if (reserve.free_pages < needed)
        hp_priv_advise(err, "as root: echo %ld > %s/nr_hugepages",
                       reserve.total_pages + needed - reserve.free_pages, reserve.folder);
    else
        hp_priv_advise(err, "check resv_hugepages, and the cgroup's hugetlb limit and cpuset.mems");
    return -ENOMEM;
}

int hp_priv_arena_map(struct hp_arena *arena, size_t size_bytes, enum hp_pages pages, int node,
                      struct hp_error *err)
{
    size_t page_bytes = hp_priv_pages_bytes(pages);
    size_t whole_bytes = round_up(size_bytes, page_bytes);
    unsigned char *base = NULL;
    int rc;
    if (pages >= HP_PAGES_2MIB)
        rc = map_hugetlb(&base, whole_bytes, page_bytes, node, err);
    else if (!(rc = check_available(whole_bytes, err)))
        rc = pages == HP_PAGES_SMALL ? map_small(&base, whole_bytes, err)
                                     : map_transparent(&base, whole_bytes, page_bytes, err);
    if (!rc)
        *arena = (struct hp_arena){
            .base = base, .size_bytes = whole_bytes, .pages = pages, .owner_pid = getpid()};
    return rc;
}
