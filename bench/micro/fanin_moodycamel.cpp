/* With a token for each producer, and large blocks that are all allocated at the start. With
 * BY_TOKEN the consumer has a token too; without, it asks each producer's queue in turn.
 */
#include "fanin_item.h"

#include <concurrentqueue/concurrentqueue.h>

#include <vector>

#define SUBJECT "moodycamel"
#if BY_TOKEN
#define SETTING "token, "
#endif

namespace
{
struct traits : moodycamel::ConcurrentQueueDefaultTraits {
    static const size_t BLOCK_SIZE = 256;
};

struct queue {
    moodycamel::ConcurrentQueue<item, traits> items{SLOTS};
    std::vector<moodycamel::ProducerToken> producers;
    alignas(HP_APART_BYTES) moodycamel::ConsumerToken consumer{items};
    size_t turn = 0;
};

queue *queue_open()
{
    auto *opened = new queue;
    for (size_t lane = 0; lane < LANES; lane++)
        opened->producers.emplace_back(opened->items);
    /* A producer keeps the blocks that it takes, so this shares them out evenly. */
    for (size_t i = 0; i < SLOTS; i++)
        opened->items.enqueue(opened->producers[i % LANES], item{});
    for (item unused; opened->items.try_dequeue(unused);) {
    }
    return opened;
}

bool try_pop(queue *from, item *to)
{
    if (BY_TOKEN)
        return from->items.try_dequeue(from->consumer, *to);
    for (size_t i = 0; i < LANES; i++)
        if (from->items.try_dequeue_from_producer(from->producers[++from->turn % LANES], *to))
            return true;
    return false;
}
} // namespace

#define queue_close(opened) delete (opened)
#define try_push(queue, lane, from) (queue)->items.try_enqueue((queue)->producers[lane], *(from))

#include "one_way.h"
