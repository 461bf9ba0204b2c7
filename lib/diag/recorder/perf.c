/* A perf event of the calling thread, and the ring that the kernel writes its records to. */
#include "base/bits.h"
#include "diag/recorder/recorder.h"
#include "os/os.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHIFT_TRIES 16

int hp_priv_perf_open(struct source *source, struct perf_event_attr *attributes, int ring_fd)
{
    attributes->size = sizeof *attributes;
    attributes->sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME;
    attributes->sample_id_all = 1;
    attributes->use_clockid = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    /* Nobody waits on the ring, and each wake-up is an interrupt on the watched CPU. */
    attributes->watermark = 1;
    attributes->wakeup_watermark = INT32_MAX;
    int fd = (int)syscall(SYS_perf_event_open, attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &source->id) ||
        (ring_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd))) {
        int error = errno;
        close(fd);
        return error;
    }
    source->fd = fd;
    return 0;
}

int hp_priv_perf_map(struct perf_event_mmap_page **map, int fd, size_t ring_bytes)
{
    void *memory =
        mmap(NULL, hp_priv_page_bytes() + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *map = memory == MAP_FAILED ? NULL : memory;
    return *map ? 0 : errno;
}

void hp_priv_perf_unmap(struct perf_event_mmap_page *map, size_t ring_bytes)
{
    if (map)
        munmap(map, hp_priv_page_bytes() + ring_bytes);
}

void hp_priv_perf_copy(const struct perf_event_mmap_page *map, uint64_t at, void *to,
                       size_t size_bytes)
{
    const char *ring = (const char *)map + map->data_offset;
    size_t offset = at & (map->data_size - 1);
    size_t first_bytes = min_u64(size_bytes, map->data_size - offset);
    memcpy(to, ring + offset, first_bytes);
    memcpy((char *)to + first_bytes, ring, size_bytes - first_bytes);
}

/* /proc/self/timens_offsets would not do: it is of the namespace that children will get. So a fault
 * is caused between two readings of the clock, and the narrowest of several tries is believed.
 */
int hp_priv_perf_measure_shift(struct perf_event_mmap_page *map, int64_t *shift_ns)
{
    size_t page_bytes = hp_priv_page_bytes();
    char *page = mmap(NULL, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return errno;
    munlock(page, page_bytes);
    uint64_t best_ns = UINT64_MAX;
    for (int i = 0; i < SHIFT_TRIES; i++) {
        struct {
            struct perf_event_header header;
            uint64_t id, time_ns;
        } note;
        madvise(page, page_bytes, MADV_DONTNEED);
        uint64_t before_ns = monotonic_ns();
        uint64_t at = __atomic_load_n(&map->data_head, __ATOMIC_SEQ_CST);
        (void)*(volatile char *)page;
        uint64_t head = __atomic_load_n(&map->data_head, __ATOMIC_SEQ_CST);
        uint64_t width_ns = monotonic_ns() - before_ns;
        hp_priv_perf_copy(map, at, &note, sizeof note);
        __atomic_store_n(&map->data_tail, head, __ATOMIC_SEQ_CST);
        if (head == at || note.header.type != PERF_RECORD_SAMPLE || width_ns >= best_ns)
            continue;
        best_ns = width_ns;
        bool is_within = note.time_ns - before_ns <= width_ns;
        *shift_ns = is_within ? 0 : (int64_t)(before_ns + width_ns / 2 - note.time_ns);
    }
    munmap(page, page_bytes);
    return best_ns == UINT64_MAX ? ENODATA : 0;
}

void hp_priv_perf_measure_offset(struct hp_priv_recorder *self)
{
    int64_t offset_ns = hp_clock_measure_offset(self->clock).offset_ns + self->shift_ns;
    self->offsets[0] = self->offsets[1];
    self->offsets[1] =
        (struct offset){hp_clock_now_ns(self->clock) - (uint64_t)offset_ns, offset_ns};
}

/* While NTP slews the kernel's clock, the offset moves by up to 0.8 ms between two drains. */
uint64_t hp_priv_perf_time_ns(const struct hp_priv_recorder *self, uint64_t kernel_ns)
{
    const struct offset before = self->offsets[0], now = self->offsets[1];
    double share = kernel_ns <= before.kernel_ns ? 0
                   : kernel_ns >= now.kernel_ns  ? 1
                                                 : (double)(kernel_ns - before.kernel_ns) /
                                                      (double)(now.kernel_ns - before.kernel_ns);
    return kernel_ns + (uint64_t)(before.offset_ns +
                                  (int64_t)(share * (double)(now.offset_ns - before.offset_ns)));
}
