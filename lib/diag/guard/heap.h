/* The allocator's entry points, each of which the guard hooks. */
#ifndef HP_LIB_GUARD_HEAP_H
#define HP_LIB_GUARD_HEAP_H

#include "diag/guard/guard.h"

/* How an entry point is called, and what undoes it. */
enum {
    FREES = 1 << 0,
    OPERATOR = 1 << 1,
    ARRAY = 1 << 2,
    ALIGNED = 1 << 3,
    NOTHROW = 1 << 4,
    SIZED = 1 << 5,
    RESIZES = 1 << 6,
    BY_POINTER = 1 << 7,
};

/* X(symbol, form). The operators go by their mangled names. */
#define HOOKS(X)                                                                                   \
    X(malloc, 0)                                                                                   \
    X(free, FREES)                                                                                 \
    X(calloc, 0)                                                                                   \
    X(realloc, RESIZES)                                                                            \
    X(reallocarray, RESIZES)                                                                       \
    X(posix_memalign, BY_POINTER)                                                                  \
    X(aligned_alloc, 0)                                                                            \
    X(memalign, 0)                                                                                 \
    X(valloc, 0)                                                                                   \
    X(pvalloc, 0)                                                                                  \
    X(_Znwm, OPERATOR)                                                                             \
    X(_ZnwmRKSt9nothrow_t, OPERATOR | NOTHROW)                                                     \
    X(_ZnwmSt11align_val_t, OPERATOR | ALIGNED)                                                    \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, OPERATOR | ALIGNED | NOTHROW)                            \
    X(_Znam, OPERATOR | ARRAY)                                                                     \
    X(_ZnamRKSt9nothrow_t, OPERATOR | ARRAY | NOTHROW)                                             \
    X(_ZnamSt11align_val_t, OPERATOR | ARRAY | ALIGNED)                                            \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, OPERATOR | ARRAY | ALIGNED | NOTHROW)                    \
    X(_ZdlPv, FREES | OPERATOR)                                                                    \
    X(_ZdlPvm, FREES | OPERATOR | SIZED)                                                           \
    X(_ZdlPvRKSt9nothrow_t, FREES | OPERATOR | NOTHROW)                                            \
    X(_ZdlPvSt11align_val_t, FREES | OPERATOR | ALIGNED)                                           \
    X(_ZdlPvmSt11align_val_t, FREES | OPERATOR | ALIGNED | SIZED)                                  \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, FREES | OPERATOR | ALIGNED | NOTHROW)                   \
    X(_ZdaPv, FREES | OPERATOR | ARRAY)                                                            \
    X(_ZdaPvm, FREES | OPERATOR | ARRAY | SIZED)                                                   \
    X(_ZdaPvRKSt9nothrow_t, FREES | OPERATOR | ARRAY | NOTHROW)                                    \
    X(_ZdaPvSt11align_val_t, FREES | OPERATOR | ARRAY | ALIGNED)                                   \
    X(_ZdaPvmSt11align_val_t, FREES | OPERATOR | ARRAY | ALIGNED | SIZED)                          \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, FREES | OPERATOR | ARRAY | ALIGNED | NOTHROW)

enum hook {
#define X(symbol, form) HOOK_##symbol,
    HOOKS(X)
#undef X
    HOOK_COUNT
};

/* All take up to three integers or pointers and return at most one. Both of our architectures pass
 * those in the same registers whatever their types, so one signature serves for all.
 */
typedef uintptr_t heap_call(uintptr_t a, uintptr_t b, uintptr_t c);

#define X(symbol, form) heap_call hook_##symbol __asm__(#symbol);
HOOKS(X)
#undef X

#pragma GCC visibility push(hidden)

extern const struct hook_info {
    const char *symbol;
    unsigned form;
    heap_call *linked; /* our hook, unless the linker preferred another definition */
} hp_priv_guard_hooks[HOOK_COUNT];

bool hp_priv_guard_is_hook(uintptr_t address);

/* The file whose malloc the hooks call, or NULL if there is none. */
const char *hp_priv_guard_allocator(void);

#pragma GCC visibility pop

#endif
