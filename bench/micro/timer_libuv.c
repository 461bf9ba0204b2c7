#include "bench.h"

#include <uv.h>

#define SUBJECT "libuv"

struct wheel {
    uv_loop_t loop;
    uv_timer_t timers[PENDING];
};

static void expire(uv_timer_t *timer)
{
    (void)timer;
}

static struct wheel *wheel_open(void)
{
    struct wheel *wheel = (struct wheel *)bench_arena(sizeof *wheel, HP_PAGES_SMALL)->base;
    uv_loop_init(&wheel->loop);
    for (size_t i = 0; i < PENDING; i++)
        uv_timer_init(&wheel->loop, &wheel->timers[i]);
    return wheel;
}

static void wheel_close(struct wheel *wheel)
{
    for (size_t i = 0; i < PENDING; i++)
        uv_close((uv_handle_t *)&wheel->timers[i], NULL);
    uv_run(&wheel->loop, UV_RUN_DEFAULT);
    uv_loop_close(&wheel->loop);
}

#define wheel_set(wheel, index, delay_ms)                                                          \
    uv_timer_start(&(wheel)->timers[index], expire, delay_ms, 0)
#define wheel_cancel(wheel, index) uv_timer_stop(&(wheel)->timers[index])
#define wheel_pending(wheel) (wheel)->loop.active_handles

#include "timer_loop.h"
