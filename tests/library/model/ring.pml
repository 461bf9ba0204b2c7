/* ring.h: every message arrives whole, once and in order, over more than two laps. */
#define CAPACITY 2
#define MESSAGES 5

#define RELEASED 0
#define MARK(at) (1 + (at) % CAPACITY * 3)
#define WORD(at, n) (MARK(at) + 1 + (n))
#define LOCATIONS (1 + CAPACITY * 3)

#include "memory.pml"
#include "ring_orders.pml"

active proctype producer()
{
    THREAD_STATE;
    byte next, limit = CAPACITY;
    do
    :: next < MESSAGES && next == limit ->
        load(0, RELEASED, ACQUIRE_FREE);
        need(0);
        limit = reg[0] + CAPACITY
    :: next < MESSAGES && next != limit ->
        store(WORD(next, 0), 100 + next, RELAXED);
        store(WORD(next, 1), 100 + next, RELAXED);
        store(MARK(next), next + 1, RELEASE_DATA);
        next++
    :: else -> break
    od;
    drain()
}

active proctype consumer()
{
    THREAD_STATE;
    byte next;
    do
    :: next < MESSAGES ->
        /* The payload's loads are issued at once, as a processor would on guessing the branch. */
        load(0, MARK(next), ACQUIRE_DATA);
        load(1, WORD(next, 0), RELAXED);
        load(2, WORD(next, 1), RELAXED);
        need(0);
        if
        :: reg[0] == next + 1 ->
            store(MARK(next), next + 1, RELAXED); /* the rewrite */
            store(RELEASED, next + 1, RELEASE_FREE);
            need(1);
            need(2);
            assert(reg[1] == 100 + next && reg[2] == 100 + next);
            next++
        :: else ->
            need(1);
            need(2)
        fi;
        atomic { reg[0] = 0; reg[1] = 0; reg[2] = 0 }
    :: else -> break
    od;
    drain()
}
