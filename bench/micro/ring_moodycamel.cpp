#include "ring_item.h"

#include <readerwriterqueue/readerwriterqueue.h>

#define SUBJECT "moodycamel"

namespace
{
/* One block, so that it never has to step to another. */
struct queue : moodycamel::ReaderWriterQueue<item, SLOTS> {
    queue() : ReaderWriterQueue(SLOTS - 1)
    {
    }
};
} // namespace

#define try_push(queue, from) (queue)->try_enqueue(*(from))
#define try_pop(queue, to) (queue)->try_dequeue(*(to))

#include "ring_new.h"
