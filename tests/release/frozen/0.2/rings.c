/* The rings' calls that work in place on many slots, and the answer "too big". */
#include "../0.1/check.h"

#include <hotpath/msgring.h>
#include <hotpath/ring.h>

static struct hp_ring ring;
static struct hp_msgring messages;

static void write_next(void *slot, void *next)
{
    *(int *)slot = ++*(int *)next;
}

static void add(const void *message, void *sum)
{
    *(int *)sum += *(const int *)message;
}

static void add_size(const void *message, size_t size_bytes, void *sum)
{
    CHECK(*(const char *)message == 'a');
    *(size_t *)sum += size_bytes;
}

int main(void)
{
    int next = 0, sum = 0;
    set_up(1 << 20);
    OK(hp_ring_init(&ring, &arena, sizeof(int), 4, &err));
    CHECK(hp_ring_fill(&ring.producer, 5, write_next, &next) == 4);
    CHECK(hp_ring_offer(&ring.producer, &next, sizeof next) == HP_ROOM_FULL);
    CHECK(hp_ring_drain(&ring.consumer, 3, add, &sum) == 3 && sum == 6);

    struct hp_ring_stats stats;
    CHECK(hp_ring_offer(&ring.producer, "too long", 8) == HP_ROOM_TOO_BIG);
    hp_ring_read_stats(&ring, &stats);
    CHECK(stats.too_big_count == 1 && stats.depth == 1);

    size_t total_bytes = 0;
    OK(hp_msgring_init(&messages, &arena, 8, 256, &err));
    CHECK(hp_msgring_push(&messages.producer, "a", 1) == HP_ROOM_OK);
    CHECK(hp_msgring_push(&messages.producer, "abc", 3) == HP_ROOM_OK);
    CHECK(hp_msgring_drain(&messages.consumer, 9, add_size, &total_bytes) == 2 && total_bytes == 4);
    return 0;
}
