/* Calls every member of plumbing.hpp. It writes in the current folder. */
#include <hotpath/plumbing.hpp>

#include <cstdio>
#include <string>

#include <unistd.h>

namespace
{
hp_error err;

bool use_sharing(hp_arena *arena)
{
    const std::string name = "frozen-plumbing." + std::to_string(getpid());
    hp::broadcast<int> broadcast;
    hp::latest<int> latest;
    hp::fanin<int> fanin;
    int value = 0;
    uint64_t lost = 0;
    if (broadcast.open(name.c_str(), HP_END_PRODUCER, 2, nullptr, &err) ||
        hp_ring_unlink(name.c_str(), &err) ||
        latest.open(name.c_str(), HP_END_PRODUCER, 1, nullptr, &err) ||
        hp_ring_unlink(name.c_str(), &err))
        return false;
    broadcast.close();
    latest.close();
    if (broadcast.init(arena, 2, &err) || latest.init(arena, 1, &err) ||
        fanin.init(arena, 2, 2, &err))
        return false;
    hp::broadcast<int>::reader reader(broadcast, HP_JOIN_OLDEST);
    if (!broadcast.write(7) || !reader.read(value, lost) || !latest.write(0, value) ||
        latest.read(0, value) != latest.version(0) || !fanin.emplace(1, value) || !fanin.front())
        return false;
    fanin.pop();
    return value == 7;
}

bool use_services(hp_arena *arena)
{
    hp::timers timers;
    hp::journal journal;
    hp::journal_reader reader;
    hp::housekeeper keeper;
    hp_journal_record record;
    hp_task_report report;
    uint64_t expired = 0;
    if (timers.init(arena, 2, 0, &err) || !timers.set(5, 7) ||
        !timers.cancel(timers.set(4, 1).value_or(hp_timer{})))
        return false;
    timers.expire(5, [&](uint64_t word) { expired += word; });
    const auto sync = [&](hp_error *error) { return journal.sync(error); };
    return !journal.open("plumbing.journal", nullptr, &err) && !journal.append(expired) &&
           !keeper.create(nullptr, &err) && !keeper.add("sync", 0, sync, &err) &&
           !keeper.poll(0, report) && !keeper.destroy(&err) && !journal.close(&err) &&
           !reader.open("plumbing.journal", &err) && reader.next(record, &err) == 1 && expired == 7;
}
} // namespace

int main()
{
    hp::arena arena;
    if (!arena.create(hp::broadcast<int>::footprint(2) + hp::latest<int>::footprint(1) +
                          hp::fanin<int>::footprint(2, 2) + hp_timers_footprint(2),
                      nullptr, &err) &&
        use_sharing(&arena) && use_services(&arena))
        return 0;
    std::fprintf(stderr, "failed; the last error was \"%s\"\n", err.what);
    return 1;
}
