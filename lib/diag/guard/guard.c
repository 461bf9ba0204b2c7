/* Entering and leaving a guard, and counting its events. */
#include "diag/guard/guard.h"
#include "base/fail.h"
#include "diag/guard/heap.h"
#include "os/guard_calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unwind.h>

#define MAPPING_BYTES (SIGNAL_STACK_BYTES + sizeof(struct hp_guard))
#define WARM_STACK_BYTES ((size_t)64 << 10)

PER_THREAD struct hp_guard *hp_priv_guard_current;
PER_THREAD unsigned hp_priv_guard_allowing;

void hp_priv_guard_unwatch(struct hp_guard *guard, unsigned kinds, const char *why)
{
    for (int i = 0; i < KIND_COUNT; i++)
        if (kinds >> i & 1 && !guard->unwatched[i])
            guard->unwatched[i] = why;
}

static struct usage read_usage(struct hp_guard *guard)
{
    struct rusage usage = {0};
    if (RAW_SYSCALL(SYS_getrusage, RUSAGE_THREAD, (long)&usage))
        hp_priv_guard_unwatch(guard, USAGE_KINDS, "the host refuses getrusage");
    return (struct usage){(uint64_t)(usage.ru_minflt + usage.ru_majflt), (uint64_t)usage.ru_nvcsw,
                          (uint64_t)usage.ru_nivcsw};
}

struct walk {
    uintptr_t from;
    struct site site;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    struct site *site = &walk->site;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (address == walk->from)
        walk->from = 0;
    if (!walk->from && address && !hp_priv_guard_is_hook(address))
        site->frames[site->frame_count++] = address - !interrupted;
    return site->frame_count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void add_site(struct hp_guard *guard, const struct site *seen)
{
    for (struct site *site = guard->sites; site < guard->sites + guard->site_count; site++) {
        if (site->kind == seen->kind && site->call == seen->call &&
            !memcmp(site->frames, seen->frames, sizeof site->frames)) {
            site->count++;
            return;
        }
    }
    if (guard->site_count < HP_GUARD_MAX_SITES)
        guard->sites[guard->site_count++] = *seen;
}

/* Not inlined, so that its stack is first touched after the usage has been read. */
__attribute__((noinline)) static void note_site(struct hp_guard *guard, unsigned kind, int call,
                                                uintptr_t from)
{
    int errno_before = errno;
    struct walk walk = {from, {.kind = kind, .call = call, .count = 1}};
    _Unwind_Backtrace(add_frame, &walk);
    if (guard->trap & kind)
        hp_priv_guard_trap(kind, &walk.site);
    add_site(guard, &walk.site);
    errno = errno_before;
}

void hp_priv_guard_note(struct hp_guard *guard, unsigned kind, int call, uintptr_t from)
{
    /* Atomic, since a signal handler may count too. */
    __atomic_fetch_add(&guard->counts[index_of(kind)], 1, __ATOMIC_RELAXED);
    if (kind == HP_GUARD_ALLOWED_SYSCALL && !(guard->trap & kind))
        return;
    if (guard->noting) {
        if (guard->trap & kind)
            hp_priv_guard_trap(kind, NULL);
        return;
    }
    /* The unwinder reads tables that may never have been paged in. */
    guard->noting = true;
    struct usage before = read_usage(guard);
    note_site(guard, kind, call, from);
    struct usage after = read_usage(guard);
    guard->start.faults += after.faults - before.faults;
    guard->start.voluntary += after.voluntary - before.voluntary;
    guard->noting = false;
}

static void enter(struct hp_guard *guard)
{
    if (guard->depth++)
        return;
    guard->was_entered = true;
    if (hp_priv_guard_current) {
        hp_priv_guard_unwatch(guard, ALL_KINDS, "it was entered inside another guard");
        return;
    }
    guard->noting = guard->in_allocator = false;
    hp_priv_guard_current = guard;
    hp_priv_guard_dispatch_start(guard);
    guard->start = read_usage(guard);
}

static void add_usage(struct hp_guard *guard, unsigned kind, uint64_t count)
{
    guard->counts[index_of(kind)] += count;
    if (count && guard->trap & kind)
        hp_priv_guard_trap(kind, NULL);
}

static void leave(struct hp_guard *guard)
{
    if (!guard->depth || --guard->depth)
        return;
    if (hp_priv_guard_current != guard) {
        hp_priv_guard_unwatch(guard, ALL_KINDS, "it was left by a thread that had not entered it");
        return;
    }
    struct usage end = read_usage(guard);
    hp_priv_guard_dispatch_stop(guard);
    hp_priv_guard_current = NULL;
    add_usage(guard, HP_GUARD_PAGE_FAULT, end.faults - guard->start.faults);
    add_usage(guard, HP_GUARD_VOLUNTARY_SWITCH, end.voluntary - guard->start.voluntary);
    add_usage(guard, HP_GUARD_INVOLUNTARY_SWITCH, end.involuntary - guard->start.involuntary);
}

static unsigned *allowances(void)
{
    return &hp_priv_guard_allowing;
}

uint64_t hp_guard_count(const struct hp_guard *guard, unsigned kinds)
{
    if (!guard->was_entered || guard->depth || !kinds || kinds & ~ALL_KINDS)
        return HP_COUNT_UNKNOWN;
    uint64_t count = 0;
    for (int i = 0; i < KIND_COUNT; i++) {
        if (!(kinds >> i & 1))
            continue;
        if (guard->unwatched[i])
            return HP_COUNT_UNKNOWN;
        count += guard->counts[i];
    }
    return count;
}

/* The kernel neither dispatches a child's calls nor carries its parent's usage over. */
static void release_child(void)
{
    struct hp_guard *guard = hp_priv_guard_current;
    if (!guard)
        return;
    hp_priv_guard_unwatch(guard, ALL_KINDS, "this process was forked inside the guard");
    hp_priv_guard_dispatch_stop(guard);
    hp_priv_guard_current = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, release_child);
}

