#include "runtime/housekeeper/monitor.h"

#include <hotpath/arch.h>

#include "base/units.h"
#include "os/os.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The lock is held only briefly, so a thread that finds it taken simply naps. */
#define NAP_NS 20000

void hp_priv_monitor_lock(struct monitor *monitor)
{
    while (!__atomic_compare_exchange_n(&monitor->holder, &(pthread_t){0}, pthread_self(), false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        hp_priv_sleep_ns(NAP_NS);
    hp_priv_note_acquire(monitor);
}

/* The monitor may be freed as soon as it is unlocked. Waking its address is harmless even then. */
void hp_priv_monitor_unlock(struct monitor *monitor)
{
    bool wakes = monitor->owes_wake_up;
    monitor->owes_wake_up = false;
    hp_priv_note_release(monitor);
    __atomic_store_n(&monitor->holder, 0, __ATOMIC_SEQ_CST);
    if (wakes)
        syscall(SYS_futex, &monitor->changes, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void hp_priv_monitor_announce(struct monitor *monitor)
{
    __atomic_fetch_add(&monitor->changes, 1, __ATOMIC_RELAXED);
    monitor->owes_wake_up = true;
}

void hp_priv_monitor_await(struct monitor *monitor, uint64_t until_ns)
{
    const struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};
    uint32_t seen = __atomic_load_n(&monitor->changes, __ATOMIC_RELAXED);
    hp_priv_monitor_unlock(monitor);
    syscall(SYS_futex, &monitor->changes, FUTEX_WAIT_BITSET_PRIVATE, seen, &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
    hp_priv_monitor_lock(monitor);
}
