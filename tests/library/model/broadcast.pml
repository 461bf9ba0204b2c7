/* broadcast.h: a reader keeps only whole messages, each at its own position, and counts a message
 * as lost only if the writer has begun to replace it.
 */
#define CAPACITY 2
#define MESSAGES 4

#define SLOT(position) ((position) % CAPACITY * SLOT_WORDS)
#define LOCATIONS 6

#include "memory.pml"
#include "seqlock.pml"

byte begun;

active proctype writer()
{
    THREAD_STATE;
    do
    :: begun < MESSAGES -> begun++; write_slot(SLOT(begun - 1), begun)
    :: else -> break
    od;
    drain()
}

active proctype reader()
{
    THREAD_STATE;
    byte next;
    do
    :: next < MESSAGES ->
        read_slot(SLOT(next));
        if
        :: reg[0] < 2 * (next + 1)
        :: reg[0] == 2 * (next + 1) && IS_KEPT -> assert(IS_WHOLE); next++
        :: else -> assert(begun > next + CAPACITY); next++
        fi;
        forget()
    :: else -> break
    od
}
