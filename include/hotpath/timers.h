/* Timers in a wheel: set, cancel and expire in constant time, however many are pending.
 *
 * The wheel reads no clock. Pass it the time, in nanoseconds of any clock that never goes back,
 * real or virtual. A timer expires at the first call whose now_ns has reached its due_ns, never
 * before. Timers come out in order of due_ns, and equal ones in the order in which they were set.
 *
 * Threads: one at a time.
 * Lifetime: the arena owns the memory, so there is nothing to destroy.
 */
#ifndef HP_TIMERS_H
#define HP_TIMERS_H

#include <hotpath/arena.h>

HP_BEGIN_DECLS

#define HP_TIMERS_MAX_COUNT ((size_t)1 << 28)

/* Names one setting of a timer, and no later one. All zero names none. The fields are private. */
struct hp_timer {
    uint64_t serial;
    uint32_t index;
};

/* Each level has 64 slots, which are 32 times as wide as those of the level below. */
#define HP_PRIV_TIMERS_LEVELS 13
#define HP_PRIV_TIMERS_SHIFT 5
#define HP_PRIV_TIMERS_SLOTS 64

/* A timer, or the head of a slot's circular list. The heads come first. */
struct hp_priv_timer_node {
    uint64_t due_ns;
    uint64_t word;
    uint64_t serial; /* 0 unless pending */
    uint32_t previous;
    uint32_t next;
};

/* Read capacity and pending; the rest is private. */
struct hp_timers {
    size_t capacity;
    size_t pending;
    struct hp_priv_timer_node *nodes;
    uint64_t now_ns;  /* no timer is due before this */
    uint64_t wake_ns; /* there is nothing to expire or to move before this */
    uint64_t serial;
    uint32_t free; /* the first unused node, or 0 */
    uint64_t occupied[HP_PRIV_TIMERS_LEVELS];
};

/* Cold. The arena bytes that hp_timers_init() needs at most, or 0 if it would refuse count. */
size_t hp_timers_footprint(size_t count);

/* Cold. Makes a wheel for count pending timers, at 32 bytes each, that starts at now_ns.
 * Returns 0, or leaves arena as it was and returns:
 *   -EINVAL  count is 0 or above HP_TIMERS_MAX_COUNT
 *   -ENOSPC  arena too small; err says how many bytes are missing
 */
HP_MUST_USE int hp_timers_init(struct hp_timers *timers, struct hp_arena *arena, size_t count,
                               uint64_t now_ns, struct hp_error *err);

/* Links a node into its slot of a level, as the newest timer there or as the oldest. */
static inline void hp_priv_timers_link(struct hp_timers *timers, uint32_t index, unsigned level,
                                       bool newest)
{
    struct hp_priv_timer_node *nodes = timers->nodes;
    uint32_t slot = (nodes[index].due_ns >> level * HP_PRIV_TIMERS_SHIFT) % HP_PRIV_TIMERS_SLOTS;
    uint32_t head = level * HP_PRIV_TIMERS_SLOTS + slot;
    uint32_t previous = newest ? nodes[head].previous : head;
    uint32_t next = newest ? head : nodes[head].next;
    nodes[index].previous = previous;
    nodes[index].next = next;
    nodes[previous].next = nodes[next].previous = index;
    timers->occupied[level] |= UINT64_C(1) << slot;
}

static inline void hp_priv_timers_unlink(struct hp_timers *timers, uint32_t index)
{
    struct hp_priv_timer_node *nodes = timers->nodes;
    uint32_t previous = nodes[index].previous;
    uint32_t next = nodes[index].next;
    nodes[previous].next = next;
    nodes[next].previous = previous;
    if (previous == next) /* only the head is left */
        timers->occupied[next / HP_PRIV_TIMERS_SLOTS] &=
            ~(UINT64_C(1) << next % HP_PRIV_TIMERS_SLOTS);
}

static inline void hp_priv_timers_remove(struct hp_timers *timers, uint32_t index)
{
    hp_priv_timers_unlink(timers, index);
    timers->nodes[index].serial = 0;
    timers->nodes[index].next = timers->free;
    timers->free = index;
    timers->pending--;
}

/* Hot. Sets a timer that gives back word when it expires, and names it in *timer unless that is
 * NULL. A due_ns that has passed counts as the wheel's present time. Returns false, and changes
 * nothing, if capacity timers are pending.
 */
HP_MUST_USE static inline bool hp_timers_set(struct hp_timers *timers, uint64_t due_ns,
                                             uint64_t word, struct hp_timer *timer)
{
    uint32_t index = timers->free;
    if (HP_UNLIKELY(!index))
        return false;
    uint64_t now_ns = timers->now_ns;
    due_ns = due_ns < now_ns ? now_ns : due_ns;

    /* The lowest level whose slots reach that far. */
    unsigned level = (62 - (unsigned)__builtin_clzll((due_ns - now_ns) | 2)) / HP_PRIV_TIMERS_SHIFT;
    unsigned shift = level * HP_PRIV_TIMERS_SHIFT;
    level += (due_ns >> shift) - (now_ns >> shift) >= HP_PRIV_TIMERS_SLOTS;
    shift = level * HP_PRIV_TIMERS_SHIFT;

    struct hp_priv_timer_node *node = &timers->nodes[index];
    timers->free = node->next;
    timers->pending++;
    node->due_ns = due_ns;
    node->word = word;
    node->serial = ++timers->serial;
    hp_priv_timers_link(timers, index, level, true);

    uint64_t wake_ns = ((due_ns >> shift) - (level != 0)) << shift;
    timers->wake_ns = wake_ns < timers->wake_ns ? wake_ns : timers->wake_ns;
    if (timer) {
        timer->serial = node->serial;
        timer->index = index;
    }
    return true;
}

/* Hot. Cancels a timer of this wheel. Returns false, and does nothing, if it has expired, was
 * cancelled or is all zero.
 */
static inline bool hp_timers_cancel(struct hp_timers *timers, struct hp_timer timer)
{
    if (!timer.serial || timers->nodes[timer.index].serial != timer.serial)
        return false;
    hp_priv_timers_remove(timers, timer.index);
    return true;
}

bool hp_priv_timers_turn(struct hp_timers *timers, uint64_t now_ns, uint64_t *word);

/* Hot. Takes the earliest timer that is due, and gives its word. False if there is none. Call it
 * until then, and set or cancel freely in between.
 *
 * Call it on idle turns too: each moves a few timers down the wheel ahead of their time. After a
 * long pause, one call has to make up for the moves that were missed.
 */
HP_MUST_USE static inline bool hp_timers_expire(struct hp_timers *timers, uint64_t now_ns,
                                                uint64_t *word)
{
    if (HP_UNLIKELY(now_ns >= timers->wake_ns))
        return hp_priv_timers_turn(timers, now_ns, word);
    timers->now_ns = now_ns > timers->now_ns ? now_ns : timers->now_ns;
    return false;
}

/* Hot. How long a caller may sleep, or how far a virtual clock may jump: no timer is due before
 * this time. There may be none at it either; then ask again. UINT64_MAX if none is pending.
 */
static inline uint64_t hp_timers_next_ns(const struct hp_timers *timers)
{
    if (!timers->pending)
        return UINT64_MAX;
    return timers->wake_ns > timers->now_ns ? timers->wake_ns : timers->now_ns;
}

HP_END_DECLS

#endif
