/* Built twice: as C++17 with exceptions, and as C++20 without them or RTTI. */
#include <hotpath/hotpath.hpp>
#include <hotpath/socket.h>

#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include "test.h"
}

namespace
{
int alive;

/* Knows its own address, so a copy made behind its back shows. */
template <size_t align_bytes> struct alignas(align_bytes) counted {
    explicit counted(int given) : self(this), value(given)
    {
        assert_int_equal(reinterpret_cast<uintptr_t>(this) % align_bytes, 0);
        memset(rest, 'x', sizeof rest);
#ifdef __cpp_exceptions
        if (given < 0)
            throw int{given};
#endif
        alive++;
    }

    counted(const counted &) = delete;

    ~counted()
    {
        assert_ptr_equal(self, this);
        for (char byte : rest)
            assert_int_equal(byte, 'x');
        alive--;
    }

    int number() const
    {
        return value;
    }

  private:
    counted *self;
    int value;
    char rest[align_bytes < 16 ? 4 : align_bytes - 12]; /* so that any overlap shows */
};

using item = counted<8>;

struct plain {
    int a, b;
};

template <class T> constexpr bool moves_only()
{
    return std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T> &&
           !std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T>;
}
static_assert(moves_only<hp::arena>() && moves_only<hp::ring<item>>() &&
              moves_only<hp::pool<item>>() && moves_only<hp::port>());
static_assert(sizeof(hp::arena) == sizeof(hp_arena) && sizeof(hp::ring<item>) == sizeof(hp_ring) &&
              sizeof(hp::pool<item>) == sizeof(hp_pool) && sizeof(hp::port) == sizeof(void *));

bool is_mapped(void *page)
{
    unsigned char resident;
    return !mincore(page, 1, &resident);
}

hp_clock quick_clock()
{
    hp_clock clock;
    const hp_clock_opts opts = {1000000, true, false};
    assert_ok(hp_clock_init(&clock, &opts, &err));
    return clock;
}

/* In an arena of just the footprint, at each offset that a slot's alignment could depend on. */
template <class T> void check_ring_and_pool()
{
    for (size_t offset_bytes = 8; offset_bytes < 600; offset_bytes += 128) {
        hp_arena *arena = test_arena(offset_bytes + hp::ring<T>::footprint(4) +
                                     hp::pool<T>::footprint(3, nullptr));
        assert_non_null(hp_arena_alloc(arena, offset_bytes, 1));
        hp::ring<T> ring;
        hp::pool<T> pool;
        assert_ok(ring.init(arena, 4, &err));
        assert_ok(pool.init(arena, 3, nullptr, &err));
        T *objects[] = {pool.get(0), pool.get(1), pool.get(2)};
        assert_null(pool.get(3));
        for (int next = 0, oldest = 0; oldest < 10; oldest++) {
            while (ring.emplace(next))
                next++;
            assert_int_equal(alive, 3 + 4);
            assert_int_equal(ring.front()->number(), oldest);
            ring.pop();
        }
        for (int i = 0; i < 3; i++) {
            assert_int_equal(objects[i]->number(), i);
            pool.put(objects[i]);
        }
        assert_int_equal(hp_pool_in_use(&pool), 0);
        assert_int_equal(alive, 3);
    }
    assert_int_equal(alive, 0);
}

int closed;

int open_counting(hp_port **opened, hp_port *port, int rc)
{
    static hp_port_ops ops;
    ops.close = [](hp_port *) { closed++; };
    port->ops = &ops;
    *opened = port;
    return rc;
}
} // namespace

/* What a move leaves behind is part of the contract.
 * NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move) */

