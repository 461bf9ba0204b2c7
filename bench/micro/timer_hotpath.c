#include "bench.h"

#include <hotpath/timers.h>

#define SUBJECT "hotpath"

struct wheel {
    struct hp_timers timers;
    struct hp_timer handles[PENDING];
};

static struct wheel *wheel_open(void)
{
    struct hp_arena *arena =
        bench_arena(sizeof(struct wheel) + hp_timers_footprint(PENDING), HP_PAGES_SMALL);
    struct wheel *wheel = hp_arena_alloc(arena, sizeof *wheel, _Alignof(struct wheel));
    bench_require(hp_timers_init(&wheel->timers, arena, PENDING, 0, &bench_error));
    return wheel;
}

#define wheel_close(wheel) (void)(wheel)
#define wheel_set(wheel, index, delay_ms)                                                          \
    (void)!hp_timers_set(&(wheel)->timers, (delay_ms)*UINT64_C(1000000), index,                    \
                         &(wheel)->handles[index])
#define wheel_cancel(wheel, index) hp_timers_cancel(&(wheel)->timers, (wheel)->handles[index])
#define wheel_pending(wheel) (wheel)->timers.pending

#include "timer_loop.h"
