#include <hotpath/broadcast.h>

#include "base/bits.h"
#include "os/shared.h"
#include "primitives/ring/shape.h"

/* Two slots at least, so that a writer who dies leaves a whole message. */
static int plan(struct hp_priv_ring_shape *shape, size_t size_bytes, size_t count,
                struct hp_error *err)
{
    return hp_priv_ring_plan(shape, size_bytes, count == 1 ? 2 : count, err);
}

static struct hp_priv_broadcast_cursor cursor_of(const struct hp_priv_ring_header *header)
{
    return (struct hp_priv_broadcast_cursor){.mask = header->capacity - 1,
                                             .stride_words = header->unit_bytes / 8,
                                             .size_bytes = (uint32_t)header->size_bytes,
                                             .first = (uint64_t *)(void *)data_of(header)};
}

static uint64_t mark_at(struct hp_priv_broadcast_cursor at, uint64_t position)
{
    hp_priv_broadcast_move(&at, position);
    return hp_priv_seqlock_mark(at.slot);
}

/* Needs a mark that is not 0. */
static uint64_t position_of(uint64_t mark)
{
    return (mark - 1) / 2;
}

/* How many messages are whole: at least as many as when the call began. The writer stores that
 * nowhere, but the marks of a lap are written in order, so bisection finds it.
 */
static uint64_t find_end(struct hp_priv_broadcast_cursor at)
{
    uint64_t first_mark = mark_at(at, 0);
    uint64_t low = first_mark ? position_of(first_mark) : 0;
    uint64_t high = low + at.mask + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (mark_at(at, middle) >= 2 * (middle + 1))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t find_oldest(struct hp_priv_broadcast_cursor at)
{
    uint64_t end = find_end(at);
    return end <= at.mask ? 0 : end - at.mask - (mark_at(at, end) <= 2 * end);
}

static void clear(struct hp_priv_ring_header *header)
{
    memset(data_of(header), 0, header->capacity * header->unit_bytes);
}

/* Each mark names a position of its own slot, within a lap of a writer who may be running. */
static bool is_sound(struct hp_priv_ring_header *header)
{
    struct hp_priv_broadcast_cursor at = cursor_of(header);
    uint64_t end = find_end(at);
    uint64_t highest = 0;
    for (uint64_t slot = 0; slot <= at.mask; slot++) {
        uint64_t mark = mark_at(at, slot);
        if (mark ? (position_of(mark) & at.mask) != slot || mark / 2 + header->capacity < end ||
                       mark > INT64_MAX
                 : slot < end)
            return false;
        highest = max_u64(highest, mark);
    }
    return highest <= 2 * find_end(at) + 1;
}

static const struct hp_priv_ring_kind kind = {
    HP_PRIV_BROADCAST_MAGIC, "a broadcast", plan, clear, is_sound, .many_consumers = true};

static void attach(struct hp_broadcast *broadcast)
{
    const struct hp_priv_ring_header *header = broadcast->link.header;
    broadcast->size_bytes = header->size_bytes;
    broadcast->capacity = header->capacity;
    if (broadcast->link.end == HP_END_PRODUCER) {
        broadcast->writer.at = cursor_of(header);
        hp_priv_broadcast_move(&broadcast->writer.at, find_end(broadcast->writer.at));
    }
    broadcast->writer.at.too_big_count = broadcast->link.too_big_count;
}

size_t hp_broadcast_footprint(size_t size_bytes, size_t count)
{
    return hp_priv_ring_footprint(&kind, size_bytes, count);
}

int hp_broadcast_init(struct hp_broadcast *broadcast, struct hp_arena *arena, size_t size_bytes,
                      size_t count, struct hp_error *err)
{
    *broadcast = (struct hp_broadcast){0};
    int rc = hp_priv_ring_take(&kind, &broadcast->link, arena, size_bytes, count, err);
    if (!rc)
        attach(broadcast);
    return rc;
}

int hp_broadcast_open(struct hp_broadcast *broadcast, const char *name, enum hp_end end,
                      size_t size_bytes, size_t count, const struct hp_ring_opts *opts,
                      struct hp_error *err)
{
    struct hp_priv_ring_request request = {&kind, name, end, size_bytes, count, .opts = opts};
    *broadcast = (struct hp_broadcast){0};
    int rc = hp_priv_ring_open(&request, &broadcast->link, &broadcast->memory, err);
    if (!rc)
        attach(broadcast);
    return rc;
}

void hp_broadcast_close(struct hp_broadcast *broadcast)
{
    if (!broadcast->memory.base)
        return;
    hp_priv_ring_close(&broadcast->link, &broadcast->memory);
    *broadcast = (struct hp_broadcast){0};
}

enum hp_end_state hp_broadcast_writer_state(const struct hp_broadcast *broadcast)
{
    return hp_priv_ring_state(&broadcast->link, HP_END_PRODUCER);
}

bool hp_broadcast_is_removed(const struct hp_broadcast *broadcast)
{
    return hp_priv_shared_is_removed(broadcast->link.fd);
}

void hp_broadcast_read_stats(const struct hp_broadcast *broadcast, struct hp_ring_stats *stats)
{
    hp_priv_ring_read_stats(&broadcast->link, stats);
}

uint64_t hp_broadcast_join(struct hp_broadcast_reader *reader, const struct hp_broadcast *broadcast,
                           enum hp_join from)
{
    struct hp_priv_broadcast_cursor at = cursor_of(broadcast->link.header);
    hp_priv_broadcast_move(&at, from == HP_JOIN_OLDEST ? find_oldest(at) : find_end(at));
    at.too_big_count = broadcast->link.too_big_count;
    *reader = (struct hp_broadcast_reader){.at = at};
    return at.next;
}

/* The oldest message is the next to be overwritten. A reader that loses that race too gives up
 * another quarter of the capacity, or it might never catch a fast writer.
 */
void hp_priv_broadcast_skip(struct hp_broadcast_reader *reader, unsigned tries)
{
    struct hp_priv_broadcast_cursor *at = &reader->at;
    uint64_t margin = at->mask * tries / HP_PRIV_BROADCAST_TRIES;
    uint64_t position = max_u64(find_oldest(*at) + margin, at->next + 1);
    reader->skipped += position - at->next;
    hp_priv_broadcast_move(at, position);
}
