/* msgring.h: records of one or two lines arrive whole, once and in order, whatever the payload.
 *
 * A line is its first word and the rest. A two-line record's payload covers its second line's first
 * word, and always spells a mark there: of the next lap if committed, and of this lap if the commit
 * is shorter. -DNO_GUARD leaves out the commit's check of the following mark.
 */
#define CAPACITY 3
#define END 7

#define RELEASED 0
#define FIRST(line) (1 + (line) * 2)
#define REST(line) (2 + (line) * 2)
#define LOCATIONS (1 + (CAPACITY + 1) * 2)

#define MARK(at, lines) (((at) + 1) * 4 + (lines))
#define IS_MARK(word, at) ((word) / 4 == (at) + 1)

#include "memory.pml"
#include "ring_orders.pml"

byte committed_lines[END]; /* not memory: what the consumer must find */

active proctype producer()
{
    THREAD_STATE;
    byte next, limit = CAPACITY, reserved, lines;
    do
    :: next < END ->
        if
        :: reserved = 1; lines = 1
        :: reserved = 2; lines = 1
        :: reserved = 2; lines = 2
        fi;
        do
        :: limit - next < reserved ->
            load(0, RELEASED, ACQUIRE_FREE);
            need(0);
            atomic { limit = reg[0] + CAPACITY; reg[0] = 0 }
        :: else -> break
        od;
        store(REST(next % CAPACITY), 100 + next, RELAXED);
        if
        :: reserved == 2 ->
            store(FIRST(next % CAPACITY + 1), MARK(next + 1 + (lines - 1) * CAPACITY, 1), RELAXED)
        :: else
        fi;
#ifndef NO_GUARD
        load(0, FIRST((next + lines) % CAPACITY), RELAXED);
        need(0);
        if
        :: IS_MARK(reg[0], next + lines) -> store(FIRST((next + lines) % CAPACITY), 0, RELAXED)
        :: else
        fi;
#endif
        committed_lines[next] = lines;
        store(FIRST(next % CAPACITY), MARK(next, lines), RELEASE_DATA);
        atomic { next = next + lines; lines = 0; reserved = 0; reg[0] = 0 }
    :: else -> break
    od;
    drain()
}

active proctype consumer()
{
    THREAD_STATE;
    byte next;
    do
    :: next < END ->
        load(0, FIRST(next % CAPACITY), ACQUIRE_DATA);
        load(1, REST(next % CAPACITY), RELAXED);
        load(2, FIRST(next % CAPACITY + 1), RELAXED);
        need(0);
        if
        :: IS_MARK(reg[0], next) ->
            assert(reg[0] % 4 == committed_lines[next]);
            store(FIRST(next % CAPACITY), reg[0], RELAXED); /* the rewrite */
            store(RELEASED, next + reg[0] % 4, RELEASE_FREE);
            need(1);
            need(2);
            assert(reg[1] == 100 + next);
            assert(reg[0] % 4 == 1 || reg[2] == MARK(next + 1 + CAPACITY, 1));
            atomic { committed_lines[next] = 0; next = next + reg[0] % 4 }
        :: else ->
            need(1);
            need(2)
        fi;
        atomic { reg[0] = 0; reg[1] = 0; reg[2] = 0 }
    :: else -> break
    od;
    drain()
}
