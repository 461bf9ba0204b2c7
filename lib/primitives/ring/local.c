/* A ring's memory, taken from an arena. */
#include "host/arena/arena.h"
#include "primitives/ring/shape.h"

#include <string.h>

_Static_assert(sizeof(struct hp_priv_ring_header) == 384, "the file format fixes the header");

size_t hp_priv_ring_footprint(const struct hp_priv_ring_kind *kind, size_t size_bytes,
                              size_t capacity)
{
    struct hp_priv_ring_shape shape;
    return kind->plan(&shape, size_bytes, capacity, NULL) ? 0 : shape.total_bytes + HP_APART_BYTES;
}

void hp_priv_ring_format(const struct hp_priv_ring_kind *kind, struct hp_priv_ring_header *header,
                         const struct hp_priv_ring_shape *shape)
{
    memset(header, 0, sizeof *header);
    memcpy(header->magic, kind->magic, sizeof header->magic);
    header->version = HP_PRIV_RING_VERSION;
    header->unit_bytes = shape->unit_bytes;
    header->size_bytes = shape->size_bytes;
    header->capacity = shape->capacity;
    kind->clear(header);
}

int hp_priv_ring_take(const struct hp_priv_ring_kind *kind, struct hp_priv_ring_link *link,
                      struct hp_arena *arena, size_t size_bytes, size_t capacity,
                      struct hp_error *err)
{
    struct hp_priv_ring_shape shape;
    void *memory;
    int rc = kind->plan(&shape, size_bytes, capacity, err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, shape.total_bytes, HP_APART_BYTES, kind->name, err);
    if (rc)
        return rc;
    *link = (struct hp_priv_ring_link){.header = memory, .fd = -1};
    link->too_big_count = &link->header->too_big_count;
    hp_priv_ring_format(kind, link->header, &shape);
    return 0;
}

void hp_priv_ring_count_too_big(struct hp_priv_ring_header *header)
{
    hp_priv_ring_add_too_big(header ? &header->too_big_count : NULL);
}

void hp_priv_ring_add_too_big(uint64_t *count)
{
    if (count)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}
