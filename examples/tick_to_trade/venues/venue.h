/* All that the trader knows of a venue: the format of its feed, and its order session.
 *
 * To add one, fill in a struct feed_format or a struct order_protocol in a folder of its own, and
 * name it in table.c. Only those folders know a wire format. Every call is hot unless it says
 * otherwise.
 */
#ifndef VENUE_H
#define VENUE_H

#include "book/market.h"
#include "orders/messages.h"

#include <hotpath/log.h>
#include <hotpath/tcp.h>

/* Some bytes that belong to someone else. */
struct span {
    const unsigned char *data;
    size_t size;
};

/* Messages with consecutive numbers. Each follows its length, which has two bytes, high first. */
struct run {
    const unsigned char *next;
    uint64_t sequence; /* of the next message */
    uint32_t count;
    bool ends_session;
};

/* Needs count > 0. */
static inline struct span run_take(struct run *run)
{
    struct span message = {run->next + 2, (size_t)run->next[0] << 8 | run->next[1]};
    run->next = message.data + message.size;
    run->sequence++;
    run->count--;
    return message;
}

/* The name that a feed gives to its day, padded with spaces. */
struct session_name {
    char text[10];
};

#define PREFETCHED_MESSAGES 16
#define PLANNED_MESSAGES 64
#define MAX_REREQUEST_BYTES 64

/* Messages that may be applied in any order that keeps each locate's own. A bit for each. */
struct plan {
    uint64_t prints;
    uint64_t waiting;
    uint16_t locates[PLANNED_MESSAGES];
    struct span messages[PLANNED_MESSAGES];
};

/* The index of the next message: the first that the earliest waiting print must come after.
 * Needs plan->waiting.
 */
static inline unsigned plan_next(struct plan *plan)
{
    uint64_t candidates = plan->waiting;
    uint64_t prints = plan->prints & candidates;
    if (prints) {
        uint16_t locate = plan->locates[__builtin_ctzll(prints)];
        while (plan->locates[__builtin_ctzll(candidates)] != locate)
            candidates &= candidates - 1;
    }
    plan->waiting ^= candidates & -candidates;
    return (unsigned)__builtin_ctzll(candidates);
}

/* What a TCP session needs. It takes its password from the environment, in a variable of its own.
 */
struct session_options {
    const char *name; /* for the log */
    const char *user;
    struct hp_endpoint server;
    struct hp_port *port; /* to go past the kernel, or NULL */
    struct hp_log *log;
};

/* The first member of every kind of session. The venue keeps it up to date. */
struct session {
    struct hp_tcp *tcp;
    struct hp_log *log;
    bool is_rehearsing; /* set by the caller: send() then stops short of sending */
    uint64_t logins, cuts;
    uint32_t name_hash;  /* of the venue's name for its session, as each reply has it */
    const char *failure; /* why it cannot go on, unless the server simply ended it */

    /* The caller sets these, to say what it knows from earlier connections and runs. */
    bool must_log_in;       /* orders may be live, so a refused login is tried again */
    bool awaits_answers;    /* the replay may hold replies that the caller has never seen */
    uint64_t known_replies; /* the replay has at least this many */
};

enum snapshot_event {
    SNAPSHOT_NO_EVENT,
    SNAPSHOT_BEGUN, /* or begun again: the books must be emptied */
    SNAPSHOT_MESSAGE,
    SNAPSHOT_ENDED,
    SNAPSHOT_FAILED,
};

/* A service that sends every book, as messages of the feed. */
struct snapshot_protocol {
    /* Cold. Close the session with hp_tcp_close(). */
    size_t (*footprint)(void);
    int (*open)(struct session **session, struct hp_arena *arena,
                const struct session_options *options, struct hp_error *err);

    void (*start)(struct session *session, uint64_t now_ns);

    /* Call hp_tcp_poll() first. A message lasts until the next call. At the end, sequence is the
     * number of the feed's first message after the snapshot.
     */
    enum snapshot_event (*next)(struct session *session, uint64_t now_ns, struct span *message,
                                uint64_t *sequence);
};

/* A file of messages with no packets round them. All its calls are cold. */
struct file_format {
    const char *name;

    /* Reads from a stream that stays the caller's, and that may unpack gzip. Release the reader
     * with free().
     */
    int (*open)(void **reader, FILE *stream, const char *path, bool is_packed,
                struct hp_error *err);

    /* Returns 1 with messages that last until the next call, 0 at the end, or -errno. */
    int (*next)(void *reader, struct run *run, struct hp_error *err);
};

struct feed_format {
    const char *name;
    const char *messages_name, *transport_name; /* for error messages */

    /* False if the packet is malformed. */
    bool (*open_packet)(struct span packet, struct run *run, struct session_name *session);

    /* Writes a request for up to count messages, and returns its size. */
    size_t (*write_rerequest)(unsigned char *bytes, const struct session_name *session,
                              uint64_t first, uint64_t count);

    /* Returns false, with every book as it was, once the market has reached a capacity. */
    bool (*apply)(struct market *market, struct span message, struct market_event *event);

    /* Starts to fetch what the first PREFETCHED_MESSAGES will touch. */
    void (*prefetch)(const struct market *market, const struct run *run);

    /* Plans the messages up to the run's last print, and takes them off the run. Returns false,
     * and takes none, if there is no print or no reordering is safe. table has a row for each book,
     * which it starts to fetch for each print.
     */
    bool (*plan)(struct plan *plan, const struct market *market, struct run *run, const void *table,
                 size_t row_bytes);

    bool (*is_readable)(struct span message);
    uint64_t (*time_ns)(struct span message); /* 0 if the message has none */

    const struct snapshot_protocol *snapshots;
    const struct file_format *files;
};

enum session_event {
    SESSION_NO_EVENT,
    SESSION_REPLY,
    SESSION_LOGGED_IN, /* the replies that this process has not seen come next */
    SESSION_CAUGHT_UP, /* all of those have come */
    SESSION_CUT,
    SESSION_ENDED, /* for good: by the server, or by a failure */
    SESSION_HEARTBEAT,

    /* The driver sees these two for itself. */
    SESSION_STALLED, /* what was sent is not leaving */
    SESSION_FLOWING,
};

#define MAX_NOTE_BYTES 80
#define MAX_REASON_BYTES 64

struct order_protocol {
    const char *name;
    struct order_bounds bounds;

    /* Cold. Close the session with hp_tcp_close(). */
    size_t (*footprint)(void);
    int (*open)(struct session **session, struct hp_arena *arena,
                const struct session_options *options, struct hp_error *err);

    /* Logs in, and asks for every reply of the venue's present session. */
    void (*start)(struct session *session);

    /* On each turn call hp_tcp_poll() once, and then take events until there is none. */
    enum session_event (*next)(struct session *session, uint64_t now_ns, struct reply *reply);

    /* False if the connection did not take it. The test rig puts a note in front of an order, and
     * sends one alone with an order of NULL. The venue ignores a note, and an empty one is left
     * out.
     */
    bool (*send)(struct session *session, const struct order *order, struct span note);

    /* Whether bytes that it has taken are still waiting to leave. */
    bool (*is_backed_up)(struct session *session);

    /* Logs out. Returns true, at this call or a later one, once the connection has closed. */
    bool (*stop)(struct session *session);

    /* Writes a reject's reason in words, with the venue's own code. */
    void (*explain)(uint64_t reason, char text[MAX_REASON_BYTES]);
};

#endif
