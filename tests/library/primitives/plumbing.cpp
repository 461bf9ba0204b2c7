#include <hotpath/plumbing.hpp>

#include <array>
#include <stdexcept>
#include <string>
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

struct old_order {
    static constexpr char hp_type[] = "order/2";
    int price, quantity;
};

struct new_order {
    static constexpr std::string_view hp_type = std::string_view("order/3 and no more", 7);
    int quantity, price;
};

template <template <class> class Handle> static void expect_the_declared_type(const char *name)
{
    const char *path = text_of("%s/%s", test_folder(), name);
    Handle<old_order> writer;
    Handle<new_order> reader;
    hp_ring_opts opts = {};
    assert_ok(writer.open(path, HP_END_PRODUCER, 4, nullptr, &err));
    assert_error(reader.open(path, HP_END_CONSUMER, 4, &opts, &err), -EEXIST, HP_CAUSE_ARGUMENT,
                 "\"order/2\", not \"order/3\"");
    opts.type = "order/2";
    assert_ok(reader.open(path, HP_END_CONSUMER, 4, &opts, &err));
}

TEST(named_handles_take_the_type_that_their_message_declares)
{
    expect_the_declared_type<hp::ring>("ring");
    expect_the_declared_type<hp::broadcast>("broadcast");
    expect_the_declared_type<hp::latest>("latest");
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

TEST(a_fanin_leaves_gathered_rings_and_their_messages_to_their_owner)
{
    hp::ring<std::string> lanes[2];
    for (auto &lane : lanes)
        assert_ok(lane.init(test_arena(lane.footprint(2)), 2, &err));
    assert_true(lanes[1].emplace("kept"));
    {
        hp::fanin<std::string> fanin;
        assert_ok(hp_fanin_gather(&fanin, lanes, 2, &err));
        assert_true(fanin.front() == lanes[1].front());
    }
    assert_true(lanes[1].front() && *lanes[1].front() == "kept");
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

/* It has a view's members, but holds its own text. */
class symbol
{
    char text[4] = "IBM";

  public:
    const char *data() const
    {
        return text;
    }
    size_t size() const
    {
        return 1;
    }
    void remove_prefix(size_t);
    symbol subspan(size_t, size_t) const;
};

TEST(a_journal_records_the_contents_of_views_and_containers)
{
    using namespace std::literals;
    const char *path = text_of("%s/journal", test_folder());
    hp::journal journal;
    hp::journal_reader reader;
    hp_journal_record record;
    assert_ok(journal.open(path, nullptr, &err));
    assert_false(journal.append("view"sv) || journal.append(std::string_view()) ||
                 journal.append("string"s) || journal.append(std::vector<uint16_t>{'a', 'b'}) ||
                 journal.append("array") || journal.append(std::array<char, 2>{'x', 'y'}) ||
                 journal.append(symbol()));
    assert_ok(journal.close(&err));
    assert_ok(reader.open(path, &err));
    for (auto wanted : {"view"sv, ""sv, "string"sv, "a\0b\0"sv, "array\0"sv, "xy"sv, "IBM\0"sv}) {
        assert_int_equal(reader.next(record, &err), 1);
        assert_true(wanted ==
                    std::string_view(static_cast<const char *>(record.bytes), record.size_bytes));
    }
}

TEST(a_journal_that_is_left_by_its_scope_is_still_incomplete_at_the_next_start)
{
    const char *path = write_file("journal", std::string(100, 0).data(), 100);
    for (int start = 0; start < 4; start++) {
        hp::journal journal;
        assert_ok(journal.open(path, nullptr, &err));
        assert_int_equal(journal.recovery.incomplete, start < 3);
        if (start == 2)
            assert_int_equal(journal.append(start), HP_ROOM_OK);
    }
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
