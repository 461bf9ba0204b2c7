/* seqlock.h, for a value of two words that both hold its version. */
#ifndef RELEASE_MARK
#define RELEASE_MARK RELEASE
#endif
#ifndef ACQUIRE_MARK
#define ACQUIRE_MARK ACQUIRE
#endif
#ifndef RELEASE_WORD
#define RELEASE_WORD RELEASE
#endif
#ifndef ACQUIRE_WORD
#define ACQUIRE_WORD ACQUIRE
#endif

#define SLOT_WORDS 3

inline write_slot(slot, number)
{
    store(slot, 2 * number - 1, RELEASE_MARK);
    store(slot + 1, number, RELEASE_WORD);
    store(slot + 2, number, RELEASE_WORD);
    store(slot, 2 * number, RELEASE_MARK)
}

/* Leaves the mark in registers 0 and 3, and the words between. All are issued at once, as a
 * processor would on guessing the branch.
 */
inline read_slot(slot)
{
    load(0, slot, ACQUIRE_MARK);
    load(1, slot + 1, ACQUIRE_WORD);
    load(2, slot + 2, ACQUIRE_WORD);
    load(3, slot, ACQUIRE_MARK);
    drain()
}

#define IS_KEPT (reg[0] % 2 == 0 && reg[0] == reg[3])
#define IS_WHOLE (reg[1] == reg[0] / 2 && reg[2] == reg[1])

inline forget()
{
    atomic { reg[0] = 0; reg[1] = 0; reg[2] = 0; reg[3] = 0 }
}
