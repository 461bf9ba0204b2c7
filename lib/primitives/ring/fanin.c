#include <hotpath/fanin.h>

#include "base/fail.h"
#include "host/arena/arena.h"
#include "primitives/ring/shape.h"

static int check_count(size_t lane_count, struct hp_error *err)
{
    if (!lane_count || lane_count > HP_FANIN_MAX_LANES)
        return hp_priv_invalid(err, "a fan-in has 1 to %d lanes, not %zu", HP_FANIN_MAX_LANES,
                               lane_count);
    return 0;
}

size_t hp_fanin_footprint(size_t lane_count, size_t size_bytes, size_t count)
{
    size_t ring_bytes = hp_ring_footprint(size_bytes, count);
    if (!ring_bytes || check_count(lane_count, NULL))
        return 0;
    return lane_count * (sizeof(struct hp_ring) + ring_bytes) + HP_APART_BYTES;
}

int hp_fanin_init(struct hp_fanin *fanin, struct hp_arena *arena, size_t lane_count,
                  size_t size_bytes, size_t count, struct hp_error *err)
{
    struct hp_priv_ring_shape shape;
    void *memory;
    *fanin = (struct hp_fanin){0};
    int rc = check_count(lane_count, err);
    if (!rc)
        rc = hp_priv_ring_plan(&shape, size_bytes, count, err);
    if (rc)
        return rc;

    /* In one piece, so that an error says how much all the lanes lack. */
    size_t total_bytes = hp_fanin_footprint(lane_count, size_bytes, count) - HP_APART_BYTES;
    rc = hp_priv_arena_take(&memory, arena, total_bytes, HP_APART_BYTES, "a fan-in", err);
    if (rc)
        return rc;
    struct hp_ring *lanes = memory;
    struct hp_arena piece = {
        .base = memory, .size_bytes = total_bytes, .used_bytes = lane_count * sizeof *lanes};
    for (size_t lane = 0; !rc && lane < lane_count; lane++)
        rc = hp_ring_init(&lanes[lane], &piece, size_bytes, count, err);
    if (rc || (rc = hp_fanin_gather(fanin, lanes, lane_count, err)))
        return rc;
    fanin->gathered = false;
    for (size_t lane = 0; lane < lane_count; lane++)
        hp_priv_fanin_watch_lane(fanin, lane);
    return 0;
}

int hp_fanin_gather(struct hp_fanin *fanin, struct hp_ring *lanes, size_t lane_count,
                    struct hp_error *err)
{
    *fanin = (struct hp_fanin){0};
    int rc = check_count(lane_count, err);
    for (size_t lane = 0; !rc && lane < lane_count; lane++) {
        if (!lanes[lane].consumer.at.header)
            rc = hp_priv_invalid(err, "lane %zu is no ring whose consumer's end is held", lane);
        else if (lanes[lane].size_bytes != lanes->size_bytes)
            rc = hp_priv_invalid(err, "lane %zu has messages of %zu bytes, and lane 0 of %zu", lane,
                                 lanes[lane].size_bytes, lanes->size_bytes);
    }
    if (rc)
        return rc;
    fanin->lanes = lanes;
    fanin->lane_count = lane_count;
    fanin->size_bytes = lanes->size_bytes;
    fanin->gathered = true;
    return 0;
}
