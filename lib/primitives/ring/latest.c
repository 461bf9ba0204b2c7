#include <hotpath/latest.h>

#include "base/bits.h"
#include "base/fail.h"
#include "os/shared.h"
#include "primitives/ring/shape.h"

/* The spares start this much after the slots end, beyond what a reader's processor prefetches. */
#define GAP_BYTES HP_APART_BYTES

static int plan(struct hp_priv_ring_shape *shape, size_t size_bytes, size_t count,
                struct hp_error *err)
{
    size_t stride_bytes = round_up(size_bytes + sizeof(uint64_t), HP_CACHE_LINE_BYTES);
    if (!size_bytes || size_bytes > HP_LATEST_MAX_SIZE_BYTES || !count ||
        count > HP_LATEST_MAX_BYTES / 2 / stride_bytes)
        return hp_priv_invalid(err,
                               "a table holds 1 or more values of 1 byte to 1 MiB, in up to 1 TiB, "
                               "not %zu of %zu bytes",
                               count, size_bytes);
    *shape = (struct hp_priv_ring_shape){
        .size_bytes = size_bytes,
        .capacity = count,
        .unit_bytes = (uint32_t)stride_bytes,
        .total_bytes = sizeof(struct hp_priv_ring_header) + 2 * count * stride_bytes + GAP_BYTES,
    };
    return 0;
}

static size_t spare_words_of(const struct hp_priv_ring_header *header)
{
    return (header->capacity * header->unit_bytes + GAP_BYTES) / sizeof(uint64_t);
}

static uint64_t *slot_of(const struct hp_priv_ring_header *header, size_t index)
{
    return (uint64_t *)(void *)(data_of(header) + index * header->unit_bytes);
}

static void clear(struct hp_priv_ring_header *header)
{
    memset(data_of(header), 0, 2 * header->capacity * header->unit_bytes + GAP_BYTES);
}

/* The spare is level with its slot or one write behind, and the two are never both odd, on which
 * a reader would spin for ever. A slot that changes meanwhile has a live writer.
 */
static bool is_sound(struct hp_priv_ring_header *header)
{
    for (size_t index = 0; index < header->capacity; index++) {
        const uint64_t *slot = slot_of(header, index);
        uint64_t mark = hp_priv_seqlock_mark(slot);
        uint64_t spare = hp_priv_seqlock_mark(slot + spare_words_of(header));
        bool agree = spare <= mark && mark <= INT64_MAX &&
                     (mark % 2 ? mark - spare == 1 : mark - spare <= 2);
        if (!agree && hp_priv_seqlock_mark(slot) == mark)
            return false;
    }
    return true;
}

static const struct hp_priv_ring_kind kind = {
    HP_PRIV_LATEST_MAGIC,  "a table of latest values", plan, clear, is_sound,
    .many_consumers = true};

/* A write needs a spare that is up to date, so finish what a dead writer began there. */
static void repair_spares(struct hp_latest *latest)
{
    for (size_t index = 0; index < latest->count; index++) {
        uint64_t *slot = slot_of(latest->link.header, index);
        uint64_t *spare = slot + latest->spare_words;
        uint64_t mark = hp_priv_seqlock_mark(slot);
        if (mark % 2 == 0 && hp_priv_seqlock_mark(spare) != mark)
            hp_priv_seqlock_write(spare, mark / 2, slot + 1, latest->size_bytes);
    }
}

static void attach(struct hp_latest *latest)
{
    const struct hp_priv_ring_header *header = latest->link.header;
    latest->size_bytes = header->size_bytes;
    latest->count = header->capacity;
    latest->first = slot_of(header, 0);
    latest->stride_words = header->unit_bytes / sizeof(uint64_t);
    latest->spare_words = spare_words_of(header);
    if (latest->link.end == HP_END_PRODUCER) {
        latest->writable_count = latest->count;
        repair_spares(latest);
    }
}

size_t hp_latest_footprint(size_t size_bytes, size_t count)
{
    return hp_priv_ring_footprint(&kind, size_bytes, count);
}

int hp_latest_init(struct hp_latest *latest, struct hp_arena *arena, size_t size_bytes,
                   size_t count, struct hp_error *err)
{
    *latest = (struct hp_latest){0};
    int rc = hp_priv_ring_take(&kind, &latest->link, arena, size_bytes, count, err);
    if (!rc)
        attach(latest);
    return rc;
}

int hp_latest_open(struct hp_latest *latest, const char *name, enum hp_end end, size_t size_bytes,
                   size_t count, const struct hp_ring_opts *opts, struct hp_error *err)
{
    struct hp_priv_ring_request request = {&kind, name, end, size_bytes, count, .opts = opts};
    *latest = (struct hp_latest){0};
    int rc = hp_priv_ring_open(&request, &latest->link, &latest->memory, err);
    if (!rc)
        attach(latest);
    return rc;
}

void hp_latest_close(struct hp_latest *latest)
{
    if (!latest->memory.base)
        return;
    hp_priv_ring_close(&latest->link, &latest->memory);
    *latest = (struct hp_latest){0};
}

enum hp_end_state hp_latest_writer_state(const struct hp_latest *latest)
{
    return hp_priv_ring_state(&latest->link, HP_END_PRODUCER);
}

bool hp_latest_is_removed(const struct hp_latest *latest)
{
    return hp_priv_shared_is_removed(latest->link.fd);
}

void hp_latest_read_stats(const struct hp_latest *latest, struct hp_ring_stats *stats)
{
    hp_priv_ring_read_stats(&latest->link, stats);
}
