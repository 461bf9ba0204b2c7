/* The allocator hooks. Each counts its call, and hands it to the next definition in the process.
 *
 * They are weak, so that a program with an allocator linked into it keeps that one, and the
 * self-test finds the heap unwatched.
 */
#include "diag/guard/heap.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* Frames in this section are left out of a site. */
#define HOOK_CODE __attribute__((section("hp_priv_guard_hook_code")))
extern const char hook_code_start[] __asm__("__start_hp_priv_guard_hook_code");
extern const char hook_code_end[] __asm__("__stop_hp_priv_guard_hook_code");

const struct hook_info hp_priv_guard_hooks[] = {
#define X(symbol, form) {#symbol, form, hook_##symbol},
    HOOKS(X)
#undef X
};

/* For a static link, which has no next definition. */
heap_call libc_malloc __asm__("__libc_malloc"), libc_free __asm__("__libc_free"),
    libc_calloc __asm__("__libc_calloc"), libc_realloc __asm__("__libc_realloc"),
    libc_memalign __asm__("__libc_memalign"), libc_valloc __asm__("__libc_valloc");

/* For a C++ library that is linked statically, and so has lost its operators to ours. */
typedef void new_handler(void);
__attribute__((weak)) new_handler *get_new_handler(void) __asm__("_ZSt15get_new_handlerv");
__attribute__((weak)) void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv");

static heap_call *next_calls[HOOK_COUNT];
static bool looked_up[HOOK_COUNT];
static PER_THREAD volatile bool looking_up;

bool hp_priv_guard_is_hook(uintptr_t address)
{
    return address >= (uintptr_t)hook_code_start && address < (uintptr_t)hook_code_end;
}

static void look_up(enum hook hook)
{
    heap_call *next = (heap_call *)dlsym(RTLD_NEXT, hp_priv_guard_hooks[hook].symbol);
    if (!next)
        dlerror();
    __atomic_store_n(&next_calls[hook], next, __ATOMIC_SEQ_CST);
    __atomic_store_n(&looked_up[hook], true, __ATOMIC_SEQ_CST);
}

/* False if the call comes from dlsym itself, which copes with a failed allocation. The first call
 * looks up every hook, since a later lookup could wait for a dlclose() that waits for this thread.
 */
static bool find_next(enum hook hook)
{
    if (HP_LIKELY(__atomic_load_n(&looked_up[hook], __ATOMIC_SEQ_CST)))
        return true;
    if (looking_up)
        return false;
    int errno_before = errno;
    looking_up = true;
    /* malloc and its like come first, and a lookup that fails uses them for its message. */
    for (enum hook each = HOOK_malloc; each < HOOK_COUNT; each++)
        look_up(each);
    looking_up = false;
    errno = errno_before;
    return true;
}

const char *hp_priv_guard_allocator(void)
{
    Dl_info info;
    heap_call *next = __atomic_load_n(&next_calls[HOOK_malloc], __ATOMIC_SEQ_CST);
    return next && dladdr((void *)next, &info) ? info.dli_fname : NULL;
}

/* A C program may have loaded the C++ library privately, for a plug-in. Its operator new will fail
 * as ours did, and knows how to throw.
 */
static heap_call *private_operator(enum hook hook)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    return library ? (heap_call *)dlsym(library, hp_priv_guard_hooks[hook].symbol) : NULL;
}

HOOK_CODE static uintptr_t own_new(enum hook hook, uintptr_t size_bytes, uintptr_t alignment)
{
    unsigned form = hp_priv_guard_hooks[hook].form;
    for (;;) {
        uintptr_t block = form & ALIGNED ? hook_memalign(alignment, size_bytes + !size_bytes, 0)
                                         : hook_malloc(size_bytes + !size_bytes, 0, 0);
        /* C cannot catch what a handler throws, so these forms do not call it. */
        if (block || form & NOTHROW)
            return block;
        new_handler *handler = get_new_handler ? get_new_handler() : NULL;
        if (!handler)
            break;
        handler();
    }
    if (throw_bad_alloc)
        throw_bad_alloc();
    heap_call *next = private_operator(hook);
    if (!next)
        abort();
    return next(size_bytes, alignment, 0);
}

HOOK_CODE static uintptr_t own_posix_memalign(uintptr_t result, uintptr_t alignment,
                                              uintptr_t size_bytes)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    uintptr_t block = libc_memalign(alignment, size_bytes, 0);
    if (!block)
        return ENOMEM;
    memcpy((void *)result, &block, sizeof block); /* NOLINT(performance-no-int-to-ptr) */
    return 0;
}

HOOK_CODE static uintptr_t without_next(enum hook hook, uintptr_t a, uintptr_t b, uintptr_t c)
{
    static heap_call *const in_libc[HOOK_COUNT] = {
        [HOOK_malloc] = libc_malloc,          [HOOK_free] = libc_free,
        [HOOK_calloc] = libc_calloc,          [HOOK_realloc] = libc_realloc,
        [HOOK_aligned_alloc] = libc_memalign, [HOOK_memalign] = libc_memalign,
        [HOOK_valloc] = libc_valloc};
    if (in_libc[hook])
        return in_libc[hook](a, b, c);
    if (hook == HOOK_posix_memalign)
        return own_posix_memalign(a, b, c);
    if (hook == HOOK_reallocarray)
        return hook_realloc(a, __builtin_mul_overflow(b, c, &b) ? SIZE_MAX : b, 0);
    return hp_priv_guard_hooks[hook].form & FREES ? hook_free(a, 0, 0) : own_new(hook, a, b);
}

HOOK_CODE static uintptr_t forward(enum hook hook, uintptr_t a, uintptr_t b, uintptr_t c)
{
    /* jemalloc has no pvalloc, and the one in libc would give a block that it cannot free. */
    if (hook == HOOK_pvalloc) {
        uintptr_t page_bytes = (uintptr_t)getpagesize(), end = a + page_bytes - 1;
        return hook_memalign(page_bytes, end < a ? SIZE_MAX : end & ~(page_bytes - 1), 0);
    }
    if (!find_next(hook))
        return 0;
    heap_call *next = __atomic_load_n(&next_calls[hook], __ATOMIC_RELAXED);
    return next ? next(a, b, c) : without_next(hook, a, b, c);
}

static void end_call(struct hp_guard *const *guard)
{
    (*guard)->in_allocator = false;
}

HOOK_CODE static uintptr_t on_call(enum hook hook, uintptr_t a, uintptr_t b, uintptr_t c,
                                   void *caller)
{
    /* The operator new of libstdc++ calls malloc, and that is one allocation, not two. */
    if (HP_LIKELY(!hp_priv_guard_current) || hp_priv_guard_current->in_allocator)
        return forward(hook, a, b, c);

    /* The clean-up also runs as std::bad_alloc passes through. */
    struct hp_guard *const guard __attribute__((cleanup(end_call))) = hp_priv_guard_current;
    bool frees = hp_priv_guard_hooks[hook].form & FREES;
    if (!frees || a)
        hp_priv_guard_note(guard, frees ? HP_GUARD_FREE : HP_GUARD_ALLOCATION, (int)hook,
                           (uintptr_t)caller);
    guard->in_allocator = true;
    return forward(hook, a, b, c);
}

#define X(symbol, form)                                                                            \
    HOOK_CODE __attribute__((weak, visibility("default")))                                         \
    uintptr_t hook_##symbol(uintptr_t a, uintptr_t b, uintptr_t c)                                 \
    {                                                                                              \
        return on_call(HOOK_##symbol, a, b, c, __builtin_return_address(0));                       \
    }
HOOKS(X)
