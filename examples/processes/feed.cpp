/* Broadcasts made-up ticks. After a restart it goes on with the next. */
#include "messages.hpp"
#include "program.hpp"

static const char usage[] =
    "usage: feed SYSTEM TICKS TICKS_PER_S\n\n"
    "Broadcasts ticks to the processes that are given the same name for SYSTEM.";

static int run(const std::string &system, uint64_t count, uint64_t per_s, hp_error *err)
{
    hp::process process;
    hp::broadcast<tick> ticks;
    hp_backoff backoff;
    hp_counter *sent;
    if (start(process, backoff, system + ".feed", 0, err) ||
        process.add("ticks", HP_COUNTER_EVENTS, sent, err) ||
        ticks.open((system + ".ticks").c_str(), HP_END_PRODUCER, KEPT_TICKS, nullptr, err))
        return err->code;

    hp_broadcast_reader end;
    uint64_t sequence = hp_broadcast_join(&end, &ticks, HP_JOIN_NEXT) + 1;
    for (uint64_t due_ns = hp_clock_now_ns(&process.clock); sequence <= count;) {
        bool is_due = hp_clock_now_ns(&process.clock) >= due_ns;
        if (is_due) {
            if (sequence % 10 == 0)
                HP_LOG(&process.log, "sending tick %lu", sequence);
            ticks.write(
                {sequence, static_cast<int64_t>(10000 + sequence * 7919 % 100), sequence == count});
            hp_counter_add(sent, 1);
            sequence++;
            due_ns += 1000000000 / per_s;
        }
        hp_backoff_turn(&backoff, is_due);
    }
    return process.keeper.flush(err);
}

int main(int argc, char **argv)
{
    hp_error err;
    check_usage(argc, argv, 4, usage);
    return finish(
        run(argv[1], number_from(argv[2], 1, 1000000000), number_from(argv[3], 1, 1000000), &err),
        err);
}
