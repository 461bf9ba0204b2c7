/* What the arena's files, and the modules that take memory from an arena, share. */
#ifndef HP_LIB_ARENA_H
#define HP_LIB_ARENA_H

#include <hotpath/arena.h>

/* Present when the program, though perhaps not this library, was built with ASan. */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);

/* hp_arena_alloc() for a cold call: returns 0, or -ENOSPC with the missing bytes in err. */
int hp_priv_arena_take(void **memory, struct hp_arena *arena, size_t size_bytes, size_t align_bytes,
                       const char *what, struct hp_error *err);

/* Sets *node to the node that opts name, or to -1 for the caller's own policy. All new memory
 * begins here, so this also makes the check of hp_process_check().
 */
int hp_priv_arena_choose_node(int *node, const struct hp_arena_opts *opts, struct hp_error *err);

/* Calls populate(context) with new pages coming from node, if that is not -1. */
int hp_priv_arena_on_node(int node, unsigned allow, int (*populate)(void *context), void *context,
                          struct hp_error *err);

/* Locks a populated mapping, checks its node, and records both in arena. */
int hp_priv_arena_secure(struct hp_arena *arena, int node, unsigned allow, const char *what,
                         struct hp_error *err);

/* Maps and populates one kind of page; fills base, size_bytes and pages. node is for messages. */
int hp_priv_arena_map(struct hp_arena *arena, size_t size_bytes, enum hp_pages pages, int node,
                      struct hp_error *err);

size_t hp_priv_pages_bytes(enum hp_pages pages);

#endif
