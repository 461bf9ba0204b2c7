/* A clock that reads virtual_ns. Link with --wrap=clock_gettime, and include this once. */
#ifndef VIRTUAL_CLOCK_H
#define VIRTUAL_CLOCK_H

#include "test.h"

#include <hotpath/clock.h>

#include <time.h>

static uint64_t virtual_ns = UINT64_C(1000000000000);
static bool is_virtual;

/* The linker dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;

int __wrap_clock_gettime(clockid_t id, struct timespec *now)
{
    if (!is_virtual)
        return __real_clock_gettime(id, now);
    *now = (struct timespec){(time_t)(virtual_ns / 1000000000), (long)(virtual_ns % 1000000000)};
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Its day began an hour before virtual_ns did. */
static inline const struct hp_clock *virtual_clock(void)
{
    static struct hp_clock clock = {.source = HP_CLOCK_SYSTEM,
                                    .line.scale = UINT64_C(1) << HP_PRIV_CLOCK_SHIFT,
                                    .wall_offset_ns = UINT64_C(1798610400000000000)};
    is_virtual = true;
    return &clock;
}

#endif
