/* In SPSC mode, by its blocking calls, which are many times faster than its try_ calls. It is built
 * once with SHUFFLED, its remapping of indexes against contention, and once without.
 */
#include "ring_item.h"

#include <atomic_queue/atomic_queue.h>

#define SUBJECT "atomic_queue"
#define BLOCKING
#if SHUFFLED
#define SETTING "shuffled, "
#endif

namespace
{
#if ITEM_WORDS == 1
struct queue : atomic_queue::AtomicQueue<uint64_t, SLOTS, 0, SHUFFLED, true, false, true> {
};
#define try_push(queue, from) ((queue)->push((from)->words[0]), true)
#define try_pop(queue, to) ((to)->words[0] = (queue)->pop(), true)
#else
struct queue : atomic_queue::AtomicQueue2<item, SLOTS, SHUFFLED, true, false, true> {
};
#define try_push(queue, from) ((queue)->push(*(from)), true)
#define try_pop(queue, to) (*(to) = (queue)->pop(), true)
#endif
} // namespace

#include "ring_new.h"
