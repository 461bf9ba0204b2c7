/* The awkward system calls go on working inside a guard: signals, masks, threads and children. */
#include "fixture.h"

#include <poll.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t handled;
static int ends[2];

static void count_signal(int number)
{
    (void)number;
    handled++;
    KEEP(getppid());
}

static void write_a_byte(int number)
{
    (void)number;
    (void)!write(ends[1], "x", 1);
}

static void restore_default(void *number)
{
    signal(*(int *)number, SIG_DFL);
}

/* With a full mask, which would be fatal if SIGSYS were left in it. */
static void set_handler(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void handle(int number, void (*handler)(int), int flags)
{
    static int numbers[NSIG];
    numbers[number] = number;
    handled = 0;
    set_handler(number, handler, flags);
    at_test_end(restore_default, &numbers[number]);
}

static bool is_blocked(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void set_alarm(long first_us, long every_us)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, every_us}, {0, first_us}}, NULL);
}

TEST(a_thread_that_blocks_every_signal_is_watched_and_keeps_its_mask)
{
    sigset_t all, before;
    stack_t stack;
    sigfillset(&all);
    create_guard(0);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    hp_guard_enter(guard);
    bool inside = is_blocked(SIGSYS) && is_blocked(SIGTERM);
    hp_guard_leave(guard);
    bool after = is_blocked(SIGSYS) && is_blocked(SIGTERM);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    assert_true(inside && after);
    assert_count(HP_GUARD_SYSCALL, 2);
    sigaltstack(NULL, &stack);
    assert_int_equal(stack.ss_flags, SS_DISABLE);
}

TEST(a_mask_set_inside_holds_signals_back_until_it_is_lifted)
{
    sigset_t all, before;
    sigfillset(&all);
    handle(SIGUSR1, count_signal, 0);
    create_guard(0);
    hp_guard_enter(guard);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    raise(SIGUSR1);
    bool right = !handled && is_blocked(SIGSYS);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    right &= handled == 1;
    right &= syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, 0, 8) == -1 && errno == EFAULT;
    right &= syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, 8, 8) == -1 && errno == EFAULT;
    right &= pthread_sigmask(77, &all, NULL) == EINVAL;
    hp_guard_leave(guard);
    assert_true(right && !is_blocked(SIGSYS));
    assert_contains(report(), "1 x getppid in count_signal");
    assert_contains(report(), "1 x rt_sigreturn in a_mask_set_inside");
}

TEST(a_blocked_call_is_interrupted_or_restarted_as_its_handler_asks)
{
    char byte = 0;
    assert_int_equal(pipe(ends), 0);
    handle(SIGALRM, SIG_IGN, 0);
    create_guard(0);
    hp_guard_enter(guard);
    set_handler(SIGALRM, count_signal, 0);
    set_alarm(5000, 5000);
    bool interrupted = read(ends[0], &byte, 1) == -1 && errno == EINTR;
    set_alarm(0, 0);
    set_handler(SIGALRM, write_a_byte, SA_RESTART);
    set_alarm(20000, 0);
    bool restarted = read(ends[0], &byte, 1) == 1;
    hp_guard_leave(guard);
    close(ends[0]);
    close(ends[1]);
    assert_true(interrupted && restarted && byte == 'x');
}

TEST(waits_under_a_mask_of_their_own_take_their_signal)
{
    sigset_t one, others;
    struct epoll_event event;
    int poller = epoll_create1(EPOLL_CLOEXEC), interrupted = 0;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigfillset(&others);
    sigdelset(&others, SIGUSR1);
    handle(SIGUSR1, count_signal, 0);
    create_guard(0);
    hp_guard_enter(guard);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    raise(SIGUSR1);
    interrupted += sigsuspend(&others) == -1 && errno == EINTR;
    raise(SIGUSR1);
    interrupted += ppoll(NULL, 0, NULL, &others) == -1 && errno == EINTR;
    raise(SIGUSR1);
    interrupted += pselect(0, NULL, NULL, NULL, NULL, &others) == -1 && errno == EINTR;
    raise(SIGUSR1);
    interrupted += epoll_pwait(poller, &event, 1, -1, &others) == -1 && errno == EINTR;
    bool restored = is_blocked(SIGUSR1) && !is_blocked(SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    hp_guard_leave(guard);
    close(poller);
    assert_true(restored);
    assert_int_equal(interrupted, 4);
    assert_int_equal(handled, 4);
}

TEST(no_call_is_lost_in_a_storm_of_signals)
{
    uint64_t calls = 0;
    handle(SIGALRM, count_signal, SA_RESTART);
    create_guard(0);
    hp_guard_enter(guard);
    set_alarm(200, 200);
    for (; handled < 1000; calls++) {
        KEEP(getppid());
        void *block = malloc(8);
        KEEP(block);
        free(block);
    }
    set_alarm(0, 0);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_ALLOCATION, calls);
    assert_count(HP_GUARD_SYSCALL, calls + 2 * (uint64_t)handled + 2);
}

