/* A fatal signal writes out the logs and traces, and then the process dies as it would have. */
#include "test.h"

#include <hotpath/housekeeper.h>
#include <hotpath/log.h>
#include <hotpath/trace.h>

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define HOUR (3600000 * MS)
#define LINES 3000

static struct hp_housekeeper keeper;
static struct hp_clock the_clock;
static struct hp_log the_log, stuck_log;
static struct hp_trace trace;
static const char *log_path, *trace_path;

/* A run of a test: what comes before the crashes are caught, and then the crash. */
static struct plan {
    void (*prepare)(void);
    void (*crash)(void);
    bool is_started;
    uint64_t patience_ns;
} plan;

/* Tasks run once at the start and then not for an hour, so only the last words can write these. */
static void live_and_die(void)
{
    const struct hp_housekeeper_opts opts = {HOUR, plan.patience_ns ? plan.patience_ns : HOUR};
    struct hp_arena *arena = test_arena(4 << 20);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGILL, SIG_DFL);
    signal(SIGFPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    mallopt(M_ARENA_MAX, 1);
    assert_ok(hp_clock_init(&the_clock, &(struct hp_clock_opts){MS, true, false}, &err));
    assert_ok(hp_log_init(&the_log, arena, &the_clock, NULL, &err));
    assert_ok(hp_log_init(&stuck_log, arena, &the_clock, NULL, &err));
    assert_ok(hp_trace_init(&trace, arena, &the_clock, (const char *[]){"in", NULL}, NULL, &err));
    assert_ok(hp_trace_save(&trace, trace_path, &err));
    assert_ok(hp_housekeeper_create(&keeper, &opts, &err));
    if (plan.prepare)
        plan.prepare();
    assert_ok(hp_housekeeper_add_logs(&keeper, (struct hp_log *[]){&the_log}, 1,
                                      open(log_path, O_WRONLY | O_CLOEXEC), &err));
    assert_ok(hp_housekeeper_add_trace(&keeper, &trace, &err));
    assert_ok(hp_housekeeper_catch_crashes(&keeper, &err));
    if (plan.is_started) {
        (void)!hp_housekeeper_poll(&keeper, 0, &(struct hp_task_report){0});
        assert_ok(hp_housekeeper_flush(&keeper, &err));
    }
    for (uint64_t id = 1; id <= LINES; id++) {
        HP_LOG_ERROR(&the_log, "last word %d of %s, %.2f", (int)id, "many", 1.5);
        hp_trace_end(&trace, &(struct hp_request){.id = id}, HP_OUTCOME_ERROR);
    }
    plan.crash();
}

static size_t count_lines(const char *words)
{
    size_t count = 0;
    FILE *file = fopen(log_path, "re");
    for (char line[200]; fgets(line, sizeof line, file);)
        count += strstr(line, words) != NULL;
    fclose(file);
    return count;
}

/* Carries the plan out, with and without the tasks' threads, and expects that wait status. */
static void expect(int status, struct plan chosen)
{
    struct hp_trace_reader reader;
    struct hp_trace_record record = {0};
    for (int started = chosen.is_started; started < 2; started++) {
        plan = chosen;
        plan.is_started = started;
        log_path = write_text("log", "");
        trace_path = write_text("trace", "");
        assert_int_equal(run_in_child(live_and_die) & ~WCOREFLAG, status);
        assert_int_equal(count_lines("last word"), LINES);
        assert_ok(hp_trace_reader_open(&reader, trace_path, &err));
        for (uint64_t id = 1; id <= LINES; id++)
            assert_true(hp_trace_reader_next(&reader, &record, &err) == 1 && record.id == id);
        hp_trace_reader_close(&reader);
    }
}

static int number;
static char *forbidden;

static void send_signal(void)
{
    kill(getpid(), number);
}

static void touch_forbidden(void)
{
    forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)forbidden = 1;
}

static int descend(int depth)
{
    volatile char frame[500];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void overflow_stack(void)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){8 << 20, 8 << 20});
    number = descend(0);
}

/* glibc finds this with the lock of its one arena held, and aborts. */
static void corrupt_heap(void)
{
    size_t *volatile block = malloc(100000), *volatile next = malloc(100000);
    close(STDERR_FILENO);
    ((volatile size_t *)next)[-1] = 0;
    free(block);
    free(next);
}

