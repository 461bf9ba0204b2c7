/* By its blocking calls, which are its fastest, and with and without its remapping of indexes. */
#include "fanin_item.h"

#include <atomic_queue/atomic_queue.h>

#define SUBJECT "atomic_queue"
#define BLOCKING
#if SHUFFLED
#define SETTING "shuffled, "
#endif

LOCAL(struct queue : atomic_queue::AtomicQueue2<item, SLOTS, SHUFFLED, true, false, false>{})

#define queue_open() new queue
#define queue_close(opened) delete (opened)
#define try_push(queue, lane, from) ((queue)->push(*(from)), true)
#define try_pop(queue, to) (*(to) = (queue)->pop(), true)

#include "one_way.h"
