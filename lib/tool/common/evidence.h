/* What one thread's events and samples say about a window of time. A thread may be NULL, for one
 * that was not recorded.
 */
#ifndef EVIDENCE_H
#define EVIDENCE_H

#include "tool/common/recording.h"

/* Entering and leaving the kernel, above all in a virtual machine, takes time that no event shows.
 */
#define UNSEEN_NS 20000

enum cause {
    PREEMPTED,
    BLOCKED,
    PAGE_FAULT,
    INTERRUPT,
    THROTTLED,
    QUEUED,
    ON_CPU,
    OUTSIDE,
    UNEXPLAINED,
    CAUSES
};

/* A window, and how far it is above the usual. */
struct delay {
    struct window window;
    uint64_t excess_ns;
};

/* What held a thread. */
struct hold {
    enum cause cause;
    uint64_t cause_ns;            /* how much of the window it accounts for */
    const struct hp_event *event; /* the longest of that cause, or NULL */
};

/* Each has an event only if it explains the delay: one of the kernel's; or the loop's stalls and
 * busy stretches.
 */
struct hold held_by_kernel(const struct thread *thread, struct delay delay);
struct hold held_by_loop(const struct thread *thread, struct delay delay);

/* Whether a kernel event that explains the delay would have been seen. */
bool was_watched(const struct thread *thread, struct delay delay);

/* Whether the loop is known to have taken idle turns for most of the delay. */
bool was_polling(const struct thread *thread, struct delay delay);

/* The samples that show where the thread was held. */
struct samples samples_of(const struct thread *thread, struct hold hold, struct window window);

/* A stack of the function that most of them are in, or NULL. */
const struct call_stack *commonest_stack(struct stacks *stacks, struct samples samples);

#endif
