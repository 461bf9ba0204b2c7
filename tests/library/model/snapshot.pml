/* hist.h: each sample is in exactly one interval, whose max covers it. */
#define SAMPLES 4

#define MAX 0
#define BUCKET(value) (value) /* the values are 1 and 2 */
#define LOCATIONS 3

#include "memory.pml"

#ifndef RELEASE_HIST
#define RELEASE_HIST RELEASE
#endif
#ifndef ACQUIRE_HIST
#define ACQUIRE_HIST ACQUIRE
#endif

bool finished;

active proctype writer()
{
    THREAD_STATE;
    byte counts[3], max, value;
    do
    :: counts[1] + counts[2] < SAMPLES ->
        select(value : 1 .. 2);
        if
        :: value > max ->
            max = value;
            store(MAX, max, RELAXED)
        :: else
        fi;
        counts[value]++;
        store(BUCKET(value), counts[value], RELEASE_HIST)
    :: else -> break
    od;
    drain();
    finished = true
}

active proctype reader()
{
    THREAD_STATE;
    byte total[3], in_intervals;
    bool last;
    do
    :: !last ->
        last = finished;
        load(1, BUCKET(1), ACQUIRE_HIST);
        load(2, BUCKET(2), ACQUIRE_HIST);
        load(0, MAX, RELAXED);
        drain();
        atomic {
            assert(reg[1] >= total[1] && reg[2] >= total[2]);
            assert(reg[0] >= (reg[2] -> 2 : (reg[1] -> 1 : 0)));
            in_intervals = in_intervals + reg[1] - total[1] + reg[2] - total[2];
            total[1] = reg[1];
            total[2] = reg[2]
        }
    :: else -> break
    od;
    assert(in_intervals == SAMPLES)
}
