/* A journal's file: see docs/reference/formats.md. */
#ifndef HP_LIB_JOURNAL_FORMAT_H
#define HP_LIB_JOURNAL_FORMAT_H

#include <hotpath/journal.h>

#include "base/crc32c.h"
#include "os/records.h"

enum journal_loss {
    LOSS_NONE,
    LOSS_POSSIBLE,
    LOSS_OF_SYNCED, /* records that had been synced are missing */
};

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t unclosed; /* the buffer may hold records that the file lacks */
    uint64_t buffer_id;
    uint64_t buffer_sequence; /* of the record at the buffer's position 0 */
    uint64_t synced_bytes;
    uint64_t synced_sequence;
    uint64_t journal_id;       /* tells a new journal in the same file from the old one */
    uint32_t found_incomplete; /* an enum journal_loss that no writer has accepted yet */
    uint32_t checksum;
};

/* A checksum of its own tells a record that is cut short from one whose size is damaged. */
struct __attribute__((packed)) record_head {
    uint64_t sequence;
    uint32_t size_bytes;
    uint32_t checksum;
    uint32_t head_checksum;
};

static inline uint32_t header_checksum(const struct journal_header *header)
{
    return hp_priv_crc32c(header, offsetof(struct journal_header, checksum));
}

static inline uint32_t head_checksum(const struct record_head *head)
{
    return hp_priv_crc32c(head, offsetof(struct record_head, head_checksum));
}

extern const struct hp_priv_records_format hp_priv_journal_format;

/* Returns 0, -errno, or -EPROTO if it is damaged. */
int hp_priv_journal_read_header(int fd, const char *path, struct journal_header *header,
                                struct hp_error *err);

/* Likewise for a file that is not open. False unless it has a whole header. */
bool hp_priv_journal_peek_header(const char *path, struct journal_header *header);

#endif