static int refuse_unwatched(const struct hp_guard *guard, unsigned allowed, struct hp_error *err)
{
    if (allowed & HP_GUARD_SYSCALL)
        allowed |= HP_GUARD_ALLOWED_SYSCALL;
    for (int i = 0; i < KIND_COUNT; i++)
        if (guard->unwatched[i] && !(allowed >> i & 1))
            return hp_priv_fail(
                err, -ENOTSUP, HP_CAUSE_UNSUPPORTED, "to go without, name them in allow_unwatched",
                "cannot watch %s: %s", hp_priv_guard_kind_name(1u << i), guard->unwatched[i]);
    return 0;
}

static void destroy(struct hp_guard *guard)
{
    while (guard->depth && hp_priv_guard_current == guard)
        leave(guard);
    hp_priv_guard_dispatch_close();
    munmap(guard->signal_stack, MAPPING_BYTES);
}

static int create(struct hp_guard **guard, const struct hp_guard_opts *opts, struct hp_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct hp_guard_opts chosen = opts ? *opts : (struct hp_guard_opts){0};
    unsigned unknown = (chosen.trap | chosen.allow_unwatched) & ~ALL_KINDS;
    if (unknown)
        return hp_priv_invalid(err, "there is no kind of event %#x", unknown);
    if (hp_priv_guard_current)
        return hp_priv_fail(err, -EBUSY, HP_CAUSE_BUSY, "create it before entering",
                            "cannot create a guard inside another");

    char *mapping =
        mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return hp_priv_system(err, errno, "cannot map %s for a guard",
                              hp_priv_size(MAPPING_BYTES).text);
    struct hp_guard *made = (struct hp_guard *)(mapping + SIGNAL_STACK_BYTES);
    memset(mapping + SIGNAL_STACK_BYTES - WARM_STACK_BYTES, 0, WARM_STACK_BYTES + sizeof *made);
    made->signal_stack = mapping;
    made->calls = working_guard();

    pthread_once(&once, watch_forks);
    hp_priv_guard_dispatch_open();
    hp_priv_guard_test(made);
    int rc = refuse_unwatched(made, chosen.allow_unwatched, err);
    if (rc) {
        destroy(made);
        return rc;
    }
    made->trap = chosen.trap;
    *guard = made;
    return 0;
}

static const struct hp_priv_guard_calls own_calls = {
    create, destroy, enter, leave, allowances, hp_priv_guard_dispatch_pause};

static void withdraw(void *unused)
{
    (void)unused;
    __atomic_store_n(&hp_priv_process()->guard, NULL, __ATOMIC_SEQ_CST);
}

int hp_guard_create(struct hp_guard **guard, const struct hp_guard_opts *opts, struct hp_error *err)
{
    *guard = NULL;
    int rc = hp_process_check(err);
    if (rc)
        return rc;
    if (__atomic_compare_exchange_n(&hp_priv_process()->guard,
                                    &(const struct hp_priv_guard_calls *){NULL}, &own_calls, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
        !hp_priv_is_main_copy())
        hp_priv_at_exit_or_unload(withdraw);
    return working_guard()->create(guard, opts, err);
}

void hp_guard_destroy(struct hp_guard *guard)
{
    if (guard)
        guard->calls->destroy(guard);
}

void hp_guard_enter(struct hp_guard *guard)
{
    guard->calls->enter(guard);
}

void hp_guard_leave(struct hp_guard *guard)
{
    guard->calls->leave(guard);
}
