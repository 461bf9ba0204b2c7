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
    void *levels; /* a tsearch() tree of the levels where we rest or have taken shares */
};

/* Those that return a bool return false if there is no memory. */

/* An order of ours begins to rest at that level, or stops resting there. */
bool queues_join(struct queues *queues, enum side side, uint32_t price);
void queues_leave(struct queues *queues, enum side side, uint32_t price);

/* For an event that added an order. The orders that were at a level before us have stamp 0. */
bool queues_note_add(struct queues *queues, const struct market_event *event, uint64_t stamp);

/* For an event that reduced an order. Returns that order's stamp. */
uint64_t queues_note_reduction(struct queues *queues, const struct market_event *event);

/* For a feed of levels: that many shares have traded at the front of a level, and no more than left
 * are there now.
 */
void queues_note_level(struct queues *queues, enum side side, uint32_t price, uint64_t traded,
                       uint64_t left);

uint64_t queues_taken(const struct queues *queues, enum side side, uint32_t price);

/* Takes that many shares from the front of a level. Needs that many that are not taken yet. */
bool queues_take(struct queues *queues, enum side side, struct level level, uint64_t shares,
                 uint64_t stamp);

void queues_free(struct queues *queues);

#endif
