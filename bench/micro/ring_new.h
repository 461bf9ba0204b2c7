/* For a C++ ring that has defined struct queue. */
static queue *queue_open()
{
    return new queue;
}

static void queue_close(queue *opened)
{
    delete opened;
}

#include "ring_loops.h"
