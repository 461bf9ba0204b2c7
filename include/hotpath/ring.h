/* Single-producer, single-consumer ring of fixed-size messages. Wait-free at both ends.
 *
 * Each slot ends in a sequence word. The consumer polls that word and never writes the slot, and
 * the producer reads the consumer's position only when its last copy says full. So a message of
 * up to 56 bytes moves one cache line between the cores.
 *
 * Threads: one at a time uses ring.producer, and one ring.consumer. Any may read the statistics.
 * Lifetime: the arena owns an initialised ring's memory; an opened one needs hp_ring_close().
 */
#ifndef HP_RING_H
#define HP_RING_H

#include <hotpath/ring_common.h>

#include <string.h>

HP_BEGIN_DECLS

#define HP_RING_MAX_SIZE_BYTES ((size_t)1 << 30)
#define HP_RING_MAX_BYTES ((size_t)1 << 40)

/* Where an end is. The next slot is found after each message, so that none waits for that. */
struct hp_priv_ring_cursor {
    unsigned char *slot;
    uint64_t next; /* its position */
    uint64_t mask;
    uint32_t stride_bytes;
    uint32_t size_bytes;
    unsigned char *first;
    struct hp_priv_ring_header *header;
};

struct HP_ALIGNED(HP_APART_BYTES) hp_ring_producer {
    struct hp_priv_ring_cursor at;
    uint64_t limit; /* the first position that was not free at the last look */
};

struct HP_ALIGNED(HP_APART_BYTES) hp_ring_consumer {
    struct hp_priv_ring_cursor at;
};

/* Pass the ends' addresses to the hot calls, and read the three fields after them. */
struct hp_ring {
    struct hp_ring_producer producer;
    struct hp_ring_consumer consumer;
    size_t size_bytes;
    size_t capacity;        /* count, rounded up to a power of two; every slot is usable */
    struct hp_arena memory; /* what an opened ring got: locked, node and pages */
    struct hp_priv_ring_link link;
};

/* Cold. The arena bytes that hp_ring_init() needs at most, or 0 if it would refuse the values. */
size_t hp_ring_footprint(size_t size_bytes, size_t count);

/* Cold. Makes a ring of at least count messages of size_bytes, each aligned for any type of that
 * size, up to 64. Returns 0, or leaves arena as it was and returns:
 *   -EINVAL  zero size or count, or above HP_RING_MAX_SIZE_BYTES or HP_RING_MAX_BYTES
 *   -ENOSPC  arena too small; err says how many bytes are missing
 */
HP_MUST_USE int hp_ring_init(struct hp_ring *ring, struct hp_arena *arena, size_t size_bytes,
                             size_t count, struct hp_error *err);

/* Cold. Takes one end of the ring with this name, and goes on where the last holder stopped. Makes
 * the ring if there is none, unless size_bytes or count is 0, which accepts whatever it has.
 * A forked child inherits neither the memory nor the end. Returns 0, an arena's error, or:
 *   -ENOENT  no such ring, and too little given to make one
 *   -EBUSY   a live process holds that end
 *   -EEXIST  the ring has another size or capacity
 *   -EPROTO  the file is foreign, cut, damaged or of a newer version
 *   -ENOSPC  the file system is too small
 */
HP_MUST_USE int hp_ring_open(struct hp_ring *ring, const char *name, enum hp_end end,
                             size_t size_bytes, size_t count, const struct hp_ring_opts *opts,
                             struct hp_error *err);

/* Cold. Gives up an opened ring's end. Does nothing for an initialised ring. */
void hp_ring_close(struct hp_ring *ring);

/* Cold. Reads what the ends write anyway, so they do no work for it. */
void hp_ring_read_stats(const struct hp_ring *ring, struct hp_ring_stats *stats);

static inline unsigned char *hp_priv_ring_slot(const struct hp_priv_ring_cursor *at,
                                               uint64_t position)
{
    return at->first + (position & at->mask) * at->stride_bytes;
}

static inline void hp_priv_ring_move(struct hp_priv_ring_cursor *at, uint64_t position)
{
    at->next = position;
    at->slot = hp_priv_ring_slot(at, position);
}

/* A slot's last word, which holds its position plus one once it is committed. */
static inline uint64_t *hp_priv_ring_mark(const struct hp_priv_ring_cursor *at, unsigned char *slot)
{
    return (uint64_t *)(void *)(slot + at->stride_bytes) - 1;
}

static inline bool hp_priv_ring_holds(const struct hp_priv_ring_cursor *at, unsigned char *slot,
                                      uint64_t position)
{
    return hp_priv_ring_poll(hp_priv_ring_mark(at, slot)) == position + 1;
}

static inline uint64_t hp_priv_ring_room(struct hp_ring_producer *producer, uint64_t wanted)
{
    if (HP_UNLIKELY(producer->limit - producer->at.next < wanted))
        producer->limit = hp_priv_ring_released(producer->at.header) + producer->at.mask + 1;
    return producer->limit - producer->at.next;
}

/* Hot. The next slot to fill, or NULL if the ring is full. Until the commit, it returns the same
 * slot again, so a reservation is dropped by not committing it.
 */
static inline void *hp_ring_reserve(struct hp_ring_producer *producer)
{
    if (HP_LIKELY(hp_priv_ring_room(producer, 1)))
        return producer->at.slot;
    hp_priv_ring_count_full(producer->at.header);
    return NULL;
}

