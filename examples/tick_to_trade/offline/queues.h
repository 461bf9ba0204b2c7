/* What the matcher knows of one book's queues, beyond what the book shows: which of the feed's
 * orders came after a given moment, and which shares we have already taken.
 *
 * A moment is a stamp: a number that rises with each use.
 */
#ifndef QUEUES_H
#define QUEUES_H

#include "book/market.h"

/* All zero at first. */
struct queues {
    void *arrivals; /* a tsearch() tree, by reference */
    void *levels;   /* another, by side and price, of the levels that we have taken shares from */
};

/* Those that return a bool return false if there is no memory. */

/* Notes the stamp of an order that the feed has added. An order that is never noted has stamp 0, so
 * the caller must note every order at a price where we rest or have taken shares.
 */
bool queues_note_add(struct queues *queues, uint64_t reference, uint64_t stamp);

/* For an event that reduced an order. Returns that order's stamp. */
uint64_t queues_note_reduction(struct queues *queues, const struct market_event *event);

uint64_t queues_taken(const struct queues *queues, enum side side, uint32_t price);

/* Takes that many shares from the front of a level. Needs that many that are not taken yet. */
bool queues_take(struct queues *queues, enum side side, struct level level, uint64_t shares,
                 uint64_t stamp);

void queues_free(struct queues *queues);

#endif
