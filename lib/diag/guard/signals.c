/* Keeping SIGSYS ours and unblocked, while the host goes on using signals.
 *
 * The kernel kills a process whose system call is dispatched while SIGSYS is blocked. Even a signal
 * handler that calls nothing ends in a system call, so no mask may hold SIGSYS inside a guard.
 */
#include "diag/guard/guard.h"

#ifdef __x86_64__
#include "diag/guard/signals.h"

#include <sys/syscall.h>

#define SA_RESTORER 0x04000000
#define LAST_SIGNAL 64

/* The kernel's own layout: libc would put in a restorer that is not exempt from dispatch. */
struct action {
    union {
        void (*plain)(int);
        void (*with_info)(int, siginfo_t *, void *);
    };
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct action host_action;

static long swap_action(long number, const struct action *action, struct action *old)
{
    return RAW_SYSCALL(SYS_rt_sigaction, number, (long)action, (long)old, MASK_BYTES);
}

static void unmask_sigsys_in_handler(long number)
{
    struct action action = {0};
    if (swap_action(number, NULL, &action) || !(action.mask & SIGSYS_BIT) ||
        action.plain == SIG_DFL || action.plain == SIG_IGN)
        return;
    action.mask &= ~SIGSYS_BIT;
    swap_action(number, &action, NULL);
}

bool hp_priv_guard_has_sigsys(void)
{
    struct action action = {0};
    return !swap_action(SIGSYS, NULL, &action) && action.with_info == hp_priv_guard_on_sigsys;
}

bool hp_priv_guard_claim_sigsys(void)
{
    static const struct action ours = {.with_info = hp_priv_guard_on_sigsys,
                                       .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESTORER,
                                       .restorer = hp_priv_guard_sigaction_return,
                                       .mask = UINT64_MAX};
    struct action old = {0};
    if (swap_action(SIGSYS, &ours, &old))
        return false;
    if (old.with_info != ours.with_info)
        host_action = old;
    for (long number = 1; number <= LAST_SIGNAL; number++)
        if (number != SIGSYS)
            unmask_sigsys_in_handler(number);
    return true;
}

void hp_priv_guard_return_sigsys(void)
{
    if (hp_priv_guard_has_sigsys())
        swap_action(SIGSYS, &host_action, NULL);
}

static uint64_t *mask_of(ucontext_t *context)
{
    return (uint64_t *)&context->uc_sigmask;
}

void hp_priv_guard_pass_sigsys(siginfo_t *info, ucontext_t *context)
{
    struct action action = host_action;
    if (action.plain == SIG_IGN)
        return;
    if (action.plain == SIG_DFL) {
        swap_action(SIGSYS, &action, NULL);
        RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid, 0), RAW_SYSCALL(SYS_gettid, 0), SIGSYS);
        return;
    }
    if (action.flags & SA_RESETHAND)
        host_action.plain = SIG_DFL;
    uint64_t mask = (*mask_of(context) | action.mask) & ~SIGSYS_BIT;
    RAW_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, MASK_BYTES);
    if (action.flags & SA_SIGINFO)
        action.with_info(SIGSYS, info, context);
    else
        action.plain(SIGSYS);
}

static void *pointer(long address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): it came in a register */
}

/* A bad pointer must give EFAULT, not a crash. So the kernel reads each word first, as signals to
 * block, which does no harm in a handler that blocks them all.
 */
static bool fetch(void *to, long from, size_t size_bytes)
{
    if (!from)
        return false;
    for (size_t at = 0; at < size_bytes; at += MASK_BYTES)
        if (RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, from + (long)at, 0, MASK_BYTES))
            return false;
    memcpy(to, pointer(from), size_bytes);
    return true;
}

/* The thread's mask is the one in its context, which comes into force as the handler returns. */
static long change_mask(struct hp_guard *guard, ucontext_t *context, const long *arguments)
{
    long how = (int)arguments[0], set = arguments[1], old = arguments[2];
    uint64_t before = *mask_of(context) | (guard->host_blocks_sigsys ? SIGSYS_BIT : 0);
    uint64_t mask = 0;
    if (arguments[3] != MASK_BYTES)
        return -EINVAL;
    if (set) {
        if (!fetch(&mask, set, sizeof mask))
            return -EFAULT;
        if (how == SIG_BLOCK)
            mask |= before;
        else if (how == SIG_UNBLOCK)
            mask = before & ~mask;
        else if (how != SIG_SETMASK)
            return -EINVAL;
        guard->host_blocks_sigsys = mask & SIGSYS_BIT;
        *mask_of(context) = mask & ~SIGSYS_BIT;
    }
    long rc = RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, old, MASK_BYTES);
    if (!rc && old)
        memcpy(pointer(old), &before, sizeof before);
    return rc;
}

static long change_action(const long *arguments)
{
    long number = (int)arguments[0], set = arguments[1], old = arguments[2];
    if (number != SIGSYS) {
        long rc = hp_priv_guard_syscall(SYS_rt_sigaction, arguments);
        unmask_sigsys_in_handler(number);
        return rc;
    }
    struct action action = host_action;
    if (set && !fetch(&action, set, sizeof action))
        return -EFAULT;
    long rc = RAW_SYSCALL(SYS_rt_sigaction, SIGSYS, 0, old, arguments[3]);
    if (rc)
        return rc;
    if (old)
        memcpy(pointer(old), &host_action, sizeof host_action);
    host_action = action;
    return 0;
}

/* For the calls that wait under a mask of their own, at which *argument points. */
static bool replace_mask(long *argument, uint64_t *copy)
{
    if (!fetch(copy, *argument, sizeof *copy) || !(*copy & SIGSYS_BIT))
        return false;
    *copy &= ~SIGSYS_BIT;
    *argument = (long)copy;
    return true;
}

bool hp_priv_guard_emulate(struct hp_guard *guard, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    long number = registers[REG_RAX];
    long arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                        registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
    long mask_and_size[2];
    uint64_t mask;
    bool replaced = false;
    switch (number) {
    case SYS_rt_sigprocmask:
        registers[REG_RAX] = change_mask(guard, context, arguments);
        return true;
    case SYS_rt_sigaction:
        registers[REG_RAX] = change_action(arguments);
        return true;
    case SYS_rt_sigsuspend:
        replaced = replace_mask(&arguments[0], &mask);
        break;
    case SYS_ppoll:
        replaced = replace_mask(&arguments[3], &mask);
        break;
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        replaced = replace_mask(&arguments[4], &mask);
        break;
    case SYS_pselect6:
    case SYS_io_pgetevents:
        replaced = fetch(mask_and_size, arguments[5], sizeof mask_and_size) &&
                   replace_mask(&mask_and_size[0], &mask);
        arguments[5] = (long)mask_and_size;
        break;
    default:
        break;
    }
    if (replaced)
        registers[REG_RAX] = hp_priv_guard_syscall(number, arguments);
    return replaced;
}
#endif
