/* printf formats, taken apart the same way for writing an entry and for reading it. */
#ifndef HP_LIB_LOG_FORMAT_H
#define HP_LIB_LOG_FORMAT_H

#include <hotpath/log.h>

enum argument_kind {
    ARGUMENT_NONE, /* %% */
    ARGUMENT_INT,
    ARGUMENT_LONG, /* and every other integer of 64 bits */
    ARGUMENT_POINTER,
    ARGUMENT_DOUBLE,
    ARGUMENT_LONG_DOUBLE,
    ARGUMENT_STRING,
    ARGUMENT_UNSUPPORTED,
};

#define NO_PRECISION (-1)
#define STAR_PRECISION (-2)

struct conversion {
    const char *start; /* the percent sign */
    const char *end;
    enum argument_kind kind;
    bool star_width;
    int precision;
};

/* Finds the first conversion in text. False if there is none. */
bool hp_priv_log_find_conversion(const char *text, struct conversion *conversion);

/* A record is this and then the arguments, each on a multiple of 8 bytes. A string is its length
 * in 8 bytes, then its bytes and a NUL.
 */
struct record {
    uint64_t ticks;
    const struct hp_priv_log_site *site;
};

#define CUT_MARK "..."
#define CUT_MARK_BYTES 3
#define MAX_RECORD_BYTES                                                                           \
    (sizeof(struct record) + HP_LOG_MAX_ARGUMENTS * (HP_LOG_MAX_STRING_BYTES + 16UL))

/* A site's state is 0 before its first call, and then these flags with the count of arguments. */
#define SITE_COUNT_MASK 0xFFu
#define SITE_READY 0x100u
#define SITE_FIXED_SIZE 0x200u /* every argument takes 8 bytes */
#define SITE_UNSUPPORTED 0x400u

#endif
