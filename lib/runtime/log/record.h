/* A record in a log's ring, as its writer and its readers see it. */
#ifndef HP_LIB_LOG_RECORD_H
#define HP_LIB_LOG_RECORD_H

#include <hotpath/log.h>

/* Each argument takes a word, and a long double two. The word of a %s is its length, and its bytes
 * follow, up to a multiple of 8.
 */
struct record {
    uint64_t ticks;
    const struct hp_priv_log_site *site;
    uint64_t words[];
};

#define MAX_RECORD_BYTES                                                                           \
    (sizeof(struct record) + HP_LOG_MAX_ARGUMENTS * (HP_LOG_MAX_STRING_BYTES + sizeof(uint64_t)))

#define CUT_MARK "..."
#define CUT_MARK_BYTES 3

/* The finished record at a consumer's position, or NULL. */
static inline const struct record *peek_record(const struct hp_msgring_consumer *consumer,
                                               size_t *size_bytes)
{
    const struct record *record = hp_msgring_peek(consumer, size_bytes);
    return *size_bytes == HP_PRIV_LOG_UNFINISHED ? NULL : record;
}

/* Starts each of these lines with a mark of its own position, so that on the next lap nothing there
 * can pose as a record. A message ring's producer would look instead, which is a cache miss.
 */
static inline void mark_as_past(const struct hp_priv_msgring_view *view, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at != to; at += HP_CACHE_LINE_BYTES)
        *hp_priv_msgring_mark(view, at) = hp_priv_msgring_tag(at) << 32;
}

static inline bool is_control(unsigned char byte)
{
    return (byte < ' ' && byte != '\t') || byte == 0x7F;
}

/* With is_line, the format's own line breaks are escaped too, and a last line feed is left out. */
void hp_priv_log_format(struct hp_log_entry *entry, const struct record *record, bool is_line);

#endif
