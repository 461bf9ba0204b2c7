/* latest.h: a reader gets whole values whose versions never go back, and wherever the writer stops,
 * one of the two copies is whole.
 */
#define WRITES 3

#define FIRST 0
#define SPARE SLOT_WORDS
#define LOCATIONS 6

#include "memory.pml"
#include "seqlock.pml"

active proctype writer()
{
    THREAD_STATE;
    byte version;
    do
    :: version < WRITES ->
        version++;
#ifdef BOTH_AT_ONCE
        store(SPARE, 2 * version - 1, RELEASE_MARK);
#endif
        write_slot(FIRST, version);
        write_slot(SPARE, version)
    :: else -> break
    od;
    drain()
}

active proctype reader()
{
    THREAD_STATE;
    byte copy, seen;
    do
    :: read_slot(copy);
        if
        :: IS_KEPT -> assert(IS_WHOLE && reg[1] >= seen); seen = reg[1]; copy = FIRST
        :: else -> copy = SPARE - copy
        fi;
        forget()
    od
}

/* It may look at any moment, which is as if the writer had died then. */
active proctype survivor()
{
    assert(memory[FIRST] % 2 == 0 || memory[SPARE] % 2 == 0)
}
