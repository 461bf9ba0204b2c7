/* Writes FIX messages. A message is a copy of a prebuilt header, patched with its type, number and
 * time, and then its fields. Each field is written with the separator before it. All hot.
 */
#ifndef FIX_WRITE_H
#define FIX_WRITE_H

#include "venues/fix/parse.h"

HP_BEGIN_DECLS

/* No message of ours is longer. The limits on the settings see to that. */
#define FIX_ROOM_BYTES 1024
#define FIX_PART_BYTES 256
#define FIX_TIME_BYTES 21

/* Some fields that never change. */
struct fix_part {
    size_t size;
    unsigned char bytes[FIX_PART_BYTES];
};

struct fix_writer {
    bool is_44;
    struct fix_part head; /* from the start up to the value of the sequence number */
    uint64_t second;      /* that the time is of */
    unsigned char time[FIX_TIME_BYTES + 3];
};

/* Cold. False if the part has no room. */
bool fix_part_add(struct fix_part *part, const char *tag, const char *value);

/* Cold. more has further fields of the header. False if they are too long. */
bool fix_writer_init(struct fix_writer *writer, bool is_44, const char *sender, const char *target,
                     const struct fix_part *more);

/* A field whose tag and value are both literals, or only a tag and its equals sign. */
#define FIX_PUT(at, literal) fix_put_bytes(at, "\001" literal, sizeof(literal))

static inline unsigned char *fix_put_bytes(unsigned char *at, const void *bytes, size_t size)
{
    return (unsigned char *)memcpy(at, bytes, size) + size;
}

static inline unsigned char *fix_put_char(unsigned char *at, unsigned char value)
{
    *at = value;
    return at + 1;
}

static inline unsigned char *fix_put_part(unsigned char *at, const struct fix_part *part)
{
    return part->size ? fix_put_bytes(at, part->bytes, part->size) : at;
}

/* These may write up to 8 bytes past their end. */
unsigned char *fix_put_number(unsigned char *at, uint64_t number);
unsigned char *fix_put_price(unsigned char *at, uint32_t price);
unsigned char *fix_put_symbol(unsigned char *at, const char symbol[SYMBOL_BYTES]);

/* In UTC, with milliseconds. */
unsigned char *fix_put_time(unsigned char *at, uint64_t wall_ns);

/* The time of the message that was begun last. */
static inline unsigned char *fix_put_now(unsigned char *at, const struct fix_writer *writer)
{
    return fix_put_bytes(at, writer->time, FIX_TIME_BYTES);
}

/* Writes the header in a room of FIX_ROOM_BYTES, and returns its end. */
unsigned char *fix_begin(struct fix_writer *writer, unsigned char *room, char type, uint64_t number,
                         uint64_t wall_ns);

/* Fills in the length, adds the sum, and returns the message's size. */
size_t fix_finish(unsigned char *room, unsigned char *end);

HP_END_DECLS

#endif
