/* What a guard saw, in words. */
#include "base/fail.h"
#include "diag/guard/heap.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The system calls that are common in trading code. Any other is shown by its number. */
/* clang-format off */
#define N(name) [SYS_##name] = #name
static const char *const syscall_names[] = {
    N(read), N(write), N(readv), N(writev), N(pread64), N(pwrite64), N(openat), N(close), N(lseek),
    N(fstat), N(newfstatat), N(fsync), N(fdatasync), N(ioctl), N(fcntl), N(socket), N(connect),
    N(accept), N(accept4), N(shutdown), N(sendto), N(sendmsg), N(sendmmsg), N(recvfrom), N(recvmsg),
    N(recvmmsg), N(getsockopt), N(setsockopt), N(ppoll), N(pselect6), N(epoll_ctl), N(epoll_pwait),
    N(io_uring_enter), N(mmap), N(munmap), N(mremap), N(mprotect), N(madvise), N(mlock), N(brk),
    N(futex), N(sched_yield), N(nanosleep), N(clock_nanosleep), N(clock_gettime), N(gettimeofday),
    N(getpid), N(getppid), N(gettid), N(getcpu), N(getrandom), N(getrusage), N(membarrier), N(clone),
    N(clone3), N(execve), N(wait4), N(kill), N(tgkill), N(rt_sigaction), N(rt_sigprocmask),
    N(rt_sigreturn),
#ifdef __x86_64__
    N(poll), N(select), N(epoll_wait), N(access), N(vfork),
#endif
};
/* clang-format on */

const char *hp_priv_guard_kind_name(unsigned kind)
{
    static const char *const names[KIND_COUNT] = {
        "system calls",         "allocations",         "frees", "page faults", "voluntary switches",
        "involuntary switches", "allowed system calls"};
    return names[index_of(kind)];
}

static const char *hook_name(const struct hook_info *hook)
{
    if (!(hook->form & OPERATOR))
        return hook->symbol;
    if (hook->form & FREES)
        return hook->form & ARRAY ? "operator delete[]" : "operator delete";
    return hook->form & ARRAY ? "operator new[]" : "operator new";
}

static struct hp_guard_site name_call(const struct site *site)
{
    struct hp_guard_site named = {.kind = site->kind, .count = site->count};
    size_t call = (size_t)site->call;
    if (site->kind & HEAP_KINDS)
        snprintf(named.call, sizeof named.call, "%s", hook_name(&hp_priv_guard_hooks[call]));
    else if (call < sizeof syscall_names / sizeof *syscall_names && syscall_names[call])
        snprintf(named.call, sizeof named.call, "%s", syscall_names[call]);
    else
        snprintf(named.call, sizeof named.call, "system call %d", site->call);
    return named;
}

int hp_guard_read_sites(const struct hp_guard *guard, struct hp_guard_site *sites, size_t max_count,
                        struct hp_error *err)
{
    size_t count = guard->site_count < max_count ? guard->site_count : max_count;
    if (!count)
        return 0;
    struct Dwfl *symbols;
    int rc = hp_priv_guard_symbols_open(&symbols, err);
    if (rc)
        return rc;
    for (size_t i = 0; i < count; i++) {
        sites[i] = name_call(&guard->sites[i]);
        hp_priv_guard_locate(symbols, &guard->sites[i], &sites[i]);
    }
    hp_priv_guard_symbols_close(symbols);
    return (int)count;
}

static void print_counts(const struct hp_guard *guard, FILE *file)
{
    for (int i = 0; i < KIND_COUNT; i++) {
        const char *why = guard->unwatched[i];
        if (!why && hp_guard_count(guard, 1u << i) == HP_COUNT_UNKNOWN)
            why = guard->depth ? "the guard has not been left" : "the guard was never entered";
        fprintf(file, "%-22s", hp_priv_guard_kind_name(1u << i));
        if (why)
            fprintf(file, "unwatched: %s\n", why);
        else
            fprintf(file, "%" PRIu64 "\n", guard->counts[i]);
    }
    const char *allocator = hp_priv_guard_allocator();
    if (allocator && !guard->unwatched[index_of(HP_GUARD_ALLOCATION)])
        fprintf(file, "%-22s%s\n", "allocator", allocator);
}

static void print_sites(const struct hp_guard *guard, const struct hp_guard_site *sites, int count,
                        FILE *file)
{
    uint64_t unlisted = guard->counts[index_of(HP_GUARD_SYSCALL)] +
                        guard->counts[index_of(HP_GUARD_ALLOCATION)] +
                        guard->counts[index_of(HP_GUARD_FREE)];
    for (const struct hp_guard_site *site = sites; site < sites + count; site++) {
        fprintf(file, "%" PRIu64 " x %s in %s%s%s\n", site->count, site->call, site->function,
                site->source[0] ? " at " : "", site->source);
        if (site->callers[0])
            fprintf(file, "    from %s\n", site->callers);
        unlisted -= site->count;
    }
    if (unlisted)
        fprintf(file, "%" PRIu64 " more, whose sites were not kept\n", unlisted);
}

int hp_guard_print(const struct hp_guard *guard, FILE *file, struct hp_error *err)
{
    print_counts(guard, file);
    struct hp_guard_site *sites = calloc(HP_GUARD_MAX_SITES, sizeof *sites);
    if (!sites)
        return hp_priv_system(err, ENOMEM, "cannot name the sites");
    int count = hp_guard_read_sites(guard, sites, HP_GUARD_MAX_SITES, err);
    if (count >= 0)
        print_sites(guard, sites, count, file);
    free(sites);
    if (count < 0)
        return count;
    if (fflush(file) || ferror(file))
        return hp_priv_system(err, errno ? errno : EIO, "cannot write the guard's report");
    return 0;
}

/* Naming allocates, so it would deadlock where the allocator's lock is held, as in fork(). */
static bool may_allocate(const struct hp_guard *guard, const struct site *site)
{
    return !guard->in_allocator && !guard->unwatched[index_of(HP_GUARD_ALLOCATION)] &&
           !(site->kind & SYSCALL_KINDS && site->call == SYS_clone);
}

void hp_priv_guard_trap(unsigned kind, const struct site *site)
{
    struct hp_guard *guard = hp_priv_guard_current;
    if (guard)
        hp_priv_guard_dispatch_stop(guard);
    hp_priv_guard_current = NULL;

    struct hp_guard_site named = site ? name_call(site) : (struct hp_guard_site){0};
    struct Dwfl *symbols;
    if (guard && site && may_allocate(guard, site) && !hp_priv_guard_symbols_open(&symbols, NULL))
        hp_priv_guard_locate(symbols, site, &named);

    /* Not through stdio, which may be what was caught. */
    char line[sizeof named];
    int length =
        snprintf(line, sizeof line, "hotpath guard: trapped %s%s%s%s%s\n",
                 site ? named.call : hp_priv_guard_kind_name(kind), named.function[0] ? " in " : "",
                 named.function, named.source[0] ? " at " : "", named.source);
    (void)!write(STDERR_FILENO, line, (size_t)length);

    /* If what was caught is abort() itself, libc does not unblock the signal a second time. */
    sigset_t aborts;
    sigemptyset(&aborts);
    sigaddset(&aborts, SIGABRT);
    pthread_sigmask(SIG_UNBLOCK, &aborts, NULL);
    abort();
}
