/* What a started housekeeper writes when the process exits without stopping it. */
#include "process_fixture.hpp"

#include <csignal>

#include <sched.h>

/* One test calls exit() in a signal handler, as many programs do although it is not safe. */
extern "C" const char *tsan_options() __asm__("__tsan_default_options");
const char *tsan_options()
{
    return "report_signal_unsafe=0";
}

namespace
{
hp_log *log_of_destructor;

__attribute__((destructor)) void log_after_every_handler()
{
    if (log_of_destructor)
        HP_LOG(log_of_destructor, "from a destructor");
}

enum local {
    FIRST_LOG,
    SECOND_LOG,
    CLOCK
} local;

/* It stands for main(). The spare room keeps its locals clear of the frames that come after it. */
__attribute__((noinline)) void start_on_a_local(void (*go_on)(hp_log *))
{
    struct objects {
        hp_clock clock;
        hp_log logs[2];
        char spare[65536];
    } locals;
    static objects statics;
    static hp_housekeeper keeper;
    hp_clock *clock = &(local == CLOCK ? locals : statics).clock;
    hp_log *const logs[] = {&(local == FIRST_LOG ? locals : statics).logs[0],
                            &(local == SECOND_LOG ? locals : statics).logs[1]};
    const hp_clock_opts quick = {1000000, true, false};
    const hp_housekeeper_opts only_once = {UINT64_MAX, 60000000000};
    int fd = open(log_path, O_WRONLY | O_CLOEXEC);
    assert_ok(hp_clock_init(clock, &quick, &err));
    for (hp_log *log : logs)
        assert_ok(hp_log_init(log, test_arena(hp_log_footprint(nullptr)), clock, nullptr, &err));
    assert_false(hp_housekeeper_create(&keeper, &only_once, &err) ||
                 hp_housekeeper_add_logs(&keeper, logs, 2, fd, &err) ||
                 hp_housekeeper_start(&keeper, nullptr, fd, &err) ||
                 hp_housekeeper_flush(&keeper, &err));
    go_on(logs[0]);
}

/* Exits with a task that prints far more than a pipe holds. */
void exit_on_output(int fd)
{
    hp::housekeeper keeper;
    const hp_housekeeper_opts opts = {UINT64_MAX, 500000000};
    hp_task task = {};
    task.name = "flood";
    task.fd = fd;
    task.print = [](void *, FILE *out, hp_error *) { return fprintf(out, "%2000000d\n", 0), 0; };
    assert_false(keeper.create(&opts, &err) || hp_housekeeper_add(&keeper, &task, &err) ||
                 keeper.start(nullptr, open(log_path, O_WRONLY | O_CLOEXEC), &err));
    std::exit(3);
}

void expect_exit_with(const char *text, void (*body)())
{
    log_path = write_text("log", "");
    assert_int_equal(run_in_child(body), 3 << 8);
    assert_contains(logged().c_str(), text);
}
} // namespace

TEST(an_exit_writes_the_last_line_even_on_a_single_cpu)
{
    const auto log_and_exit = [] {
        hp::process process;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(static_cast<size_t>(allowed_cpu(0)), &one);
        assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
        assert_ok(start(process, -1));
        HP_LOG_ERROR(&process.log, "giving up");
        std::exit(3);
    };
    expect_exit_with("giving up\n", log_and_exit);
}

TEST(an_exit_writes_what_destructors_log)
{
    const auto exit_with_a_destructor = [] {
        hp::process process;
        assert_ok(start(process, -1));
        log_of_destructor = &process.log;
        std::exit(3);
    };
    expect_exit_with("from a destructor\n", exit_with_a_destructor);
}

TEST(a_task_of_any_kind_may_exit_while_the_process_is_a_static_object)
{
    static hp_task task;
    const auto exit_from_the_task = [] {
        static hp::process process;
        assert_ok(start(process, -1));
        HP_LOG(&process.log, "giving up");
        assert_ok(hp_housekeeper_add(&process.keeper, &task, &err));
        pause();
    };
    for (int kind = 0; kind < 3; kind++) {
        task = {};
        task.name = "fatal";
        task.never_blocks = kind == 1;
        task.fd = STDOUT_FILENO;
        if (kind < 2)
            task.run = [](void *, hp_error *) -> int { std::exit(3); };
        else
            task.print = [](void *, FILE *, hp_error *) -> int { std::exit(3); };
        expect_exit_with("giving up\n", exit_from_the_task);
    }
}

TEST(an_exit_writes_a_log_whose_static_arena_has_been_destroyed)
{
    expect_exit_with("from a destructor\n", [] {
        static hp::arena arena;
        static hp_log log;
        hp::process process;
        hp_arena_opts memory = {};
        memory.allow = HP_ALLOW_UNLOCKED;
        log_of_destructor = &log;
        assert_false(start(process, -1) || arena.create(hp_log_footprint(nullptr), &memory, &err) ||
                     hp_log_init(&log, &arena, &process.clock, nullptr, &err) ||
                     hp_housekeeper_add_logs(&process.keeper, &log_of_destructor, 1,
                                             open(log_path, O_WRONLY | O_CLOEXEC), &err));
        std::exit(3);
    });
}

TEST(an_exit_leaves_the_locals_of_a_finished_function_alone_and_says_so)
{
    for (auto which : {FIRST_LOG, SECOND_LOG, CLOCK}) {
        local = which;
        expect_exit_with("task log: it was given a local of a function", [] {
            start_on_a_local([](hp_log *) {});
            std::exit(3);
        });
    }
}

TEST(an_exit_on_a_handlers_stack_takes_no_local_for_ended)
{
    local = FIRST_LOG;
    expect_exit_with("stopping\n", [] {
        char room[262144];
        const stack_t stack = {room, 0, sizeof room};
        struct sigaction action = {};
        action.sa_handler = [](int) { std::exit(3); };
        action.sa_flags = SA_ONSTACK;
        assert_false(sigaltstack(&stack, nullptr) || sigaction(SIGTERM, &action, nullptr));
        start_on_a_local([](hp_log *log) {
            HP_LOG(log, "stopping");
            raise(SIGTERM);
        });
    });
}

TEST(an_exit_says_which_output_it_gave_up_on)
{
    expect_exit_with("exit gives up on the task flood: its output is blocked", [] {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        exit_on_output(ends[1]);
    });
    expect_exit_with("exit gives up on the task flood: cannot write",
                     [] { exit_on_output(open("/dev/full", O_WRONLY | O_CLOEXEC)); });
}
