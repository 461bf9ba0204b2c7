#include <hotpath/msgring.h>

#include "base/bits.h"
#include "base/fail.h"
#include "primitives/ring/shape.h"

static int plan(struct hp_priv_ring_shape *shape, size_t max_size_bytes, size_t capacity_bytes,
                struct hp_error *err)
{
    if (!max_size_bytes || max_size_bytes > HP_MSGRING_MAX_SIZE_BYTES || !capacity_bytes ||
        capacity_bytes > HP_MSGRING_MAX_CAPACITY_BYTES)
        return hp_priv_invalid(err,
                               "a message ring's longest message is 1 byte to 1 GiB and its "
                               "capacity 1 byte to 16 GiB, not %zu and %zu bytes",
                               max_size_bytes, capacity_bytes);

    uint64_t longest_bytes = HP_MSGRING_RECORD_BYTES(max_size_bytes);
    uint64_t capacity = next_power_of_two(max_u64(capacity_bytes, longest_bytes));
    uint64_t spare_bytes = longest_bytes - HP_CACHE_LINE_BYTES;
    *shape = (struct hp_priv_ring_shape){
        .size_bytes = max_size_bytes,
        .capacity = capacity,
        .unit_bytes = HP_CACHE_LINE_BYTES,
        .total_bytes = sizeof(struct hp_priv_ring_header) + capacity + spare_bytes,
    };
    return 0;
}

static struct hp_priv_msgring_view view_of(struct hp_priv_ring_header *header)
{
    return (struct hp_priv_msgring_view){data_of(header), header, header->capacity - 1};
}

/* Only the first mark matters: each commit sees to the one after it. */
static void clear(struct hp_priv_ring_header *header)
{
    struct hp_priv_msgring_view view = view_of(header);
    *hp_priv_msgring_mark(&view, header->released) = ~hp_priv_msgring_tag(header->released) << 32;
}

/* Follows the records to the first position that has none. Beside running ends it can read a word
 * that has become payload, but then the consumer has passed it, and the walk catches up.
 */
__attribute__((no_sanitize("thread"))) static uint64_t find_end(struct hp_priv_ring_header *header,
                                                                uint64_t *released, bool *damaged)
{
    struct hp_priv_msgring_view view = view_of(header);
    uint64_t at = *released = hp_priv_ring_released(header);
    *damaged = false;
    for (uint64_t steps = header->capacity / HP_CACHE_LINE_BYTES; steps; steps--) {
        uint64_t mark = *(volatile uint64_t *)hp_priv_msgring_mark(&view, at);
#ifdef __aarch64__
        __asm__ __volatile__("dmb ishld" ::: "memory");
#endif
        *released = hp_priv_ring_released(header);
        if ((int64_t)(*released - at) > 0) {
            at = *released;
            continue;
        }
        if (mark >> 32 != hp_priv_msgring_tag(at))
            break;
        uint64_t next = at + HP_MSGRING_RECORD_BYTES((uint32_t)mark);
        *damaged = (uint32_t)mark > header->size_bytes || next - *released > header->capacity;
        if (*damaged)
            break;
        at = next;
    }
    return at;
}

static bool is_sound(struct hp_priv_ring_header *header)
{
    uint64_t released;
    bool damaged = hp_priv_ring_released(header) % HP_CACHE_LINE_BYTES;
    if (!damaged)
        find_end(header, &released, &damaged);
    return !damaged;
}

static const struct hp_priv_ring_kind kind = {
    HP_PRIV_MSGRING_MAGIC, "a message ring", plan, clear, is_sound, false};

static void attach_ends(struct hp_msgring *ring)
{
    struct hp_priv_ring_header *header = ring->link.header;
    uint64_t released;
    bool damaged;
    uint64_t end = find_end(header, &released, &damaged);
    bool both = ring->link.fd < 0;
    struct hp_priv_ring_tuning tuning = hp_priv_ring_tune(header->capacity / HP_CACHE_LINE_BYTES);
    ring->max_size_bytes = header->size_bytes;
    ring->capacity_bytes = header->capacity;
    if (both || ring->link.end == HP_END_PRODUCER)
        ring->producer = (struct hp_msgring_producer){.view = view_of(header),
                                                      .next = end,
                                                      .limit = released + header->capacity,
                                                      .max_size_bytes = header->size_bytes,
                                                      .pace = tuning.pace};
    if (both || ring->link.end == HP_END_CONSUMER)
        ring->consumer = (struct hp_msgring_consumer){.view = view_of(header),
                                                      .next = released,
                                                      .waited_at = released,
                                                      .rewrites = tuning.rewrites};
}

size_t hp_msgring_footprint(size_t max_size_bytes, size_t capacity_bytes)
{
    return hp_priv_ring_footprint(&kind, max_size_bytes, capacity_bytes);
}

int hp_msgring_init(struct hp_msgring *ring, struct hp_arena *arena, size_t max_size_bytes,
                    size_t capacity_bytes, struct hp_error *err)
{
    *ring = (struct hp_msgring){0};
    int rc = hp_priv_ring_take(&kind, &ring->link, arena, max_size_bytes, capacity_bytes, err);
    if (!rc)
        attach_ends(ring);
    return rc;
}

int hp_priv_msgring_open(struct hp_msgring *ring, struct hp_priv_ring_request request,
                         struct hp_error *err)
{
    request.kind = &kind;
    *ring = (struct hp_msgring){0};
    int rc = hp_priv_ring_open(&request, &ring->link, &ring->memory, err);
    if (!rc)
        attach_ends(ring);
    return rc;
}

int hp_msgring_open(struct hp_msgring *ring, const char *name, enum hp_end end,
                    size_t max_size_bytes, size_t capacity_bytes, const struct hp_ring_opts *opts,
                    struct hp_error *err)
{
    struct hp_priv_ring_request request = {&kind,          name,           end,
                                           max_size_bytes, capacity_bytes, .opts = opts};
    return hp_priv_msgring_open(ring, request, err);
}

struct hp_msgring_consumer hp_priv_msgring_walker(const struct hp_msgring *ring)
{
    struct hp_priv_ring_header *header = ring->link.header;
    return (struct hp_msgring_consumer){.view = view_of(header),
                                        .next = hp_priv_ring_released(header)};
}

void hp_msgring_close(struct hp_msgring *ring)
{
    if (!ring->memory.base)
        return;
    hp_priv_ring_close(&ring->link, &ring->memory);
    *ring = (struct hp_msgring){0};
}

void hp_msgring_read_stats(const struct hp_msgring *ring, struct hp_ring_stats *stats)
{
    uint64_t released;
    bool damaged;
    hp_priv_ring_read_stats(&ring->link, stats);
    uint64_t end = find_end(ring->link.header, &released, &damaged);
    stats->depth = end - released;
}

void hp_priv_msgring_restart(struct hp_msgring *ring, uint64_t position)
{
    ring->link.header->released = position;
    clear(ring->link.header);
    attach_ends(ring);
}
