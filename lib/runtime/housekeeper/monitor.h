/* A lock and its condition, for what the last words need.
 *
 * A signal can stop a thread anywhere, and its handler then waits for the last words. A mutex that
 * the thread held would block them, and so would glibc's condition variable if the thread was only
 * waiting on it. Here a waiter holds up nobody, and a handler can see whether its thread has the
 * lock, and lend it out.
 */
#ifndef HP_LIB_HOUSEKEEPER_MONITOR_H
#define HP_LIB_HOUSEKEEPER_MONITOR_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* All zero is unlocked. */
struct monitor {
    pthread_t holder;
    uint32_t changes;
    bool owes_wake_up;
};

void hp_priv_monitor_lock(struct monitor *monitor);
void hp_priv_monitor_unlock(struct monitor *monitor);

/* Needs the lock. Every waiter wakes once the lock is free. */
void hp_priv_monitor_announce(struct monitor *monitor);

/* Needs the lock, and lets go of it meanwhile. Waits for an announcement, or until that time of
 * CLOCK_MONOTONIC. It may also return early.
 */
void hp_priv_monitor_await(struct monitor *monitor, uint64_t until_ns);

static inline bool monitor_is_mine(const struct monitor *monitor)
{
    return __atomic_load_n(&monitor->holder, __ATOMIC_RELAXED) == pthread_self();
}

#endif
