/* Weakly ordered memory, since spin's own is sequentially consistent.
 *
 * A thread's loads and stores wait in a window, and are performed in any order, except that:
 *   - two on one location keep their order;
 *   - nothing passes an earlier acquire;
 *   - a release passes nothing.
 * A load goes into a register, and the thread stalls only when it needs that register.
 *
 * Each ordering that the code relies on is a macro of its name in the source, so that
 * -DRELEASE_DATA=RELAXED checks the model with "Release DATA" weakened.
 */
#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define SEQ_CST 3

#define WINDOW 5
#define REGISTERS 5
#define PENDING 255

byte memory[LOCATIONS];

typedef Access {
    bool is_load;
    byte order;
    byte at;
    byte value /* for a load, its register */
}

#define THREAD_STATE Access window[WINDOW]; byte waiting, chosen, other; byte reg[REGISTERS]

inline perform_one()
{
    atomic {
        chosen = 0;
        do
        :: chosen + 1 < waiting && !(window[chosen].order & ACQUIRE) -> chosen++
        :: break
        od;
        atomic {
            other = 0;
            do
            :: other < chosen ->
                if
                :: window[other].at == window[chosen].at || window[chosen].order & RELEASE -> chosen = 0
                :: else -> other++
                fi
            :: else -> break
            od;
            if
            :: window[chosen].is_load -> reg[window[chosen].value] = memory[window[chosen].at]
            :: else -> memory[window[chosen].at] = window[chosen].value
            fi;
            waiting--;
            do
            :: chosen < waiting ->
                window[chosen].is_load = window[chosen + 1].is_load;
                window[chosen].order = window[chosen + 1].order;
                window[chosen].at = window[chosen + 1].at;
                window[chosen].value = window[chosen + 1].value;
                chosen++
            :: else -> break
            od;
            window[waiting].is_load = 0;
            window[waiting].order = 0;
            window[waiting].at = 0;
            window[waiting].value = 0;
            chosen = 0;
            other = 0
        }
    }
}

inline issue(loading, ordering, location, operand)
{
    if
    :: waiting == WINDOW -> perform_one()
    :: else
    fi;
    atomic {
        window[waiting].is_load = loading;
        window[waiting].order = ordering;
        window[waiting].at = location;
        window[waiting].value = operand;
        waiting++
    }
}

inline store(where, what, how)
{
    issue(0, how, where, what)
}

inline load(into, where, how)
{
    reg[into] = PENDING;
    issue(1, how, where, into)
}

inline need(which)
{
    do
    :: reg[which] == PENDING -> perform_one()
    :: else -> break
    od
}

inline drain()
{
    do
    :: waiting -> perform_one()
    :: else -> break
    od
}