TEST(each_fatal_signal_writes_everything_and_then_kills)
{
    const int numbers[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE,  SIGABRT, SIGTRAP, SIGTERM, SIGINT,
                           SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        expect(number = numbers[i], (struct plan){.crash = send_signal});
    expect(SIGABRT, (struct plan){.crash = abort});
    expect(SIGSEGV, (struct plan){.crash = touch_forbidden});
    expect(SIGSEGV, (struct plan){.crash = overflow_stack});
    expect(SIGABRT, (struct plan){.crash = corrupt_heap});
}

static void corrupt_heap_while_threads_start(void)
{
    assert_ok(hp_housekeeper_start(&keeper, NULL, -1, &err));
    corrupt_heap();
}

TEST(a_crash_in_the_heap_while_the_tasks_threads_start_writes_everything)
{
    for (int round = 0; round < 20; round++)
        expect(SIGABRT,
               (struct plan){.crash = corrupt_heap_while_threads_start, .patience_ns = 5000 * MS});
}

static size_t *flushed_lines;
static useconds_t delay_us;

static void *signal_soon(void *main_thread)
{
    usleep(delay_us);
    pthread_kill(*(pthread_t *)main_thread, number);
    return NULL;
}

static void log_and_flush(void)
{
    pthread_t self = pthread_self(), sender;
    assert_int_equal(pthread_create(&sender, NULL, signal_soon, &self), 0);
    for (;;) {
        HP_LOG_ERROR(&the_log, "before a flush");
        ++*flushed_lines;
        assert_ok(hp_housekeeper_flush(&keeper, &err));
    }
}

TEST(a_signal_at_any_point_of_a_flush_loses_nothing)
{
    flushed_lines = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 150; round++) {
        *flushed_lines = 0;
        delay_us = 2000 + (useconds_t)random_under(4000);
        number = (int[]){SIGTERM, SIGABRT, SIGSEGV}[round % 3];
        expect(number, (struct plan){NULL, log_and_flush, true, 5000 * MS});
        assert_true(count_lines("before a flush") >= *flushed_lines);
    }
    munmap(flushed_lines, 4096);
}

static void (*deed)(void);
static struct hp_task doomed;

static int run_deed(void *context, struct hp_error *error)
{
    (void)context, (void)error;
    deed();
    return 0;
}

static int print_deed(void *context, FILE *out, struct hp_error *error)
{
    fputs("half a line", out);
    return run_deed(context, error);
}

static void crash_in_task(void)
{
    assert_ok(hp_housekeeper_add(&keeper, &doomed, &err));
    if (doomed.finish)
        (void)!hp_housekeeper_destroy(&keeper, &err);
    (void)!hp_housekeeper_poll(&keeper, HOUR, &(struct hp_task_report){0});
}

TEST(a_crash_in_any_kind_of_task_is_covered)
{
    const struct hp_task tasks[] = {{"run", .run = run_deed},
                                    {"poll", .run = run_deed, .never_blocks = true},
                                    {"print", .print = print_deed, .fd = STDOUT_FILENO},
                                    {"finish", .run = run_deed, .finish = run_deed}};
    void (*const deeds[])(void) = {abort, touch_forbidden, overflow_stack, corrupt_heap};
    const int endings[] = {SIGABRT, SIGSEGV, SIGSEGV, SIGABRT};
    for (size_t i = 0; i < 16; i++) {
        doomed = tasks[i / 4];
        deed = deeds[i % 4];
        expect(endings[i % 4], (struct plan){.crash = crash_in_task, .is_started = true});
    }
}

static void *abort_too(void *unused)
{
    abort();
    return unused;
}

static void abort_on_many_threads(void)
{
    for (int i = 0; i < 20; i++)
        pthread_create(&(pthread_t){0}, NULL, abort_too, NULL);
    pause();
}

TEST(many_threads_may_crash_at_once)
{
    expect(SIGABRT, (struct plan){.crash = abort_on_many_threads});
}

static bool is_being_rescued;

static int print_slowly(void *context, FILE *out, struct hp_error *error)
{
    (void)context, (void)out, (void)error;
    __atomic_store_n(&is_being_rescued, true, __ATOMIC_SEQ_CST);
    return usleep(50000);
}

static struct sigaction users, replaced;

/* Widens the moment between the last words and the signal's second coming. */
static void chain_and_linger(int signal_number, siginfo_t *info, void *context)
{
    replaced.sa_sigaction(signal_number, info, context);
    usleep(50000);
}

static void exit_during_a_crash(void)
{
    users = (struct sigaction){.sa_sigaction = chain_and_linger, .sa_flags = SA_SIGINFO};
    sigaction(SIGABRT, &users, &replaced);
    assert_ok(hp_housekeeper_add(&keeper, &(struct hp_task){"slow", .print = print_slowly, .fd = 1},
                                 &err));
    pthread_create(&(pthread_t){0}, NULL, abort_too, NULL);
    while (!__atomic_load_n(&is_being_rescued, __ATOMIC_SEQ_CST))
        usleep(100);
    exit(0);
}

TEST(no_other_thread_can_exit_with_0_meanwhile)
{
    expect(SIGABRT, (struct plan){.crash = exit_during_a_crash});
}

static void add_stuck_log(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_ok(hp_housekeeper_add_logs(&keeper, (struct hp_log *[]){&stuck_log}, 1, ends[1], &err));
}

