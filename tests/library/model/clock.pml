/* clock.h: a reader that finds the sequence unchanged has read one whole line, or while the sequence
 * is odd one whole proposal. Every field of a recalibration holds that recalibration's number.
 */
#define RECALIBRATIONS 2

#define SEQUENCE 0
#define LINE 1
#define PROPOSAL 3
#define LOCATIONS 5

#include "memory.pml"

#ifndef RELEASE_CLOCK
#define RELEASE_CLOCK RELEASE
#endif
#ifndef ACQUIRE_CLOCK
#define ACQUIRE_CLOCK ACQUIRE
#endif

active proctype writer()
{
    THREAD_STATE;
    byte number;
    do
    :: number < RECALIBRATIONS ->
        number++;
        store(PROPOSAL, number, RELEASE_CLOCK);
        store(PROPOSAL + 1, number, RELEASE_CLOCK);
        store(SEQUENCE, 2 * number - 1, SEQ_CST);
        store(LINE, number, RELEASE_CLOCK);
        store(LINE + 1, number, RELEASE_CLOCK);
        store(SEQUENCE, 2 * number, RELEASE_CLOCK)
    :: else -> break
    od;
    drain()
}

active proctype reader()
{
    THREAD_STATE;
    byte fields;
    if
    :: fields = LINE
    :: fields = PROPOSAL
    fi;
    load(0, SEQUENCE, ACQUIRE_CLOCK);
    load(1, fields, ACQUIRE_CLOCK);
    load(2, fields + 1, ACQUIRE_CLOCK);
    load(3, SEQUENCE, RELAXED);
    drain();
    if
    :: reg[0] == reg[3] && reg[0] % 2 == (fields == PROPOSAL) ->
        assert(reg[1] == (reg[0] + 1) / 2 && reg[2] == reg[1])
    :: else
    fi
}
