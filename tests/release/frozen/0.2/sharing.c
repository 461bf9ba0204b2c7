/* Calls every function of the broadcast, the latest values and the fan-in. */
#include "../0.1/check.h"

#include <hotpath/broadcast.h>
#include <hotpath/fanin.h>
#include <hotpath/latest.h>

#include <unistd.h>

static char name[32];

static void use_broadcast(void)
{
    struct hp_broadcast broadcast;
    struct hp_broadcast_reader reader;
    uint64_t message = 0, lost = 0;
    OK(hp_broadcast_init(&broadcast, &arena, 8, 2, &err));
    CHECK(broadcast.size_bytes == 8 && broadcast.capacity == 2);
    CHECK(hp_broadcast_join(&reader, &broadcast, HP_JOIN_NEXT) == 0);
    for (uint64_t i = 1; i <= 3; i++)
        CHECK(hp_broadcast_write(&broadcast.writer, &i, sizeof i));
    CHECK(hp_broadcast_read(&reader, &message, sizeof message, &lost) && message == 2 && lost == 1);
    CHECK(hp_broadcast_join(&reader, &broadcast, HP_JOIN_OLDEST) == 1);

    OK(hp_broadcast_open(&broadcast, name, HP_END_CONSUMER, 8, 2, NULL, &err));
    OK(hp_ring_unlink(name, &err));
    CHECK(hp_broadcast_writer_state(&broadcast) == HP_END_ABSENT && broadcast.memory.locked);
    hp_broadcast_close(&broadcast);
}

static void use_latest(void)
{
    struct hp_latest latest;
    uint64_t value = 7;
    CHECK(hp_latest_footprint(HP_LATEST_MAX_SIZE_BYTES, 1) < HP_LATEST_MAX_BYTES);
    OK(hp_latest_init(&latest, &arena, 8, 3, &err));
    CHECK(latest.size_bytes == 8 && latest.count == 3);
    CHECK(hp_latest_write(&latest, 2, &value, sizeof value) == 1);
    CHECK(hp_latest_read(&latest, 0, &value, sizeof value) == 0 && value == 0);
    CHECK(hp_latest_version(&latest, 2) == 1);

    OK(hp_latest_open(&latest, name, HP_END_PRODUCER, 8, 3, NULL, &err));
    OK(hp_ring_unlink(name, &err));
    CHECK(hp_latest_writer_state(&latest) == HP_END_ALIVE && latest.memory.locked);
    hp_latest_close(&latest);
}

static void use_fanin(void)
{
    struct hp_fanin fanin;
    struct hp_ring ring;
    uint64_t message = 7;
    OK(hp_fanin_init(&fanin, &arena, HP_FANIN_MAX_LANES, 8, 2, &err));
    CHECK(fanin.lane_count == 64 && hp_ring_push(&fanin.lanes[9].producer, &message, 8));
    CHECK(hp_fanin_peek(&fanin) && fanin.lane == 9);
    hp_fanin_release(&fanin);

    OK(hp_ring_init(&ring, &arena, 8, 2, &err));
    OK(hp_fanin_gather(&fanin, &ring, 1, &err));
    CHECK(!hp_fanin_pop(&fanin, &message, sizeof message));
}

int main(void)
{
    snprintf(name, sizeof name, "frozen-sharing.%d", (int)getpid());
    set_up(hp_broadcast_footprint(8, 2) + hp_latest_footprint(8, 3) + hp_ring_footprint(8, 2) +
           hp_fanin_footprint(HP_FANIN_MAX_LANES, 8, 2));
    use_broadcast();
    use_latest();
    use_fanin();
    return 0;
}
