/* The writer and the follower of operator.c, each a process of its own.
 *
 * Every record has a serial number that is never used again, and the serial of the record before
 * it. So whoever knows the last serial of an unbroken chain knows the whole file.
 */
#ifndef PLAYERS_H
#define PLAYERS_H

#include <hotpath/journal.h>

#include <sys/types.h>

enum request {
    NOTHING,
    OPEN,
    DRAIN,
    SYNC,
    CLOSE,
    CATCH_UP
};

/* In memory that all three processes share. A player sets its request to NOTHING when it is done.
 */
struct player {
    pid_t pid;
    enum request request;
    int rc;
    struct hp_error error;
    uint64_t failures;    /* calls that failed, whether or not they were asked for */
    uint64_t last_serial; /* of the last record that was replayed or followed */
};

struct stage {
    struct player writer, follower;
    uint64_t allowance;            /* records that the writer may still append */
    uint64_t attempted, committed; /* serials, stored before and after each commit */
    uint64_t synced;               /* the writer's hp_journal_synced() */
    uint64_t sequence;             /* after the writer's open */
    struct hp_journal_recovery recovery;
};
extern volatile struct stage *stage;

void start_writer(const char *path);
void start_follower(const char *path);

/* Both are harmless if the player is not running. */
void end_player(volatile struct player *player);
void signal_player(volatile struct player *player, int signal_number);

/* Waits for the answer, and returns it. */
int await_player(volatile struct player *player);
int ask(volatile struct player *player, enum request request);

/* What a file holds, read without the library: the unbroken chain from its start. */
struct chain {
    uint64_t count, last_serial;
    uint64_t promised_count; /* by the header */
};
struct chain read_chain(const char *path);

#endif
