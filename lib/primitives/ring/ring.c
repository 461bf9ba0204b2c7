#include <hotpath/ring.h>

#include "base/bits.h"
#include "base/fail.h"
#include "primitives/ring/shape.h"

int hp_priv_ring_plan(struct hp_priv_ring_shape *shape, size_t size_bytes, size_t count,
                      struct hp_error *err)
{
    if (!size_bytes || size_bytes > HP_RING_MAX_SIZE_BYTES || !count)
        return hp_priv_invalid(err,
                               "a ring holds 1 or more messages of 1 byte to %s, not %zu of %zu",
                               hp_priv_size(HP_RING_MAX_SIZE_BYTES).text, count, size_bytes);

    /* No slot straddles more cache lines than it must. */
    size_t stride_bytes = size_bytes + sizeof(uint64_t);
    stride_bytes = stride_bytes <= HP_CACHE_LINE_BYTES
                       ? next_power_of_two(stride_bytes)
                       : round_up(stride_bytes, HP_CACHE_LINE_BYTES);
    uint64_t capacity = next_power_of_two(min_u64(count, HP_RING_MAX_BYTES));
    if (capacity > HP_RING_MAX_BYTES / stride_bytes)
        return hp_priv_invalid(err, "%zu messages of %zu bytes are more than a ring's %s", count,
                               size_bytes, hp_priv_size(HP_RING_MAX_BYTES).text);
    *shape = (struct hp_priv_ring_shape){
        .size_bytes = size_bytes,
        .capacity = capacity,
        .unit_bytes = (uint32_t)stride_bytes,
        .total_bytes = sizeof(struct hp_priv_ring_header) + capacity * stride_bytes,
    };
    return 0;
}

static struct hp_priv_ring_cursor cursor_at(struct hp_priv_ring_header *header, uint64_t position)
{
    struct hp_priv_ring_cursor at = {
        .mask = header->capacity - 1,
        .stride_bytes = header->unit_bytes,
        .size_bytes = (uint32_t)header->size_bytes,
        .first = data_of(header),
        .header = header,
    };
    hp_priv_ring_move(&at, position);
    return at;
}

static uint64_t *mark_at(struct hp_priv_ring_header *header, uint64_t position)
{
    struct hp_priv_ring_cursor at = cursor_at(header, position);
    return hp_priv_ring_mark(&at, at.slot);
}

/* Marks every slot as holding its message of the lap before. */
static void clear(struct hp_priv_ring_header *header)
{
    for (uint64_t at = header->released - header->capacity; at != header->released; at++)
        *mark_at(header, at) = at + 1;
}

/* Each mark names a position of its own slot. The slot before the consumer's holds its last
 * message, or the one of the lap after.
 */
static bool is_sound(struct hp_priv_ring_header *header)
{
    for (uint64_t at = 0; at < header->capacity; at++)
        if (((hp_priv_ring_poll(mark_at(header, at)) - 1) & (header->capacity - 1)) != at)
            return false;
    uint64_t released = hp_priv_ring_released(header);
    uint64_t ahead = hp_priv_ring_poll(mark_at(header, released - 1)) - released;
    return !ahead || ahead == header->capacity || hp_priv_ring_released(header) != released;
}

static const struct hp_priv_ring_kind kind = {
    HP_PRIV_RING_MAGIC, "a fixed-size ring", hp_priv_ring_plan, clear, is_sound, false};

/* The producer's position is stored nowhere. Marks are written in order, so bisection finds it. */
static uint64_t committed_since(struct hp_priv_ring_header *header, uint64_t released)
{
    uint64_t low = 0;
    uint64_t high = header->capacity;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t at = released + middle;
        /* A mark of a later lap counts too: the ends may have moved since `released` was read. */
        if ((int64_t)(hp_priv_ring_poll(mark_at(header, at)) - at) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void attach_ends(struct hp_ring *ring)
{
    struct hp_priv_ring_header *header = ring->link.header;
    uint64_t released = hp_priv_ring_released(header);
    bool both = ring->link.fd < 0;
    struct hp_priv_ring_tuning tuning = hp_priv_ring_tune(header->capacity);
    /* 512 bytes for the consumer and 1 KiB for the producer, where a slot is one line at most. */
    uint64_t ahead = tuning.prefetches && header->unit_bytes <= HP_CACHE_LINE_BYTES
                         ? 512 / header->unit_bytes
                         : 0;
    ring->size_bytes = header->size_bytes;
    ring->capacity = header->capacity;
    if (both || ring->link.end == HP_END_PRODUCER)
        ring->producer = (struct hp_ring_producer){
            .at = cursor_at(header, released + committed_since(header, released)),
            .limit = released + ring->capacity,
            .ahead = ahead ? 2 * ahead : UINT64_MAX,
            .pace = tuning.pace,
            .prefetches_batches = !tuning.rewrites,
        };
    if (both || ring->link.end == HP_END_CONSUMER)
        ring->consumer = (struct hp_ring_consumer){
            .at = cursor_at(header, released),
            .ahead = (uint32_t)ahead,
            .rewrites = tuning.rewrites,
            .waited_at = released,
        };
}

size_t hp_ring_footprint(size_t size_bytes, size_t count)
{
    return hp_priv_ring_footprint(&kind, size_bytes, count);
}

int hp_ring_init(struct hp_ring *ring, struct hp_arena *arena, size_t size_bytes, size_t count,
                 struct hp_error *err)
{
    *ring = (struct hp_ring){0};
    int rc = hp_priv_ring_take(&kind, &ring->link, arena, size_bytes, count, err);
    if (!rc)
        attach_ends(ring);
    return rc;
}

int hp_ring_open(struct hp_ring *ring, const char *name, enum hp_end end, size_t size_bytes,
                 size_t count, const struct hp_ring_opts *opts, struct hp_error *err)
{
    struct hp_priv_ring_request request = {&kind, name, end, size_bytes, count, .opts = opts};
    *ring = (struct hp_ring){0};
    int rc = hp_priv_ring_open(&request, &ring->link, &ring->memory, err);
    if (!rc)
        attach_ends(ring);
    return rc;
}

void hp_ring_close(struct hp_ring *ring)
{
    if (!ring->memory.base)
        return;
    hp_priv_ring_close(&ring->link, &ring->memory);
    *ring = (struct hp_ring){0};
}

void hp_ring_read_stats(const struct hp_ring *ring, struct hp_ring_stats *stats)
{
    struct hp_priv_ring_header *header = ring->link.header;
    hp_priv_ring_read_stats(&ring->link, stats);

    /* Less what was released during the search, so that a stalled observer sees no false peak. */
    uint64_t before = hp_priv_ring_released(header);
    uint64_t committed = committed_since(header, before);
    stats->depth = committed - min_u64(committed, hp_priv_ring_released(header) - before);
}

void hp_priv_ring_restart(struct hp_ring *ring, uint64_t position)
{
    ring->link.header->released = position;
    clear(ring->link.header);
    attach_ends(ring);
}
