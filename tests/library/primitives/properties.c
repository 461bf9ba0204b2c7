/* Each primitive against the simplest thing that could stand in for it, under random calls. */
#include "test.h"

#include "primitives/ring/shape.h"

#include <hotpath/hist.h>
#include <hotpath/msgring.h>
#include <hotpath/pool.h>
#include <hotpath/ring.h>

#define ROUNDS 60
#define STEPS 3000

/* A queue of messages, each of which is a seed and a size. */
static struct {
    uint64_t seeds[STEPS * 8];
    size_t sizes[STEPS * 8];
    size_t head, tail;
    uint64_t fulls;
} queue;

static unsigned char *spell(unsigned char *bytes, uint64_t seed, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(seed >> i % 8 * 8);
    return bytes;
}

static void enqueue(unsigned char *bytes, size_t size)
{
    queue.seeds[queue.tail] = random_under(4) ? random_u64() : 0;
    queue.sizes[queue.tail] = size;
    spell(bytes, queue.seeds[queue.tail++], size);
}

static void dequeue(const void *bytes, size_t size)
{
    unsigned char wanted[1024];
    assert_true(queue.head < queue.tail);
    assert_int_equal(size, queue.sizes[queue.head]);
    assert_memory_equal(bytes, spell(wanted, queue.seeds[queue.head++], size), size);
}

static void step_ring(struct hp_ring *ring)
{
    static unsigned char batch[8 * 200];
    size_t size = ring->size_bytes;
    size_t depth = queue.tail - queue.head;
    size_t room = ring->capacity - depth;
    size_t count = random_under(8);
    void *slot;
    switch (random_under(4)) {
    case 0:
        slot = hp_ring_reserve(&ring->producer);
        assert_int_equal(slot != NULL, room > 0);
        queue.fulls += !slot;
        if (slot && count) {
            enqueue(slot, size);
            hp_ring_commit(&ring->producer);
        }
        break;
    case 1:
        for (size_t i = 0; i < count && i < room; i++)
            enqueue(batch + i * size, size);
        queue.fulls += count > room;
        assert_int_equal(hp_ring_push_batch(&ring->producer, batch, size, count),
                         count < room ? count : room);
        break;
    case 2:
        assert_int_equal(hp_ring_pop(&ring->consumer, batch, size), depth > 0);
        if (depth)
            dequeue(batch, size);
        break;
    default:
        assert_int_equal(hp_ring_pop_batch(&ring->consumer, batch, size, count),
                         count < depth ? count : depth);
        for (size_t i = 0; i < count && i < depth; i++)
            dequeue(batch + i * size, size);
    }
}

TEST(a_ring_is_a_bounded_queue)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct hp_ring ring;
        struct hp_ring_stats stats;
        assert_ok(hp_ring_init(&ring, test_arena(65536), 1 + random_under(200),
                               1 + random_under(40), &err));
        hp_priv_ring_restart(&ring, 0 - random_under(STEPS));
        queue.head = queue.tail = queue.fulls = 0;
        for (int step = 0; step < STEPS; step++) {
            step_ring(&ring);
            hp_ring_read_stats(&ring, &stats);
            assert_int_equal(stats.depth, queue.tail - queue.head);
            assert_int_equal(stats.full_count, queue.fulls);
        }
    }
}

static size_t queued_bytes(void)
{
    size_t bytes = 0;
    for (size_t i = queue.head; i < queue.tail; i++)
        bytes += (queue.sizes[i] + 8 + 63) / 64 * 64;
    return bytes;
}

static void step_msgring(struct hp_msgring *ring)
{
    size_t size = random_under(ring->max_size_bytes + 3);
    void *room;
    if (random_under(5) < 2) {
        const void *message = hp_msgring_peek(&ring->consumer, &size);
        assert_int_equal(message != NULL, queue.head < queue.tail);
        if (message) {
            dequeue(message, size);
            hp_msgring_release(&ring->consumer);
        }
        return;
    }
    enum hp_room wanted = size > ring->max_size_bytes                        ? HP_ROOM_TOO_BIG
                          : queued_bytes() + size + 8 > ring->capacity_bytes ? HP_ROOM_FULL
                                                                             : HP_ROOM_OK;
    assert_int_equal(hp_msgring_reserve(&ring->producer, size, &room), wanted);
    queue.fulls += wanted == HP_ROOM_FULL;
    if (wanted != HP_ROOM_OK)
        return;

    /* Whatever is not committed is left spelling the marks of the positions that it lies on. */
    for (size_t at = 64; at <= size; at += 64)
        ((uint64_t *)room)[at / 8 - 1] = hp_priv_msgring_tag(ring->producer.next + at) << 32;
    size = random_under(2) ? size : random_under(size + 1);
    if (random_under(8)) {
        enqueue(room, size);
        assert_true(hp_msgring_commit(&ring->producer, size));
    } else {
        hp_msgring_abort(&ring->producer);
    }
}