/* Hot. Publishes the reserved slot. */
static inline void hp_ring_commit(struct hp_ring_producer *producer)
{
    const struct hp_priv_ring_cursor at = producer->at;
    hp_priv_ring_publish(hp_priv_ring_mark(&at, at.slot), at.next + 1);
    producer->at.next = at.next + 1;
    producer->at.slot = hp_priv_ring_slot(&at, at.next + 1);
}

/* Hot. The oldest message, or NULL if the ring is empty. It stays valid until the release. */
static inline const void *hp_ring_peek(const struct hp_ring_consumer *consumer)
{
    const struct hp_priv_ring_cursor at = consumer->at;
    return hp_priv_ring_holds(&at, at.slot, at.next) ? at.slot : NULL;
}

/* Hot. Frees the message that was peeked. */
static inline void hp_ring_release(struct hp_ring_consumer *consumer)
{
    hp_priv_ring_release(consumer->at.header, ++consumer->at.next);
    hp_priv_ring_move(&consumer->at, consumer->at.next);
}

/* The copying calls take the size, so that a sizeof compiles to a few moves. They move nothing if
 * it is above the ring's.
 */

/* Hot. Copies one message in. False if the ring is full. */
HP_MUST_USE static inline bool hp_ring_push(struct hp_ring_producer *producer, const void *message,
                                            size_t size_bytes)
{
    void *slot = size_bytes <= producer->at.size_bytes ? hp_ring_reserve(producer) : NULL;
    if (HP_UNLIKELY(!slot))
        return false;
    memcpy(slot, message, size_bytes);
    hp_ring_commit(producer);
    return true;
}

/* Hot. Copies one message out. False if the ring is empty. */
HP_MUST_USE static inline bool hp_ring_pop(struct hp_ring_consumer *consumer, void *message,
                                           size_t size_bytes)
{
    const void *slot = size_bytes <= consumer->at.size_bytes ? hp_ring_peek(consumer) : NULL;
    if (!slot)
        return false;
    memcpy(message, slot, size_bytes);
    hp_ring_release(consumer);
    return true;
}

/* Hot. Copies in as many of an array's first count messages as fit, and returns how many. Fewer
 * than count is one "full" answer.
 */
HP_MUST_USE static inline size_t hp_ring_push_batch(struct hp_ring_producer *producer,
                                                    const void *messages, size_t size_bytes,
                                                    size_t count)
{
    if (HP_UNLIKELY(size_bytes > producer->at.size_bytes))
        return 0;
    uint64_t room = hp_priv_ring_room(producer, count);
    if (HP_UNLIKELY(room < count)) {
        hp_priv_ring_count_full(producer->at.header);
        count = room;
    }
    /* A local copy stays in registers, where the handle would be reloaded after every store. */
    const struct hp_priv_ring_cursor at = producer->at;
    /* Stores miss one after another, where prefetches miss all at once. */
    for (size_t i = 0; i < count; i++)
        hp_priv_prefetch_for_write(hp_priv_ring_slot(&at, at.next + i));
    for (size_t i = 0; i < count; i++) {
        unsigned char *slot = hp_priv_ring_slot(&at, at.next + i);
        memcpy(slot, (const unsigned char *)messages + i * size_bytes, size_bytes);
        hp_priv_ring_publish(hp_priv_ring_mark(&at, slot), at.next + i + 1);
    }
    hp_priv_ring_move(&producer->at, at.next + count);
    return count;
}

/* Hot. Copies out up to count messages into an array, and returns how many. */
HP_MUST_USE static inline size_t hp_ring_pop_batch(struct hp_ring_consumer *consumer,
                                                   void *messages, size_t size_bytes, size_t count)
{
    if (HP_UNLIKELY(size_bytes > consumer->at.size_bytes))
        return 0;
    const struct hp_priv_ring_cursor at = consumer->at;
    /* The marks first, with no store between them, so that their misses overlap. */
    size_t ready = 0;
    while (ready < count &&
           hp_priv_ring_holds(&at, hp_priv_ring_slot(&at, at.next + ready), at.next + ready))
        ready++;
    for (size_t i = 0; i < ready; i++)
        memcpy((unsigned char *)messages + i * size_bytes, hp_priv_ring_slot(&at, at.next + i),
               size_bytes);
    if (ready) {
        hp_priv_ring_release(at.header, at.next + ready);
        hp_priv_ring_move(&consumer->at, at.next + ready);
    }
    return ready;
}

/* The waits spin on `pause` until hp_clock_now_ns() reaches deadline_ns, which they notice within
 * about two microseconds. UINT64_MAX waits for ever.
 */

/* Hot. hp_ring_reserve(), waiting for room. Only running out of time is a "full" answer. */
static inline void *hp_ring_reserve_until(struct hp_ring_producer *producer,
                                          const struct hp_clock *clock, uint64_t deadline_ns)
{
    const struct hp_priv_ring_cursor *at = &producer->at;
    if (HP_UNLIKELY(producer->limit == at->next))
        hp_priv_ring_await_released(at->header, at->next - at->mask, clock, deadline_ns);
    return hp_ring_reserve(producer);
}

/* Hot. hp_ring_peek(), waiting for a message. */
static inline const void *hp_ring_peek_until(const struct hp_ring_consumer *consumer,
                                             const struct hp_clock *clock, uint64_t deadline_ns)
{
    const struct hp_priv_ring_cursor *at = &consumer->at;
    const void *message = hp_ring_peek(consumer);
    if (message)
        return message;
    hp_priv_ring_await_mark(hp_priv_ring_mark(at, at->slot), at->next + 1, UINT64_MAX, clock,
                            deadline_ns);
    return hp_ring_peek(consumer);
}

HP_END_DECLS

#endif
