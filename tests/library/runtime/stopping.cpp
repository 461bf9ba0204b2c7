/* Stopping a housekeeper loses nothing, and leaves no thread on what is about to be freed. */
#include <hotpath/log.h>
#include <hotpath/plumbing.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

extern "C" {
#include "test.h"
}

using namespace std::chrono_literals;

namespace
{
constexpr uint64_t MS = 1000000;
constexpr uint64_t FOR_EVER = 60000 * MS;

hp_clock the_clock;
hp_log logs[2];
hp_task_report report;
std::atomic<int> syncs_under_way, most_syncs_at_once, stalls_left;

void create(hp::housekeeper &keeper, uint64_t patience_ns)
{
    const hp_housekeeper_opts opts = {MS, patience_ns};
    assert_ok(keeper.create(&opts, &err));
}

template <class Condition> void poll_until(hp::housekeeper &keeper, Condition condition)
{
    while (!condition())
        (void)!keeper.poll(MS, report);
}

void add_log(hp::housekeeper &keeper, hp_log *log, int fd)
{
    const hp_clock_opts quick = {MS, true, false};
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    assert_ok(hp_log_init(log, test_arena(hp_log_footprint(nullptr)), &the_clock, nullptr, &err));
    assert_ok(hp_housekeeper_add_logs(&keeper, &log, 1, fd, &err));
}

std::string read_to_end(int fd)
{
    std::string text;
    char bytes[1000];
    for (ssize_t got; (got = read(fd, bytes, sizeof bytes)) > 0;)
        text.append(bytes, static_cast<size_t>(got));
    close(fd);
    return text;
}
} // namespace

/* Takes libc's place, as a disk that stalls for far longer than the housekeeper's patience. */
extern "C" int fsync(int)
{
    most_syncs_at_once = std::max(most_syncs_at_once.load(), ++syncs_under_way);
    if (stalls_left.exchange(0))
        std::this_thread::sleep_for(200ms);
    syncs_under_way--;
    return 0;
}

TEST(a_journal_stays_whole_through_a_stall_in_whatever_order_the_handles_end)
{
    enum {
        JOURNAL_FIRST = 1,
        BY_LAMBDA = 2,
        BY_DESTROY = 4
    };
    for (int way = 0; way < 8; way++) {
        const char *path = text_of("%s/%d", test_folder(), way);
        std::optional<hp::journal> kept(std::in_place);
        std::optional<hp::housekeeper> keeper(std::in_place);
        hp::journal &journal = *kept;
        create(*keeper, 10 * MS);
        assert_ok(journal.open(path, nullptr, &err));
        const auto sync = [&journal](hp_error *error) { return journal.sync(error); };
        assert_ok(way & BY_LAMBDA ? keeper->add("sync", 0, sync, &err)
                                  : hp_housekeeper_add_journal(&*keeper, &journal, 0, &err));
        stalls_left = 1;
        for (uint64_t value = 1; value <= 100; value++) {
            assert_int_equal(journal.append(value), HP_ROOM_OK);
            poll_until(*keeper, [] { return !stalls_left; });
        }
        if (way & BY_DESTROY)
            (void)!keeper->destroy(&err);
        if (!(way & JOURNAL_FIRST))
            keeper.reset();
        kept.reset();
        keeper.reset();

        hp::journal again;
        assert_ok(again.open(path, nullptr, &err));
        assert_true(again.sequence == 100 && !again.recovery.recovered);
        assert_false(again.recovery.incomplete);
        assert_int_equal(most_syncs_at_once, 1);
    }
}

TEST(a_housekeeper_goes_on_with_a_journal_that_is_opened_again)
{
    hp::journal journal;
    hp::housekeeper keeper;
    create(keeper, FOR_EVER);
    for (uint64_t life = 1; life <= 3; life++) {
        assert_ok(journal.open(text_of("%s/journal", test_folder()), nullptr, &err));
        if (life == 1)
            assert_ok(hp_housekeeper_add_journal(&keeper, &journal, 0, &err));
        assert_int_equal(journal.append(life), HP_ROOM_OK);
        assert_ok(keeper.flush(&err));
        assert_int_equal(hp_journal_synced(&journal), life);
        assert_ok(journal.close(&err));
        assert_ok(keeper.flush(&err));
    }
}

TEST(the_destructor_waits_for_a_task_that_is_in_its_own_function)
{
    std::atomic<int> begun = 0, ended = 0;
    {
        hp::housekeeper keeper;
        create(keeper, 10 * MS);
        const auto slow = [&](hp_error *) {
            begun++;
            std::this_thread::sleep_for(100ms);
            return ended++, 0;
        };
        assert_ok(keeper.add("slow", FOR_EVER, slow, &err));
        poll_until(keeper, [&] { return begun > 0; });
    }
    assert_int_equal(ended, 2);
}

