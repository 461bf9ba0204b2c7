/* Tells a market's changes as DEEP's messages, with the client's resting shares in each level. */
#ifndef DEEP_WRITER_H
#define DEEP_WRITER_H

#include "venues/iex/deep.h"

/* The caller fills in the first three, and zeroes the rest. */
struct deep_writer {
    const struct market *market; /* it lacks the client's orders */
    void (*put)(void *context, struct span message);
    void *context;
    uint64_t time_ns;
    void *own_levels; /* a tsearch() tree */
    bool lacks_memory;
};

/* Each comes after the market has taken the message: one of ITCH, or one of DEEP. Neither passes on
 * the end of the session.
 */
void deep_writer_translate(struct deep_writer *writer, struct span message,
                           const struct market_event *event);
void deep_writer_pass_on(struct deep_writer *writer, struct span message,
                         const struct market_event *event);

void deep_writer_end_session(struct deep_writer *writer);

/* The client's shares at that price have changed by so many. */
void deep_writer_change(struct deep_writer *writer, const struct book *book, enum side side,
                        uint32_t price, int64_t shares, bool ends_event);
void deep_writer_trade(struct deep_writer *writer, const struct book *book, uint32_t price,
                       uint32_t shares, uint64_t match);

void deep_writer_close(struct deep_writer *writer);

#endif
