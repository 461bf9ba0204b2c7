/* What guesses.c and guessed_trades.c share. All hot. */
#ifndef GUESSED_TRADES_H
#define GUESSED_TRADES_H

#include "engine/guesses.h"

/* How long the feed may lag behind the replies, and the replies behind the feed. */
#define FEED_PATIENCE_NS NS_PER_S
#define REPLY_PATIENCE_NS (100 * NS_PER_MS)

static inline uint64_t word_of(const char *symbol)
{
    uint64_t word;
    memcpy(&word, symbol, sizeof word);
    return word;
}

static inline uint16_t *chain_of(struct guesses *all, uint64_t symbol)
{
    return &all->chains[((symbol ^ symbol >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 44) %
                        OWN_CHAINS];
}

static inline bool is_spent(const struct guess *guess)
{
    return !guess->open && !guess->owed && !guess->shown;
}

/* The next in that symbol after the given one, newest first, or with NULL the first. It frees those
 * that are spent as it goes.
 */
static inline struct guess *next_guess(struct guesses *all, uint64_t symbol, struct guess *after)
{
    for (uint16_t *link = after ? &after->next : chain_of(all, symbol); *link;) {
        uint16_t place = *link;
        struct guess *guess = &all->items[place - 1];
        if (is_spent(guess)) {
            *link = guess->next;
            *guess = (struct guess){.next = all->first_free};
            all->first_free = place;
        } else if (guess->symbol == symbol) {
            return guess;
        } else {
            link = &guess->next;
        }
    }
    return NULL;
}

#define FOR_EACH_GUESS(each, all, symbol)                                                          \
    for (struct guess * (each) = NULL; ((each) = next_guess(all, symbol, each));)

static inline uint64_t due_in(struct guesses *all, uint64_t delay_ns)
{
    all->due_ns = least(all->due_ns, all->now_ns + delay_ns);
    return all->now_ns + delay_ns;
}

/* shares are those of a fill, or if negative, of a trade of ours that the feed has shown. */
void guesses_add_unmatched(struct own *own, uint64_t symbol, uint32_t price, int32_t shares);
void guesses_forget_unmatched(struct guesses *all);

/* Of the trades at that price that are still in doubt. */
uint64_t guesses_held_shares(const struct own *own, const struct book *book, uint32_t price);

void guesses_release_trades(struct own *own, own_teller tell, void *listener);

#endif
