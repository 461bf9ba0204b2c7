/* printf-style logging that leaves the formatting to another thread.
 *
 * The hot call copies a stamp and the raw arguments into a message ring. It never blocks: when the
 * ring is full the entry is dropped and counted. Nothing is printed until a thread of yours asks.
 *
 * Threads: one at a time writes, and one reads. Give each hot thread a log of its own.
 * Lifetime: the arena owns the memory. The clock, and the code that logged, must outlast the
 * unread entries: drain before a dlclose().
 */
#ifndef HP_LOG_H
#define HP_LOG_H

#include <hotpath/msgring.h>

#include <stdio.h>

HP_BEGIN_DECLS

#define HP_LOG_MAX_ARGUMENTS 16

/* Of one %s, and of an entry's whole text. What is cut ends in "...". */
#define HP_LOG_MAX_STRING_BYTES 1024
#define HP_LOG_MAX_TEXT_BYTES 4096

struct hp_log_opts {
    size_t capacity_bytes; /* an entry of up to five numbers takes 64; 0 means 1 MiB */
};

/* Private. */
struct hp_log {
    struct hp_msgring ring;
    const struct hp_clock *clock;
    HP_ALIGNED(HP_APART_BYTES) uint64_t dropped_reported;
};

/* Cold. The arena bytes that hp_log_init() needs at most, or 0 if it would refuse the options. */
size_t hp_log_footprint(const struct hp_log_opts *opts);

/* Cold. opts and err may be NULL. Returns 0, -EINVAL or -ENOSPC. */
HP_MUST_USE int hp_log_init(struct hp_log *log, struct hp_arena *arena,
                            const struct hp_clock *clock, const struct hp_log_opts *opts,
                            struct hp_error *err);

/* Hot. HP_LOG(log, "format", ...) with a literal format; a mismatch with the arguments does not
 * compile. Strings are copied, so they must not change during the call, and a precision ("%.8s")
 * is honoured before they are read. Entries
 * with %n, %m, %1$d, wide characters or too many arguments show their format and say so.
 */
/* clang-format off */
#define HP_LOG(log, ...) \
    do { \
        static struct hp_priv_log_site hp_priv_site = {__FILE__, __LINE__, 0, NULL, {0}}; \
        _Pragma("GCC diagnostic push") \
        _Pragma("GCC diagnostic error \"-Wformat\"") \
        HP_PRIV_LOG_UNMUTE \
        hp_priv_log_write(log, &hp_priv_site, "" __VA_ARGS__); \
        _Pragma("GCC diagnostic pop") \
    } while (0)
/* clang-format on */

/* gcc says nothing about a macro of an installed header, unless told to. */
#ifdef __clang__
#define HP_PRIV_LOG_UNMUTE
#else
#define HP_PRIV_LOG_UNMUTE _Pragma("GCC diagnostic warning \"-Wsystem-headers\"")
#endif

struct hp_log_entry {
    uint64_t ticks;
    const char *file;
    unsigned line;
    char text[HP_LOG_MAX_TEXT_BYTES];
};

/* Cold, for the reading thread. Takes and formats the oldest entry. False if there is none. */
HP_MUST_USE bool hp_log_read(struct hp_log *log, struct hp_log_entry *entry);

/* Cold, for the reading thread. Writes the waiting entries as lines that begin with the time in
 * UTC, then a line about any new drops, and flushes. Returns 0, or -errno if writing failed.
 */
HP_MUST_USE int hp_log_drain(struct hp_log *log, FILE *out, struct hp_error *err);

/* Cold, from any thread. Exact: entries read, waiting and dropped add up to the calls made. */
uint64_t hp_log_dropped(const struct hp_log *log);

/* One for each HP_LOG() in the source. Its first call fills in what the format takes. */
struct hp_priv_log_site {
    const char *file;
    unsigned line;
    uint32_t state;
    const char *format;
    uint16_t arguments[HP_LOG_MAX_ARGUMENTS];
};

HP_PRINTF(3, 4)
void hp_priv_log_write(struct hp_log *log, struct hp_priv_log_site *site, const char *format, ...);

HP_END_DECLS

#endif
