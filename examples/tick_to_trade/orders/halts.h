/* The causes that halt all trading. Several can hold at once. */
#ifndef HALTS_H
#define HALTS_H

#include <stdint.h>

/* These numbers are stored in files, so add new ones at the end. */
enum halt {
    HALT_STOP,
    HALT_KILL,
    HALT_SESSION_OVER,
    HALT_SESSION_FAILED,
    HALT_LINK_DOWN,
    HALT_JOURNAL_FULL,
    HALT_LOSS,
    HALT_POSITIONS, /* in doubt */
    HALT_REJECTS,
    HALT_EXECUTIONS,
    HALT_REPLACEMENTS,
    HALT_CUTS,
    HALT_FOREIGN_ORDER,
    HALT_BROKEN, /* the books or the account can no longer be trusted; it has reasons of its own */
    HALT_KINDS
};

/* A set of causes has a bit for each. */
#define HALT_BIT(halt) (UINT32_C(1) << (halt))

/* A run that ends with any other cause has failed. */
#define PLANNED_HALTS (HALT_BIT(HALT_STOP) | HALT_BIT(HALT_KILL) | HALT_BIT(HALT_SESSION_OVER))

/* No operator can lift these. */
#define FINAL_HALTS                                                                                \
    (HALT_BIT(HALT_STOP) | HALT_BIT(HALT_SESSION_OVER) | HALT_BIT(HALT_SESSION_FAILED) |           \
     HALT_BIT(HALT_BROKEN))

/* The journal keeps these through a restart. */
#define LASTING_HALTS (HALT_BIT(HALT_LOSS) | HALT_BIT(HALT_POSITIONS))

#endif