TEST(the_run_under_way_and_the_last_run_each_get_the_whole_patience)
{
    static std::atomic<int> begun;
    hp::housekeeper keeper;
    create(keeper, 2000 * MS);
    const auto slow = [](hp_error *) {
        begun++;
        std::this_thread::sleep_for(1100ms);
        return 0;
    };
    assert_ok(keeper.add("slow", FOR_EVER, slow, &err));
    poll_until(keeper, [] { return begun > 0; });
    assert_ok(keeper.destroy(&err));
    assert_true(begun == 2 && !keeper.abandoned);
}

TEST(what_tasks_log_in_their_last_runs_is_written)
{
    int ends[2];
    hp::housekeeper keeper;
    assert_int_equal(pipe(ends), 0);
    create(keeper, FOR_EVER);
    add_log(keeper, logs, ends[1]);
    hp_task printer = {};
    printer.name = "printer";
    printer.fd = ends[1];
    printer.print = [](void *, FILE *, hp_error *) {
        std::this_thread::sleep_for(20ms);
        HP_LOG(logs, "from print");
        return 0;
    };
    const auto runner = [](hp_error *) {
        std::this_thread::sleep_for(20ms);
        HP_LOG(logs, "from run");
        return 0;
    };
    assert_ok(hp_housekeeper_add(&keeper, &printer, &err));
    assert_ok(keeper.add("runner", 0, runner, &err));
    close(ends[1]);
    assert_ok(keeper.destroy(&err));
    std::string text = read_to_end(ends[0]);
    assert_contains(text.c_str(), "from run\n");
    assert_contains(text.c_str(), "from print\n");
}

TEST(a_task_whose_output_is_stuck_is_released_by_the_stop_and_never_called_again)
{
    static std::atomic<int> prints, releases;
    int ends[2], waiting = 0;
    hp::housekeeper keeper;
    assert_int_equal(pipe(ends), 0);
    create(keeper, 20 * MS);
    hp_task task = {};
    task.name = "printer";
    task.fd = ends[1];
    task.print = [](void *, FILE *out, hp_error *) {
        prints++;
        return fprintf(out, "%200000d\n", 1) < 0 ? -EIO : 0;
    };
    task.release = [](void *) { releases++; };
    assert_ok(hp_housekeeper_add(&keeper, &task, &err));
    close(ends[1]);
    poll_until(keeper, [&] { return !ioctl(ends[0], FIONREAD, &waiting) && waiting; });
    assert_int_equal(keeper.destroy(&err), -ETIMEDOUT);
    assert_true(!keeper.abandoned && releases == 1);
    assert_int_equal(read_to_end(ends[0]).size(), 200001);
    assert_true(prints == 1 && releases == 1);
}

/* Each task prints lines of one letter. Two housekeepers in two processes have two tasks each. */
TEST(tasks_that_share_a_pipe_keep_their_lines_whole)
{
    static size_t longest;
    static int ends[2];
    const auto print_all = [] {
        hp::housekeeper keeper;
        create(keeper, FOR_EVER);
        for (const char *letter : {"a", "b"}) {
            hp_task task = {};
            task.name = letter;
            task.context = const_cast<char *>(letter);
            task.fd = ends[1];
            task.print = [](void *context, FILE *out, hp_error *) {
                for (size_t i = 0; i < 500; i++) {
                    std::string line(i * 997 % longest, *static_cast<char *>(context));
                    fprintf(out, "<%s>\n", line.c_str());
                }
                return 0;
            };
            assert_ok(hp_housekeeper_add(&keeper, &task, &err));
        }
        assert_ok(keeper.destroy(&err));
    };
    /* Between processes, the kernel keeps only lines of up to 4,096 bytes whole. */
    for (size_t processes = 1; processes <= 2; processes++) {
        longest = processes == 1 ? 20000 : 4094;
        assert_int_equal(pipe(ends), 0);
        fcntl(ends[0], F_SETPIPE_SZ, 4096);
        fflush(nullptr);
        for (size_t i = 0; i < processes; i++) {
            if (!fork()) {
                print_all();
                _exit(0);
            }
        }
        close(ends[1]);
        std::string text = read_to_end(ends[0]);
        size_t count = 0;
        for (size_t at = 0; at < text.size(); count++) {
            assert_int_equal(text[at], '<');
            at = text.find_first_not_of(text[at + 1] == 'a' ? 'a' : 'b', at + 1);
            assert_int_equal(text.compare(at, 2, ">\n"), 0);
            at += 2;
        }
        assert_int_equal(count, 1000 * processes);
    }
}
