/* The trader's journal: every order before it leaves, every cancel as it does, every reply as it
 * comes, and the state that a later run needs besides.
 */
#ifndef AUDIT_H
#define AUDIT_H

#include "common/units.h"
#include "orders/account.h"
#include "venues/venue.h"

#include <hotpath/journal.h>

#define REQUEST_MAGIC "HPRQ"
#define REPLY_MAGIC "HPRP"
#define STATE_MAGIC "HPST"
#define AUDIT_VERSION 1

/* The three kinds of record, in the host's byte order: see docs/reference/formats.md. */
struct request_record {
    char magic[4];
    uint8_t version;
    char request; /* O enter, U replace or X cancel */
    char side;    /* B, S or T for a short sale; 0 for a cancel */
    uint8_t reserved;
    uint64_t wall_ns;
    uint64_t id, old_id;
    uint64_t cause;
    char symbol[SYMBOL_BYTES];
    uint32_t shares, price, time_in_force_s;
    uint32_t number; /* of an order's message, if the protocol numbers them across runs; or 0 */
};

struct reply_record {
    char magic[4];
    uint8_t version;
    uint8_t reserved[3];
    uint64_t wall_ns;
    struct reply reply;
};

enum state_kind {
    STATE_POSITION = 'P',      /* one of a list, which counts only once an N or an R takes it up */
    STATE_NEW_SESSION = 'N',   /* which begins with the last count positions, and these halts */
    STATE_RESTATED = 'R',      /* likewise for the present session, which goes on */
    STATE_OPENING_PRICE = 'O', /* of a position that was carried into the session */
    STATE_MARK = 'M',          /* of a position, in the place of its opening price */
    STATE_LOGGED_OUT = 'L',    /* the run has ended in good order */
    STATE_HALTS = 'H',         /* those of LASTING_HALTS that hold now */
    STATE_CAUGHT_UP = 'C',     /* a request that has had no reply by now never reached the venue */
    STATE_ENDED = 'E',         /* the venue has ended the session, so no reply is missing */
    STATE_NUMBERS = 'S',       /* of the session's next messages; 0 leaves one as it was */
};

struct state_record {
    char magic[4];
    uint8_t version;
    char kind; /* an enum state_kind */
    uint8_t reserved[2];
    uint64_t wall_ns;
    union {
        struct position position;
        struct message_numbers numbers;
    };
    uint32_t session; /* as in a reply */
    uint32_t halts;
    uint64_t count;
};

union audit_record {
    struct request_record request;
    struct reply_record reply;
    struct state_record state;
};

struct audit {
    struct hp_journal journal;

    /* After a restart the venue sends its session's replies again, and the journal has this many.
     */
    uint64_t replies;
    bool lacks_a_reply; /* so no later one is recorded, and the next run records them all */
};

/* How long the trading day has lasted. One ends at 05:00 UTC, which is night in New York. */
static inline uint64_t time_of_trading_day_ns(uint64_t wall_ns)
{
    return (wall_ns - 5 * 3600 * NS_PER_S) % NS_PER_DAY;
}

/* Sets the size of a record in opts itself. */
int audit_open(struct audit *audit, const char *path, struct hp_journal_opts opts,
               struct hp_error *err);

/* Hot. These three return false if the journal is full. A rehearsal writes a record and drops it.
 */
bool audit_request(struct audit *audit, const struct order *order, uint64_t number,
                   uint64_t wall_ns, bool is_rehearsal);
bool audit_reply(struct audit *audit, const struct reply *reply, uint64_t wall_ns);
bool audit_state(struct audit *audit, struct state_record record, uint64_t wall_ns);

/* Hot. */
bool audit_has_room(struct audit *audit);

/* Returns 1 with the next record, 0 at the end, or -errno. */
int audit_read(struct hp_journal_reader *reader, const char *path, union audit_record *record,
               struct hp_error *err);

static inline bool is_reply_record(const union audit_record *record)
{
    return !memcmp(record->reply.magic, REPLY_MAGIC, sizeof record->reply.magic);
}

static inline bool is_state_record(const union audit_record *record)
{
    return !memcmp(record->state.magic, STATE_MAGIC, sizeof record->state.magic);
}

/* audit_csv.c */
int audit_print(const char *path, FILE *out, struct hp_error *err);

#endif
