/* Published counters, as other processes map them: see docs/reference/formats.md. */
#ifndef HP_LIB_COUNTERS_LAYOUT_H
#define HP_LIB_COUNTERS_LAYOUT_H

#include <hotpath/counters.h>

#define COUNTERS_MAGIC "HPCOUNT"
#define COUNTERS_VERSION 1

/* Begins the name of the file or the memfd. */
#define COUNTERS_PREFIX "hotpath."

/* A memfd shows in /proc from its first moment, and gets this mode once it is whole. */
#define WHOLE_MEMFD_MODE 0600

/* The bytes that are locked. */
enum {
    WRITER_BYTE,
    SUCCESSOR_BYTE
};

struct counters_header {
    char magic[8];
    uint32_t version;
    uint32_t closed;
    uint64_t size_bytes;
    uint64_t used_bytes; /* where the whole records end */
    uint64_t started_ns;
    uint64_t pid_namespace;
    uint32_t pid;
    uint32_t reserved[3];
    char name[HP_COUNTERS_NAME_BYTES];
    uint64_t padding;
};

/* The values follow. */
struct counters_record {
    char name[HP_COUNTERS_NAME_BYTES];
    uint32_t kind;
    uint32_t value_bytes; /* a multiple of RECORD_UNIT_BYTES */
};

#define RECORD_UNIT_BYTES 64
#define PORT_VALUE_BYTES 128
#define MAX_RECORD_BYTES (sizeof(struct counters_record) + PORT_VALUE_BYTES)
#define PORT_WORDS (sizeof(struct hp_port_counters) / sizeof(uint64_t))

/* The words of a ring or a pool. */
enum {
    WORD_USED,
    WORD_CAPACITY,
    WORD_FULL_COUNT,
    WORD_PRODUCER, /* an enum hp_end_state plus one, or 0 if that is not published */
    WORD_CONSUMER,
    WORD_HIGH_WATER = WORD_FULL_COUNT
};

_Static_assert(sizeof(struct counters_header) == 128, "the stored format");
_Static_assert(sizeof(struct counters_record) == RECORD_UNIT_BYTES, "the stored format");
_Static_assert(sizeof(struct hp_port_counters) <= PORT_VALUE_BYTES, "the stored format");

static inline bool is_counter_name(const char *name)
{
    size_t length = strnlen(name, HP_COUNTERS_NAME_BYTES);
    return length && length < HP_COUNTERS_NAME_BYTES &&
           length == strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789_-.");
}

#endif
