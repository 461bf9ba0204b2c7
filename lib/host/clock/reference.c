/* The system's time, for readers that have no counter or whose counter has restarted. */
#include "host/clock/clock.h"
#include "os/os.h"

uint64_t hp_priv_clock_system_ticks(void)
{
    return hp_priv_system_ns(CLOCK_MONOTONIC);
}

uint64_t hp_priv_clock_reference_ns(const struct hp_clock *clock)
{
    return hp_priv_system_ns(CLOCK_BOOTTIME) - clock->asleep_at_init_ns;
}
