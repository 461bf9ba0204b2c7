#include "offline/queues.h"
#include "common/units.h"

#include <search.h>
#include <stdlib.h>

struct arrival_of_order {
    uint64_t reference, stamp;
};

/* A level's orders, oldest first, form three groups. We have taken all of the first, some of the
 * second, and none of the third. The book does not say how the second group's orders are queued, so
 * when one of them leaves, the shares that we did not take are counted as leaving first.
 */
struct queue {
    uint64_t key;
    void *arrivals; /* a tsearch() tree, by reference */
    size_t ours;    /* orders that rest here */
    struct {
        uint64_t stamp; /* its orders came no later than this */
        uint64_t shares;
    } all, some;
    uint64_t taken_of_some;
};

/* Both kinds of node begin with their key. */
static int compare(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void *find(void *const *tree, uint64_t key)
{
    void **found = tfind(&key, tree, compare);
    return found ? *found : NULL;
}

static void *find_or_add(void **tree, uint64_t key, size_t size_bytes)
{
    uint64_t *node = find(tree, key);
    if (node || !(node = calloc(1, size_bytes)))
        return node;
    *node = key;
    if (tsearch(node, tree, compare))
        return node;
    free(node);
    return NULL;
}

static uint64_t level_key(enum side side, uint32_t price)
{
    return (uint64_t)side << 32 | price;
}

static void free_queue(void *queue)
{
    tdestroy(((struct queue *)queue)->arrivals, free);
    free(queue);
}

static void drop_if_unused(struct queues *queues, struct queue *level)
{
    if (level->ours || level->all.shares || level->taken_of_some)
        return;
    tdelete(level, &queues->levels, compare);
    free_queue(level);
}

bool queues_join(struct queues *queues, enum side side, uint32_t price)
{
    struct queue *level = find_or_add(&queues->levels, level_key(side, price), sizeof *level);
    if (level)
        level->ours++;
    return level;
}

void queues_leave(struct queues *queues, enum side side, uint32_t price)
{
    struct queue *level = find(&queues->levels, level_key(side, price));
    if (!level)
        return;
    level->ours--;
    drop_if_unused(queues, level);
}

bool queues_note_add(struct queues *queues, const struct market_event *event, uint64_t stamp)
{
    struct queue *level = find(&queues->levels, level_key(event->side, event->added.price));
    if (!level)
        return true;
    struct arrival_of_order *arrival =
        find_or_add(&level->arrivals, event->added.reference, sizeof *arrival);
    if (arrival)
        arrival->stamp = stamp;
    return arrival;
}

uint64_t queues_note_reduction(struct queues *queues, const struct market_event *event)
{
    struct queue *level = find(&queues->levels, level_key(event->side, event->reduced.price));
    if (!level)
        return 0;
    struct arrival_of_order *arrival = find(&level->arrivals, event->reduced.reference);
    uint64_t stamp = arrival ? arrival->stamp : 0;
    if (arrival && event->is_removed) {
        tdelete(arrival, &level->arrivals, compare);
        free(arrival);
    }
    if (level->all.shares && stamp <= level->all.stamp)
        level->all.shares -= least(level->all.shares, event->reduced.shares);
    else if (stamp <= level->some.stamp)
        level->some.shares -= least(level->some.shares, event->reduced.shares);
    level->taken_of_some = least(level->taken_of_some, level->some.shares);
    drop_if_unused(queues, level);
    return stamp;
}

void queues_note_level(struct queues *queues, enum side side, uint32_t price, uint64_t traded,
                       uint64_t left)
{
    struct queue *level = find(&queues->levels, level_key(side, price));
    if (!level)
        return;
    uint64_t taken = level->all.shares + level->taken_of_some;
    level->all.shares = least(taken - least(taken, traded), left);
    level->some.shares = level->taken_of_some = 0;
    drop_if_unused(queues, level);
}

uint64_t queues_taken(const struct queues *queues, enum side side, uint32_t price)
{
    const struct queue *level = find(&queues->levels, level_key(side, price));
    return level ? level->all.shares + level->taken_of_some : 0;
}

bool queues_take(struct queues *queues, enum side side, struct level level, uint64_t shares,
                 uint64_t stamp)
{
    struct queue *taken = find_or_add(&queues->levels, level_key(side, level.price), sizeof *taken);
    if (!taken)
        return false;
    taken->taken_of_some += shares;
    if (taken->taken_of_some > taken->some.shares) {
        taken->taken_of_some -= taken->some.shares;
        taken->all.stamp = taken->some.stamp;
        taken->all.shares += taken->some.shares;
        taken->some.stamp = stamp;
        taken->some.shares = level.shares - taken->all.shares;
    }
    return true;
}

void queues_free(struct queues *queues)
{
    tdestroy(queues->levels, free_queue);
    *queues = (struct queues){0};
}
