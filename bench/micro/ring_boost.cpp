#include "ring_item.h"

#include <boost/lockfree/spsc_queue.hpp>

#define SUBJECT "boost"
#define BATCHES
#define DRAINS

namespace
{
/* It adds a slot to the capacity, and this makes that a power of two. */
struct queue : boost::lockfree::spsc_queue<item, boost::lockfree::capacity<SLOTS - 1>> {
};
} // namespace

#define try_push(queue, from) (queue)->push(*(from))
#define try_pop(queue, to) (queue)->pop(*(to))
#define push_some(queue, from, count) (queue)->push(from, count)
#define pop_some(queue, to, count) (queue)->pop(to, count)
#define drain_some(queue, tally)                                                                   \
    (queue)->consume_all([&](const item &seen) { count_item(tally, &seen); })

#include "ring_new.h"