static void refuse(uint32_t action, int number)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    assert_int_equal(seccomp_rule_add(filter, action, number, 0), 0);
    assert_int_equal(seccomp_load(filter), 0);
    seccomp_release(filter);
}

static void meet_a_seccomp_trap(void)
{
    struct sigaction action;
    handle(SIGSYS, count_signal, 0);
    refuse(SCMP_ACT_TRAP, SYS_getuid);
    create_guard(0);
    hp_guard_enter(guard);
    KEEP(getuid());
    raise(SIGSYS);
    set_handler(SIGSYS, SIG_IGN, 0);
    raise(SIGSYS);
    set_handler(SIGSYS, count_signal, 0);
    hp_guard_leave(guard);
    raise(SIGSYS);
    assert_int_equal(handled, 3);
    assert_contains(report(), "x getppid in count_signal");
    destroy_guard(NULL);
    sigaction(SIGSYS, NULL, &action);
    assert_true(action.sa_handler == count_signal);
}

static void raise_sigsys(void)
{
    create_guard(0);
    hp_guard_enter(guard);
    raise(SIGSYS);
}

TEST(the_hosts_own_sigsys_reaches_the_host)
{
    assert_int_equal(run_in_child(meet_a_seccomp_trap), 0);
    int status = run_in_child(raise_sigsys);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

static void go_without(int refused, unsigned kinds, const char *words)
{
    refuse(SCMP_ACT_ERRNO(EPERM), refused);
    assert_error(hp_guard_create(&guard, NULL, &err), -ENOTSUP, HP_CAUSE_UNSUPPORTED, words);
    assert_null(guard);
    assert_ok(hp_guard_create(&guard, &(struct hp_guard_opts){.allow_unwatched = kinds}, &err));
    hp_guard_enter(guard);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_AVOIDABLE, HP_COUNT_UNKNOWN);
    assert_count(HP_GUARD_ALLOCATION, 0);
    assert_contains(report(), "unwatched: ");
}

static void go_without_dispatch(void)
{
    go_without(SYS_prctl, HP_GUARD_SYSCALL, "cannot watch system calls: Syscall User Dispatch");
}

static void go_without_usage(void)
{
    go_without(SYS_getrusage,
               HP_GUARD_PAGE_FAULT | HP_GUARD_VOLUNTARY_SWITCH | HP_GUARD_INVOLUNTARY_SWITCH,
               "cannot watch page faults");
}

static void lose_dispatch_later(void)
{
    create_guard(0);
    refuse(SCMP_ACT_ERRNO(EPERM), SYS_prctl);
    hp_guard_enter(guard);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_SYSCALL, HP_COUNT_UNKNOWN);
}

TEST(what_the_host_refuses_is_unwatched)
{
    assert_int_equal(run_in_child(go_without_dispatch), 0);
    assert_int_equal(run_in_child(go_without_usage), 0);
    assert_int_equal(run_in_child(lose_dispatch_later), 0);
}