static void fill_pipe_and_abort(void)
{
    for (int i = 0; i < 10000; i++)
        HP_LOG(&stuck_log, "nobody reads this");
    abort();
}

TEST(an_output_that_is_stuck_holds_up_neither_the_others_nor_the_end)
{
    expect(SIGABRT, (struct plan){add_stuck_log, fill_pipe_and_abort, true, 1000 * MS});
}

static void exit_at_once(int signal_number)
{
    _exit(signal_number);
}

static void log_and_raise(int signal_number)
{
    HP_LOG(&the_log, "from the handler");
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void mend(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number, (void)context;
    mprotect(info->si_addr, 1, PROT_WRITE);
}

static void write_and_exit(int signal_number)
{
    hp_housekeeper_write_last_words();
    _exit(signal_number);
}

static void chain(int signal_number, siginfo_t *info, void *context)
{
    HP_LOG(&the_log, "from the handler");
    replaced.sa_sigaction(signal_number, info, context);
}

static void install_users(void)
{
    sigaction(SIGSEGV, &users, &replaced);
}

static void install_and_crash(void)
{
    install_users();
    touch_forbidden();
}

TEST(a_handler_of_the_users_works_before_ours_or_after_it)
{
    const struct plan before = {install_users, .crash = touch_forbidden},
                      after = {.crash = install_and_crash};
    users = (struct sigaction){.sa_handler = exit_at_once};
    expect(W_EXITCODE(SIGSEGV, 0), before);
    users = (struct sigaction){.sa_handler = log_and_raise};
    expect(SIGSEGV, before);
    assert_int_equal(count_lines("from the handler"), 1);
    users = (struct sigaction){.sa_sigaction = mend, .sa_flags = SA_SIGINFO};
    expect(0, before);

    users = (struct sigaction){.sa_handler = write_and_exit};
    expect(W_EXITCODE(SIGSEGV, 0), after);
    users = (struct sigaction){.sa_sigaction = chain, .sa_flags = SA_SIGINFO};
    expect(SIGSEGV, after);
    assert_int_equal(count_lines("from the handler"), 1);
}

static void catch_twice_around_the_users(void)
{
    assert_ok(hp_housekeeper_catch_crashes(&keeper, &err));
    install_users();
    assert_ok(hp_housekeeper_destroy(&keeper, &err));
    assert_ok(hp_housekeeper_create(&keeper, NULL, &err));
}

static jmp_buf recovery;

static void leap(int signal_number)
{
    longjmp(recovery, signal_number);
}

static void recover_and_terminate(void)
{
    if (!setjmp(recovery))
        touch_forbidden();
    raise(SIGTERM);
}

static void raise_and_exit(int signal_number)
{
    raise(signal_number);
    _exit(1);
}

TEST(a_handler_of_the_users_is_called_once_and_with_its_own_mask)
{
    users = (struct sigaction){.sa_sigaction = chain, .sa_flags = SA_SIGINFO};
    expect(SIGSEGV, (struct plan){catch_twice_around_the_users, .crash = touch_forbidden});
    assert_int_equal(count_lines("from the handler"), 1);
    users = (struct sigaction){.sa_handler = leap, .sa_flags = SA_NODEFER};
    expect(SIGTERM, (struct plan){install_users, .crash = recover_and_terminate});
    users = (struct sigaction){.sa_handler = raise_and_exit,
                               .sa_flags = (int)(SA_NODEFER | SA_RESETHAND)};
    expect(SIGSEGV, (struct plan){install_users, .crash = touch_forbidden});
}

TEST(one_housekeeper_catches_and_its_end_puts_the_handlers_back)
{
    struct hp_housekeeper second;
    struct sigaction before, now;
    void (*term_before)(int) = signal(SIGTERM, exit_at_once);
    sigaction(SIGSEGV, NULL, &before);
    assert_invalid(hp_housekeeper_catch_crashes(&keeper, &err), "not been created");
    assert_false(hp_housekeeper_create(&keeper, NULL, &err) ||
                 hp_housekeeper_create(&second, NULL, &err));
    assert_ok(hp_housekeeper_catch_crashes(&keeper, &err));
    assert_ok(hp_housekeeper_catch_crashes(&keeper, &err));
    assert_error(hp_housekeeper_catch_crashes(&second, &err), -EBUSY, HP_CAUSE_BUSY, "another");
    assert_true(signal(SIGTERM, term_before) == exit_at_once);
    assert_ok(hp_housekeeper_destroy(&keeper, &err));
    assert_true(!sigaction(SIGSEGV, NULL, &now) && now.sa_handler == before.sa_handler);
    assert_ok(hp_housekeeper_catch_crashes(&second, &err));
    assert_ok(hp_housekeeper_destroy(&second, &err));
}
