/* Memory as a large malloc() gives it: small pages, mapped at first touch, and not locked. */
#ifndef PILLAR_ARENA_H
#define PILLAR_ARENA_H

#include_next <hotpath/arena.h>

__typeof__(hp_arena_create) heap_arena_create;
#define hp_arena_create heap_arena_create

#endif