/* As code from a just-in-time compiler would be: no symbols, and no unwind tables. */
static void call_from_many_places(void)
{
    static const unsigned char call[] = {0xb8, SYS_getpid & 0xff, 0, 0, 0, 0x0f, 0x05};
    enum {
        PLACES = 3000
    };
    unsigned char *code = mmap(NULL, PLACES * sizeof call + 16, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(code != MAP_FAILED);
    for (size_t i = 0; i < PLACES; i++)
        memcpy(code + i * sizeof call, call, sizeof call);
    code[PLACES * sizeof call] = 0xc3;
    create_guard(0);
    hp_guard_enter(guard);
    int answer = ((int (*)(void))code)();
    hp_guard_leave(guard);
    assert_int_equal(answer, getpid());
    assert_count(HP_GUARD_SYSCALL, HP_COUNT_UNKNOWN);
    assert_contains(report(), "from over 2048 places");
    assert_contains(report(), "getpid in an unknown function");
}

TEST(calls_from_too_many_places_work_and_are_unwatched)
{
    assert_int_equal(run_in_child(call_from_many_places), 0);
}

static int exit_status(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static pid_t vfork_and_exit(int status)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (!child)
        _exit(status);
    return child;
}

static void *allocate_and_call(void *count)
{
    for (size_t i = 0; i < *(size_t *)count; i++) {
        void *block = malloc(8);
        KEEP(block);
        free(block);
        KEEP(getppid());
    }
    return count;
}

TEST(children_and_threads_start_inside_and_are_not_watched)
{
    static char *const command[] = {"sh", "-c", "exit 5", NULL};
    pthread_t thread;
    pid_t spawned = -1;
    size_t count = 1000;
    void *result = NULL;
    create_guard(0);
    hp_guard_enter(guard);
    pid_t forked = fork();
    if (!forked) {
        hp_guard_leave(guard);
        _exit(hp_guard_count(guard, HP_GUARD_SYSCALL) == HP_COUNT_UNKNOWN ? 3 : 0);
    }
    pid_t vforked = vfork_and_exit(4);
    posix_spawn(&spawned, "/bin/sh", NULL, NULL, command, environ);
    if (!pthread_create(&thread, NULL, allocate_and_call, &count))
        pthread_join(thread, &result);
    hp_guard_leave(guard);
    assert_int_equal(exit_status(forked), 3);
    assert_int_equal(exit_status(vforked), 4);
    assert_int_equal(exit_status(spawned), 5);
    assert_ptr_equal(result, &count);
    assert_in_range(hp_guard_count(guard, HP_GUARD_SYSCALL | HP_GUARD_ALLOCATION), 4, 100);
    assert_contains(report(), "x clone in children_and_threads");
    assert_contains(report(), "x vfork in vfork_and_exit");
    assert_null(strstr(report(), "unknown function"));
}

struct worker {
    pthread_t thread;
    size_t count;
    uint64_t calls, allocations;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct hp_guard *own;
    if (hp_guard_create(&own, NULL, NULL))
        return NULL;
    hp_guard_enter(own);
    allocate_and_call(&worker->count);
    hp_guard_leave(own);
    worker->calls = hp_guard_count(own, HP_GUARD_SYSCALL);
    worker->allocations = hp_guard_count(own, HP_GUARD_ALLOCATION);
    hp_guard_destroy(own);
    return NULL;
}

TEST(each_of_several_threads_has_its_own_counts)
{
    struct worker workers[4];
    for (size_t i = 0; i < 4; i++) {
        workers[i] = (struct worker){.count = 3000 * (i + 1)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < 4; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_int_equal(workers[i].calls, workers[i].count);
        assert_int_equal(workers[i].allocations, workers[i].count);
    }
}

static void leave_on_unwind(struct hp_guard *const *entered)
{
    hp_guard_leave(*entered);
}

static void *wait_for_ever(void *unused)
{
    struct hp_guard *const entered __attribute__((cleanup(leave_on_unwind))) = guard;
    hp_guard_enter(entered);
    while (!handled)
        pause();
    return unused;
}

TEST(a_cancelled_thread_unwinds_out_of_its_blocked_call)
{
    pthread_t thread;
    void *result = NULL;
    handled = 0;
    create_guard(0);
    assert_int_equal(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
    usleep(50000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    assert_ptr_equal(result, PTHREAD_CANCELED); /* NOLINT(performance-no-int-to-ptr) */
    assert_int_not_equal(hp_guard_count(guard, HP_GUARD_SYSCALL), HP_COUNT_UNKNOWN);
}