TEST(an_arena_is_unmapped_by_its_last_owner)
{
    void *first, *second;
    {
        hp::arena arena, other;
        assert_ok(arena.create(4096, nullptr, &err));
        assert_ok(other.create(4096, nullptr, &err));
        first = arena.base;
        second = other.base;
        hp::arena moved(std::move(arena));
        assert_null(arena.base);
        arena.destroy();
        other = std::move(moved);
        assert_false(is_mapped(second));
        hp::arena &same = other;
        other = std::move(same);
        assert_ptr_equal(hp_arena_alloc(&other, 1, 1), first);
        assert_true(is_mapped(first));
    }
    assert_false(is_mapped(first));
}

TEST(a_second_set_up_ends_the_first_and_a_failure_leaves_the_handle_empty)
{
    static unsigned char memory[4096];
    hp::arena arena;
    assert_ok(arena.create(4096, nullptr, &err));
    void *first = arena.base;
    assert_int_equal(arena.create(0, nullptr, &err), -EINVAL);
    assert_false(is_mapped(first));
    assert_ok(arena.create(4096, nullptr, &err));
    first = arena.base;
    assert_ok(arena.wrap(memory, sizeof memory, nullptr, &err));
    assert_false(is_mapped(first));

    hp::ring<item> ring;
    assert_ok(ring.init(&arena, 2, &err));
    assert_true(ring.emplace(1));
    assert_int_equal(ring.init(&arena, 4096, &err), -ENOSPC);
    assert_contains(err.what, "bytes are missing");
    assert_int_equal(alive, 0);
    assert_int_equal(ring.capacity, 0);

    hp::pool<item> pool;
    assert_ok(pool.init(&arena, 2, nullptr, &err));
    assert_int_equal(pool.init(&arena, 0, nullptr, nullptr), -EINVAL);
    assert_null(pool.get(1));
}

TEST(objects_of_any_alignment_are_constructed_and_destroyed_once)
{
    check_ring_and_pool<counted<8>>();
    check_ring_and_pool<counted<32>>();
    check_ring_and_pool<counted<64>>();
    check_ring_and_pool<counted<128>>();
    check_ring_and_pool<counted<512>>();
}

TEST(a_moved_ring_and_pool_keep_their_contents)
{
    hp_arena *arena = test_arena(65536);
    hp::ring<item> ring, other;
    assert_ok(ring.init(arena, 4, &err));
    assert_ok(other.init(arena, 4, &err));
    assert_true(ring.emplace(1) && ring.emplace(2) && other.emplace(3));
    other = std::move(ring);
    ring.close();
    assert_int_equal(alive, 2);
    assert_int_equal(other.front()->number(), 1);
    other.close();
    assert_int_equal(alive, 0);

    hp::pool<item> pool;
    assert_ok(pool.init(arena, 2, nullptr, &err));
    item *object = pool.get(1);
    hp::pool<item> moved(std::move(pool));
    assert_null(pool.get(2));
    moved.put(object);
    assert_int_equal(hp_pool_in_use(&moved), 0);
}

TEST(a_refusal_leaves_the_arguments_alone)
{
    const hp_clock clock = quick_clock();
    hp_arena *arena = test_arena(65536);
    hp::ring<std::unique_ptr<int>> ring;
    hp::pool<std::unique_ptr<int>> pool;
    assert_ok(ring.init(arena, 1, &err));
    assert_ok(pool.init(arena, 1, nullptr, &err));
    assert_null(ring.front());
    assert_null(ring.front_until(&clock, hp_clock_now_ns(&clock) + 1000));
    assert_true(ring.emplace(std::make_unique<int>(1)));
    assert_non_null(pool.get());

    auto a = std::make_unique<int>(), b = std::make_unique<int>(), c = std::make_unique<int>();
    assert_false(ring.emplace(std::move(a)));
    assert_false(ring.emplace_until(&clock, hp_clock_now_ns(&clock) + 1000, std::move(b)));
    assert_null(pool.get(std::move(c)));
    assert_true(a && b && c);
    a = std::move(*ring.front());
    ring.pop();
    assert_int_equal(*a, 1);
}

