/* Plants an event of each kind, since a hook that is not reached looks just like clean code. */
#include "diag/guard/heap.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Serves as a size, a count and an alignment, and as the unread address of std::nothrow. */
#define ANY 64

/* A sleep can be over before the thread has left the CPU. */
#define MAX_SLEEPS 20

static uint64_t seen(const struct hp_guard *guard, unsigned kind)
{
    return __atomic_load_n(&guard->counts[index_of(kind)], __ATOMIC_RELAXED);
}

static uintptr_t allocate(heap_call *call, unsigned form)
{
    uintptr_t block = 0;
    if (!(form & BY_POINTER))
        return call(form & RESIZES ? 0 : ANY, ANY, ANY);
    call((uintptr_t)&block, ANY, ANY);
    return block;
}

/* The plain call that goes with one of this form, such as delete[] with a new[]. */
static size_t partner_of(unsigned form)
{
    unsigned wanted = (form & (FREES | OPERATOR | ARRAY | ALIGNED)) ^ FREES;
    size_t hook = 0;
    while (hook + 1 < HOOK_COUNT && hp_priv_guard_hooks[hook].form != wanted)
        hook++;
    return hook;
}

static bool heap_calls_are_seen(const struct hp_guard *guard, heap_call *const *calls)
{
    for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
        unsigned form = hp_priv_guard_hooks[hook].form;
        size_t getter = form & FREES ? partner_of(form) : hook;
        size_t putter = form & FREES ? hook : partner_of(form);
        if (!calls[getter] || !calls[putter])
            continue;
        uint64_t allocations = seen(guard, HP_GUARD_ALLOCATION), frees = seen(guard, HP_GUARD_FREE);
        calls[putter](allocate(calls[getter], hp_priv_guard_hooks[getter].form), ANY, ANY);
        if (seen(guard, HP_GUARD_ALLOCATION) == allocations || seen(guard, HP_GUARD_FREE) == frees)
            return false;
    }
    return true;
}

static bool libc_reaches_hooks(struct hp_guard *guard)
{
    char *(*volatile duplicate)(const char *) = strdup;
    hp_guard_enter(guard);
    char *copy = duplicate("");
    hp_guard_leave(guard);
    free(copy);
    return seen(guard, HP_GUARD_ALLOCATION);
}

/* As this object is linked, and as any other would find them. */
static bool every_name_reaches_hooks(struct hp_guard *guard)
{
    heap_call *linked[HOOK_COUNT], *global[HOOK_COUNT];
    void *program = dlopen(NULL, RTLD_LAZY);
    for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
        linked[hook] = hp_priv_guard_hooks[hook].linked;
        global[hook] =
            program ? (heap_call *)dlsym(program, hp_priv_guard_hooks[hook].symbol) : NULL;
    }
    dlerror();
    if (program)
        dlclose(program);

    /* A hook's first call looks up the next definition; that happens here, not in user code. */
    hp_guard_enter(guard);
    bool live = heap_calls_are_seen(guard, linked) && heap_calls_are_seen(guard, global);
    hp_guard_leave(guard);
    return live;
}

static void test_heap(struct hp_guard *guard)
{
    if (!libc_reaches_hooks(guard) || !every_name_reaches_hooks(guard))
        hp_priv_guard_unwatch(guard, HEAP_KINDS,
                              "another malloc or operator new comes before the hooks, as with a "
                              "static link, a sanitizer, or a guard loaded by dlopen()");
}

static void test_syscalls(struct hp_guard *guard)
{
    sigset_t mask;
    uint64_t before = seen(guard, HP_GUARD_SYSCALL) + seen(guard, HP_GUARD_ALLOWED_SYSCALL);
    hp_guard_enter(guard);
    getppid();
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    hp_guard_leave(guard);
    if (seen(guard, HP_GUARD_SYSCALL) + seen(guard, HP_GUARD_ALLOWED_SYSCALL) < before + 2)
        hp_priv_guard_unwatch(guard, SYSCALL_KINDS, "a planted system call was not dispatched");
}

static void test_faults(struct hp_guard *guard)
{
    uint64_t before = seen(guard, HP_GUARD_PAGE_FAULT);
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED) {
        /* Under mlockall() a new page is present from the start. */
        munlock(page, 1);
        madvise(page, 1, MADV_DONTNEED);
        hp_guard_enter(guard);
        *(volatile char *)page = 1;
        hp_guard_leave(guard);
        munmap(page, 1);
    }
    if (seen(guard, HP_GUARD_PAGE_FAULT) == before)
        hp_priv_guard_unwatch(guard, HP_GUARD_PAGE_FAULT, "a planted fault was not counted");
}

static void test_switches(struct hp_guard *guard)
{
    for (int i = 0; i < MAX_SLEEPS && !seen(guard, HP_GUARD_VOLUNTARY_SWITCH); i++) {
        hp_guard_enter(guard);
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
        hp_guard_leave(guard);
    }
    if (!seen(guard, HP_GUARD_VOLUNTARY_SWITCH))
        hp_priv_guard_unwatch(guard, SWITCH_KINDS, "a planted sleep was not counted");
}

void hp_priv_guard_test(struct hp_guard *guard)
{
    test_syscalls(guard);
    test_heap(guard);
    test_faults(guard);
    test_switches(guard);
    memset(guard->counts, 0, sizeof guard->counts);
    guard->site_count = 0;
    guard->was_entered = false;
}
