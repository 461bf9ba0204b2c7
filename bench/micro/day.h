/* A day from the exchange's generator, packed as the exchange packs it, for the books to apply. */
#ifndef DAY_H
#define DAY_H

#include "bench.h"

HP_BEGIN_DECLS

#define DAY_MESSAGES 20000000
#define DAY_SLICES 20
#define MESSAGES_PER_LIVE_ORDER 20

/* MoldUDP64 packets, end to end, each after its size in two bytes of the host's order. */
struct day {
    const unsigned char *packets;
    uint64_t live_orders;
};

/* Made once for each size of slice. No packet straddles two slices. */
const struct day *day_of(uint64_t slice_messages);

/* One book's share of a round's digest. */
static inline uint64_t digest_of_book(uint64_t locate, uint64_t bid, uint64_t bid_shares,
                                      uint64_t ask, uint64_t ask_shares, uint64_t volume,
                                      uint64_t top_changes)
{
    return (2 * locate + 1) *
           (bid + 3 * bid_shares + 5 * ask + 7 * ask_shares + 11 * volume + 13 * top_changes);
}

/* A whole day, and a tenth of one. A round is the next slice of it, so the subjects take turns. */
static inline void add_book_subject(const char *name, void *(*open)(const struct bench_round *),
                                    void (*close)(void *), bool (*run)(struct bench_round *))
{
    struct bench_subject whole = {"book.message", name, NULL,  0,   DAY_MESSAGES / DAY_SLICES,
                                  DAY_SLICES,     open, close, run, NULL};
    struct bench_subject tenth = {"book.tenth", name, NULL,  0,   DAY_MESSAGES / DAY_SLICES / 10,
                                  DAY_SLICES,   open, close, run, NULL};
    bench_add(whole);
    bench_add(tenth);
}

HP_END_DECLS

#endif