TEST(a_message_ring_is_a_queue_bounded_in_bytes)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct hp_msgring ring;
        struct hp_ring_stats stats;
        assert_ok(hp_msgring_init(&ring, test_arena(65536), 1 + random_under(1000),
                                  1 + random_under(4000), &err));
        hp_priv_msgring_restart(&ring, 0 - 64 * random_under(STEPS));
        queue.head = queue.tail = queue.fulls = 0;
        for (int step = 0; step < STEPS; step++) {
            step_msgring(&ring);
            hp_msgring_read_stats(&ring, &stats);
            assert_int_equal(stats.depth, queued_bytes());
            assert_int_equal(stats.full_count, queue.fulls);
        }
    }
}

TEST(a_pool_is_a_set_of_separate_objects)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct hp_pool pool;
        unsigned char *out[64], wanted[300];
        size_t count = 0, peak = 0, size = 1 + random_under(300), capacity = 1 + random_under(64);
        struct hp_pool_opts opts = {(size_t)1 << random_under(9)};
        assert_ok(hp_pool_init(&pool, test_arena(65536), size, capacity, &opts, &err));
        for (int step = 0; step < STEPS; step++) {
            if (count && random_under(2)) {
                size_t at = random_under(count);
                assert_memory_equal(out[at], spell(wanted, (uintptr_t)out[at], size), size);
                hp_pool_put(&pool, out[at]);
                out[at] = out[--count];
            } else if (count == capacity) {
                assert_null(hp_pool_get(&pool));
            } else {
                unsigned char *object = hp_pool_get(&pool);
                assert_non_null(object);
                for (size_t i = 0; i < count; i++)
                    assert_true(object + size <= out[i] || out[i] + size <= object);
                assert_int_equal((uintptr_t)object % opts.align_bytes, 0);
                assert_ptr_equal(hp_pool_at(&pool, hp_pool_index(&pool, object)), object);
                out[count++] = spell(object, (uintptr_t)object, size);
            }
            peak = count > peak ? count : peak;
            assert_int_equal(hp_pool_in_use(&pool), count);
            assert_int_equal(hp_pool_high_water(&pool), peak);
        }
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void check_against_sorted(const struct hp_hist *hist, uint64_t *values, size_t count)
{
    struct hp_hist_summary summary;
    uint64_t precision = 1;
    for (unsigned i = 0; i < hist->digits; i++)
        precision *= 10;
    qsort(values, count, sizeof *values, compare);
    assert_true(hp_hist_summarize(hist, &summary));
    assert_int_equal(summary.count, count);
    assert_int_equal(summary.min, values[0]);
    assert_int_equal(summary.max, values[count - 1]);

    size_t overflow = 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        overflow += values[i] > hist->highest;
        sum += (double)values[i];
    }
    assert_int_equal(summary.overflow, overflow);
    double mean = sum / (double)count, slack = mean / (double)precision;
    assert_true(overflow || (summary.mean >= mean - slack && summary.mean <= mean + slack));

    for (int i = 0; i < 30; i++) {
        uint64_t thousandths = random_under(100001), got = 0;
        size_t rank = (count * thousandths + 99999) / 100000;
        uint64_t truth = values[rank ? rank - 1 : 0];
        assert_true(hp_hist_percentile(hist, (double)thousandths / 1000, &got));
        assert_in_range(got, truth,
                        truth > hist->highest ? summary.max : truth + truth / precision);
    }
}

TEST(a_histogram_is_a_sorted_array_to_its_precision)
{
    static uint64_t values[STEPS * 8];
    for (int round = 0; round < ROUNDS; round++) {
        struct hp_hist_opts opts = {1 + (random_u64() >> (1 + random_under(50))),
                                    1 + (unsigned)random_under(3)};
        struct hp_arena *arena = test_arena(4 * hp_hist_footprint(&opts));
        struct hp_hist live, total, interval, merged;
        struct hp_hist *all[] = {&live, &total, &interval, &merged};
        for (size_t i = 0; i < 4; i++)
            assert_ok(hp_hist_init(all[i], arena, &opts, &err));

        size_t count = 0;
        uint64_t least_shift = random_under(40);
        for (uint64_t steps = 1 + random_under(STEPS); steps--;) {
            uint64_t value = random_u64() >> (least_shift + random_under(64 - least_shift));
            uint64_t period = random_under(4) ? 0 : 1 + value / (2 + random_under(6));
            hp_hist_record_corrected(&live, value, period);
            values[count++] = value;
            while (period && (value -= value < period ? value : period) >= period)
                values[count++] = value;
            if (steps % 500 == 0) {
                assert_ok(hp_hist_snapshot(&live, &total, &interval, &err));
                assert_ok(hp_hist_merge(&merged, &interval, &err));
            }
        }
        check_against_sorted(&live, values, count);
        assert_memory_equal(total.memory, live.memory, live.memory_bytes);
        assert_memory_equal(merged.memory, live.memory, live.memory_bytes);
    }
}