TEST(arguments_mean_what_they_do_to_a_standard_container)
{
    hp_arena *arena = test_arena(65536);
    hp::pool<plain> pool;
    hp_pool_opts apart = {};
    apart.align_bytes = 256;
    assert_ok(pool.init(arena, 2, &apart, &err));
    const plain *zeroed = pool.get(), *filled = pool.get(1, 2);
    assert_true(zeroed->a == 0 && zeroed->b == 0 && filled->a == 1 && filled->b == 2);
    assert_int_equal(reinterpret_cast<uintptr_t>(filled) % 256, 0);

    hp::ring<std::vector<size_t>> ring;
    assert_ok(ring.init(arena, 1, &err));
    assert_true(ring.emplace(size_t{5}, size_t{7}));
    assert_int_equal(ring.front()->size(), 5);
}

#ifdef __cpp_exceptions
TEST(a_constructor_that_throws_takes_nothing)
{
    hp_arena *arena = test_arena(65536);
    hp::ring<item> ring;
    hp::pool<item> pool;
    assert_ok(ring.init(arena, 1, &err));
    assert_ok(pool.init(arena, 1, nullptr, &err));
    int caught = 0;
    for (int thrown : {-1, -2}) {
        try {
            (void)(thrown == -1 ? ring.emplace(thrown) : pool.get(thrown) != nullptr);
        } catch (int value) {
            caught += value;
        }
    }
    assert_int_equal(caught, -3);
    assert_null(ring.front());
    assert_int_equal(hp_pool_in_use(&pool), 0);
    assert_true(ring.emplace(1));
}

TEST(a_fill_or_drain_that_throws_keeps_what_it_had_finished)
{
    hp::ring<item> ring;
    assert_ok(ring.init(test_arena(65536), 8, &err));
    int next = 3, caught = 0, before = alive;
    try {
        (void)ring.fill(8, [&] { return item(next--); });
    } catch (int value) {
        caught += value;
    }
    assert_true(ring.emplace(9));
    try {
        ring.drain([](item &seen) {
            if (seen.number() == 1)
                throw int{-2};
        });
    } catch (int value) {
        caught += value;
    }
    hp_ring_stats stats;
    hp_ring_read_stats(&ring, &stats);
    assert_int_equal(caught, -3);
    assert_int_equal(stats.depth, 3);
    assert_int_equal(alive - before, 3);
    assert_int_equal(ring.front()->number(), 1);
}
#endif

TEST(a_fill_constructs_in_place_and_a_drain_destroys)
{
    hp::ring<counted<256>> ring;
    assert_ok(ring.init(test_arena(65536), 4, &err));
    int next = 1, digits = 0, before = alive;
    const auto read = [&](counted<256> &seen) { digits = digits * 10 + seen.number(); };
    assert_int_equal(ring.fill(5, [&] { return counted<256>(next++); }), 4);
    assert_int_equal(ring.drain(read, 3), 3);
    assert_int_equal(ring.fill(2, [&] { return counted<256>(next++); }), 2);
    assert_int_equal(alive - before, 3);
    assert_int_equal(ring.drain(read), 3);
    assert_int_equal(digits, 123456);
    assert_int_equal(alive, before);
}

TEST(strings_cross_between_threads_whole_and_in_order)
{
    const hp_clock clock = quick_clock();
    const auto text = [](size_t i) { return std::to_string(i) + std::string(i % 40, 'x'); };
    const size_t count = 20000;
    hp::ring<std::string> ring;
    assert_ok(ring.init(test_arena(65536), 256, &err));
    std::thread producer([&] {
        for (size_t i = 0; i < count + 10;)
            i += ring.emplace_until(&clock, UINT64_MAX, text(i));
    });
    size_t right = 0;
    for (size_t i = 0; i < count; i++, ring.pop())
        right += *ring.front_until(&clock, UINT64_MAX) == text(i);
    producer.join();
    assert_int_equal(right, count);
}

