/* Bursts of 56-byte appends, beside pushes into a message ring of the same size. Between bursts the
 * other core drains the journal, or empties the ring; that is not timed.
 */
#include "bench.h"

#include <hotpath/journal.h>

#include <unistd.h>

#define BURST 1000
#define SIZE_BYTES 56

struct state {
    struct hp_journal journal;
    struct hp_msgring ring;
    HP_ALIGNED(HP_APART_BYTES) bool full; /* the draining core's turn */
};

enum {
    JOURNAL,
    FLOOR
};

static char path[64];

static void *open_state(const struct bench_round *round)
{
    const struct hp_journal_opts opts = {SIZE_BYTES, 1 << 20, .memory.allow = HP_ALLOW_UNLOCKED};
    struct hp_arena *arena = bench_arena(
        sizeof(struct state) + hp_msgring_footprint(SIZE_BYTES, 1 << 20), HP_PAGES_SMALL);
    struct state *state = hp_arena_alloc(arena, sizeof *state, _Alignof(struct state));
    snprintf(path, sizeof path, "/dev/shm/hotpath-bench-%d.journal", (int)getpid());
    bench_require(round->variant == JOURNAL
                      ? hp_journal_open(&state->journal, path, &opts, &bench_error)
                      : hp_msgring_init(&state->ring, arena, SIZE_BYTES, 1 << 20, &bench_error));
    return state;
}

static void close_state(void *state)
{
    bench_require(hp_journal_close(&((struct state *)state)->journal, &bench_error));
    unlink(path);
}

static void await_turn(struct state *state, bool full)
{
    while (__atomic_load_n(&state->full, __ATOMIC_ACQUIRE) != full)
        hp_cpu_relax();
}

__attribute__((always_inline)) static inline bool append(struct bench_round *round, int variant)
{
    struct state *state = round->state;
    bool right = true;
    for (uint64_t bursts = round->operations / BURST + 1; bursts; bursts--) {
        bench_resume();
        for (uint64_t i = 0; i < BURST; i++) {
            const uint64_t words[SIZE_BYTES / 8] = {i, i, i, i, i, i, i};
            right &= (variant == JOURNAL ? hp_journal_append(&state->journal, words, sizeof words)
                                         : hp_msgring_push(&state->ring.producer, words,
                                                           sizeof words)) == HP_ROOM_OK;
            BENCH_KEEP(right);
        }
        bench_pause();
        __atomic_store_n(&state->full, true, __ATOMIC_RELEASE);
        await_turn(state, false);
    }
    return right;
}

static bool append_to_journal(struct bench_round *round)
{
    return append(round, JOURNAL);
}

static bool append_to_ring(struct bench_round *round)
{
    return append(round, FLOOR);
}

static bool drain(struct bench_round *round)
{
    struct state *state = round->state;
    struct hp_msgring_consumer *consumer = &state->ring.consumer;
    bool right = true;
    for (uint64_t bursts = round->operations / BURST + 1; bursts; bursts--) {
        await_turn(state, true);
        if (round->variant == JOURNAL)
            right &= !hp_journal_drain(&state->journal, NULL);
        for (size_t size_bytes; round->variant == FLOOR && hp_msgring_peek(consumer, &size_bytes);)
            hp_msgring_release(consumer);
        __atomic_store_n(&state->full, false, __ATOMIC_RELEASE);
    }
    return right;
}

BENCH_SUBJECTS
{
    for (int variant = JOURNAL; variant <= FLOOR; variant++)
        bench_add((struct bench_subject){
            "journal.append", variant == JOURNAL ? "hotpath" : "floor", .variant = variant,
            .operations = 10 * BURST - 1, .open = open_state, .close = close_state,
            .run = variant == JOURNAL ? append_to_journal : append_to_ring, .partner = drain});
}
