/* Without locks, and with its events in one array. It keeps the time only within a callback, so the
 * loop runs in one.
 */
#include "bench.h"

#include <event2/event.h>
#include <event2/event_struct.h>

#define SUBJECT "libevent"

struct wheel {
    struct event_base *base;
    struct event events[PENDING];
};

static void expire(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
}

static struct wheel *wheel_open(void)
{
    struct wheel *wheel = (struct wheel *)bench_arena(sizeof *wheel, HP_PAGES_SMALL)->base;
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK);
    wheel->base = event_base_new_with_config(config);
    event_config_free(config);
    for (size_t i = 0; i < PENDING; i++)
        evtimer_assign(&wheel->events[i], wheel->base, expire, NULL);
    return wheel;
}

/* An hour later than the others', since this loop does run, and none is to expire. */
static void wheel_set(struct wheel *wheel, size_t index, uint32_t delay_ms)
{
    const struct timeval delay = {3600 + delay_ms / 1000, delay_ms % 1000 * 1000};
    evtimer_add(&wheel->events[index], &delay);
}

#define wheel_close(wheel) event_base_free((wheel)->base)
#define wheel_cancel(wheel, index) evtimer_del(&(wheel)->events[index])
#define wheel_pending(wheel) event_base_get_num_events((wheel)->base, EVENT_BASE_COUNT_ADDED)
#define RUN churn_in_callback

static bool churn_in_callback(struct bench_round *round);

#include "timer_loop.h"

static bool right;

static void call_churn(evutil_socket_t fd, short what, void *round)
{
    (void)fd, (void)what;
    right = churn(round);
}

static bool churn_in_callback(struct bench_round *round)
{
    struct event_base *base = ((struct wheel *)round->state)->base;
    right = false;
    event_base_once(base, -1, EV_TIMEOUT, call_churn, round, NULL);
    event_base_loop(base, EVLOOP_ONCE);
    return right;
}