TEST(an_opened_ring_gives_up_its_end_and_keeps_its_messages_for_c)
{
    const char *name = text_of("%s/ring", test_folder());
    {
        hp::ring<plain> ring, second;
        assert_ok(ring.open(name, HP_END_PRODUCER, 4, nullptr, &err));
        hp::ring<plain> moved(std::move(ring));
        ring.close();
        assert_int_equal(second.open(name, HP_END_PRODUCER, 4, nullptr, &err), -EBUSY);
        assert_ok(moved.open(name, HP_END_PRODUCER, 4, nullptr, &err));
        assert_true(moved.emplace(1, 2));
        assert_ok(second.open(name, HP_END_CONSUMER, 0, nullptr, &err));
    }
    hp::ring<char> other_type;
    assert_int_equal(other_type.open(name, HP_END_CONSUMER, 0, nullptr, &err), -EEXIST);

    hp_ring ring;
    hp_ring_stats stats;
    plain message = {};
    assert_ok(hp_ring_open(&ring, name, HP_END_CONSUMER, sizeof message, 4, nullptr, &err));
    hp_ring_read_stats(&ring, &stats);
    assert_int_equal(stats.producer, HP_END_CLOSED);
    assert_true(hp_ring_pop(&ring.consumer, &message, sizeof message) && message.b == 2);
    hp_ring_close(&ring);
}

TEST(a_port_is_closed_once)
{
    hp_port first = {}, second = {};
    {
        hp::port port, other;
        assert_int_equal(port.open(open_counting, &first, -ENODEV), -ENODEV);
        assert_null(port.get());
        assert_ok(port.open(open_counting, &first, 0));
        assert_ok(port.open(open_counting, &first, 0));
        assert_int_equal(closed, 1);
        assert_ok(other.open(open_counting, &second, 0));
        hp::port moved(std::move(port));
        other = std::move(moved);
        hp::port &same = other;
        other = std::move(same);
        assert_ptr_equal(other.get(), &first);
        assert_int_equal(closed, 2);
    }
    assert_int_equal(closed, 3);
}

/* NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move) */

TEST(a_port_takes_a_back_ends_open_call)
{
    hp_line line = {};
    line.to = {0x7F000001, static_cast<uint16_t>(20000 + getpid() % 10000)};
    hp_routes routes = {};
    routes.lines = &line;
    routes.line_count = 1;
    hp::port port;
    assert_ok(port.open(hp_socket_open, test_arena(hp_socket_footprint(nullptr)), &routes, nullptr,
                        &err));
    assert_string_equal(port.get()->name, "socket");
}

TEST(containers_take_from_the_arena)
{
    hp_arena *arena = test_arena(65536);
    hp::arena_resource resource(arena), other(arena);
    std::pmr::vector<std::pmr::string> texts(&resource);
    texts.emplace_back(size_t{1000}, 'x');
    const auto *text = reinterpret_cast<unsigned char *>(texts[0].data());
    assert_true(text >= arena->base && text + 1000 <= arena->base + arena->used_bytes);
    const volatile uintptr_t page = reinterpret_cast<uintptr_t>(resource.allocate(1, 4096));
    assert_int_equal(page % 4096, 0);
    assert_true(resource.is_equal(resource) && !resource.is_equal(other));
}

TEST(a_full_arena_is_bad_alloc_and_never_the_heap)
{
    static const auto exhaust = [] {
        hp::arena_resource resource(test_arena(4096));
        assert_non_null(resource.allocate(1 << 20));
    };
#ifdef __cpp_exceptions
    bool refused = false;
    try {
        exhaust();
    } catch (const std::bad_alloc &) {
        refused = true;
    }
    assert_true(refused);
#else
    int status = run_in_child([] {
        std::set_terminate([] { _Exit(42); });
        exhaust();
    });
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 42);
#endif
}
