/* What the fuzz targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include "venues/nasdaq/wire.h"

#include <hotpath/log.h>
#include <hotpath/pool.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* Empty again at each call. */
static inline struct hp_arena *fresh_arena(void)
{
    static struct hp_arena arena;
    if (!arena.base)
        require(!hp_arena_create(&arena, 2 << 20,
                                 &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, NULL));
    HP_PRIV_UNPOISON(arena.base, arena.used_bytes);
    arena.used_bytes = 0;
    return &arena;
}

static inline struct hp_log *fresh_log(struct hp_arena *arena)
{
    static struct hp_clock clock;
    static struct hp_log log;
    require(!hp_log_init(&log, arena, &clock, &(struct hp_log_opts){1}, NULL));
    return &log;
}

/* Cuts the input into pieces, each after a length byte, and each in an allocation of exactly its
 * size, so that ASan sees a read past its end. The piece lasts until the next call.
 */
static inline bool next_piece(struct span *input, struct span *piece)
{
    static unsigned char *copy;
    free(copy);
    copy = NULL;
    if (!input->size || input->data[0] >= input->size)
        return false;
    size_t size = input->data[0];
    copy = malloc(size + !size);
    *piece = (struct span){memcpy(copy, input->data + 1, size), size};
    *input = (struct span){input->data + 1 + size, input->size - 1 - size};
    return true;
}

#endif
