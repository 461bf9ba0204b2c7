/* The troubles of a simulated day. Each lasts for a while, and checks how the trader bears it. */
#ifndef TROUBLES_H
#define TROUBLES_H

#include "world.h"

enum trouble {
    KILL_SWITCH,
    CUT_WITH_SLOW_FILLS,
    LATE_REPLAY,
    NEXT_DAY,
    MUTE_VENUE,
    ALL_REJECTED,
    REPRICING,
    SWEEP,
    REFUSED_LOGIN,
    STAFF_AT_THE_VENUE,
    LOWER_LIMITS,
    BUSY_PORT,
    TROUBLE_KINDS
};

extern struct seen {
    uint64_t orders, replaces, comparisons, recovered, cuts, snapshots;
    uint64_t fills, changed_fills, repeated_fills;
    uint64_t book_comparisons, own_orders, own_prints, replays;
    uint64_t killed_orders, carried_days, doubted_days, kept_loss_halts;
    uint64_t refused[VERDICT_COUNT], halts[HALT_KINDS], troubles[TROUBLE_KINDS];
} seen;

void cause_trouble(enum trouble trouble);

/* Adds the trader's counts to seen. */
void note_what_the_trader_saw(void);
void restart_trader(void);
void stop_trader(void);
void run_until_quiet(void);

/* Compares the accounts and the books, if nothing is on its way. */
void compare_if_quiet(void);

void compare_books_at_rest(void);

#endif
