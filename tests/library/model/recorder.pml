/* recorder.h: a drain that sees a turn's time also finds, in the ring, the stretch noted before it. */
#define NOTE 0
#define TURN 1
#define LOCATIONS 2

#include "memory.pml"

#ifndef RELEASE_TURN
#define RELEASE_TURN RELEASE
#endif
#ifndef ACQUIRE_TURN
#define ACQUIRE_TURN ACQUIRE
#endif

active proctype hot()
{
    THREAD_STATE;
    store(NOTE, 1, RELEASE);
    store(TURN, 1, RELEASE_TURN);
    drain()
}

active proctype cold()
{
    THREAD_STATE;
    load(0, TURN, ACQUIRE_TURN);
    load(1, NOTE, ACQUIRE);
    drain();
    assert(reg[1] >= reg[0])
}
