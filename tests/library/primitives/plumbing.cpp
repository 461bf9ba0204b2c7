#include <hotpath/plumbing.hpp>

#include <stdexcept>
#include <vector>

extern "C" {
#include "test.h"
}

struct quote {
    uint64_t price;
    uint32_t shares;
};

TEST(a_broadcast_is_typed_and_its_reader_survives_a_move)
{
    hp::broadcast<quote> first;
    assert_ok(first.init(test_arena(first.footprint(2)), 2, &err));
    hp::broadcast<quote>::reader reader(first);
    hp::broadcast<quote> moved = std::move(first);
    for (uint32_t i = 1; i <= 3; i++)
        assert_true(moved.write({100 + i, i}));
    quote got = {};
    uint64_t lost = 0;
    assert_true(reader.read(got, lost));
    assert_true(got.price == 102 && got.shares == 2 && lost == 1);
}

TEST(named_handles_give_up_their_ends_with_their_scope)
{
    const char *tops = text_of("%s/tops", test_folder()), *ticks = text_of("%s/t", test_folder());
    for (uint64_t life = 1; life <= 2; life++) {
        hp::latest<quote> writer, reader;
        hp::broadcast<quote> broadcast;
        quote got = {};
        assert_ok(broadcast.open(ticks, HP_END_PRODUCER, 8, nullptr, &err));
        assert_ok(writer.open(tops, HP_END_PRODUCER, 3, nullptr, &err));
        assert_ok(reader.open(tops, HP_END_CONSUMER, 3, nullptr, &err));
        assert_int_equal(writer.write(2, {life, 5}), life);
        assert_true(reader.read(2, got) == life && reader.version(2) == life && got.price == life);
    }
}

TEST(a_fanin_destroys_each_message_once)
{
    auto shared = std::make_shared<int>(7);
    {
        hp::fanin<std::shared_ptr<int>> fanin;
        assert_ok(fanin.init(test_arena(fanin.footprint(3, 1)), 3, 1, &err));
        assert_true(fanin.emplace(1, shared) && fanin.emplace(2, shared));
        assert_false(fanin.emplace(1, shared));
        assert_true(**fanin.front() == 7 && fanin.lane == 1);
        fanin.pop();
        assert_int_equal(shared.use_count(), 2);
    }
    assert_int_equal(shared.use_count(), 1);
}

TEST(an_expiry_can_set_and_cancel)
{
    hp::timers timers;
    std::vector<uint64_t> words;
    assert_ok(timers.init(test_arena(hp_timers_footprint(2)), 2, 0, &err));
    assert_true(timers.set(10, 1).has_value());
    hp_timer second = timers.set(20, 2).value_or(hp_timer{});
    assert_false(timers.set(30, 9).has_value());
    timers.expire(100, [&](uint64_t word) {
        words.push_back(word);
        if (timers.cancel(second))
            assert_true(timers.set(50, 3).has_value());
    });
    assert_true((words == std::vector<uint64_t>{1, 3}));
}

TEST(a_journal_is_closed_with_its_scope)
{
    const char *path = text_of("%s/journal", test_folder());
    hp::journal_reader reader;
    hp_journal_record record;
    {
        hp::journal journal;
        assert_ok(journal.open(path, nullptr, &err));
        assert_int_equal(journal.append(uint64_t{42}), HP_ROOM_OK);
    }
    assert_ok(reader.open(path, &err));
    assert_int_equal(reader.next(record, &err), 1);
    assert_int_equal(*static_cast<const uint64_t *>(record.bytes), 42);
    assert_true(reader.next(record, &err) == 0 && !reader.unclosed);
}

TEST(a_housekeeper_keeps_a_lambda_and_reports_what_it_throws)
{
    auto runs = std::make_shared<int>(0);
    hp::housekeeper keeper;
    hp_task_report report;
    const auto task = [runs](hp_error *) { return (*runs)++ ? 0 : throw std::runtime_error("no"); };
    assert_int_equal(keeper.add("early", 0, task, &err), -EINVAL);
    assert_ok(keeper.create(nullptr, &err));
    assert_ok(keeper.add("mine", 0, task, &err));
    assert_true(keeper.poll(60000000000, report));
    assert_string_equal(report.error.what, "the task mine failed: no");
    assert_ok(keeper.destroy(&err));
    assert_int_equal(runs.use_count(), 2);
}
