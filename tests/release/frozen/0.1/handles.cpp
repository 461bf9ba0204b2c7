/* Calls every function of hotpath.hpp. It needs the loopback interface. */
#include <hotpath/hotpath.hpp>
#include <hotpath/socket.h>

#include <cstdio>
#include <string>
#include <vector>

#include <unistd.h>

namespace
{
hp_error err;

bool use_ring(hp::arena &arena, const hp_clock *clock)
{
    hp::ring<std::string> ring;
    if (ring.init(&arena, 2, &err) || !ring.emplace("a") ||
        !ring.emplace_until(clock, 0, 3u, 'b') || ring.emplace("c"))
        return false;
    hp::ring<std::string> moved = std::move(ring);
    bool right = *moved.front() == "a";
    moved.pop();
    right &= *moved.front_until(clock, 0) == "bbb";
    moved.close();

    const std::string name = "frozen-" + std::to_string(getpid());
    hp::ring<int> shared;
    hp_ring_opts opts{};
    opts.memory.allow = HP_ALLOW_UNLOCKED;
    return right && !shared.open(name.c_str(), HP_END_PRODUCER, 8, &opts, &err) &&
           !hp_ring_unlink(name.c_str(), &err);
}

bool use_pool(hp::arena &arena)
{
    hp::pool<std::string> pool;
    std::string *text = pool.init(&arena, 1, nullptr, &err) ? nullptr : pool.get("a");
    if (!text || pool.get())
        return false;
    pool.put(text);
    return hp_pool_in_use(&pool) == 0;
}

bool use_port(hp::arena &arena)
{
    hp_line line{};
    hp_routes routes{};
    hp::port port;
    routes.lines = &line;
    routes.line_count = 1;
    if (hp_line_parse(&line, "127.0.0.1:9000", &err) ||
        port.open(hp_socket_open, &arena, &routes, nullptr, &err) || !port.get())
        return false;
    port.close();
    return !port.get();
}

bool use_resource()
{
    alignas(int) static unsigned char memory[64];
    hp::arena arena;
    if (arena.wrap(memory, sizeof memory, nullptr, &err))
        return false;
    hp::arena_resource resource(&arena);
    bool right = static_cast<void *>(std::pmr::vector<int>(4, 0, &resource).data()) == memory;
    arena.destroy();
    return right && !arena.base;
}
} // namespace

int main()
{
    hp::arena arena;
    hp_arena_opts opts{};
    hp_clock clock;
    hp_clock_opts clock_opts{};
    opts.allow = HP_ALLOW_UNLOCKED;
    clock_opts.allow_system = true;
    size_t size_bytes = hp::ring<std::string>::footprint(2) +
                        hp::pool<std::string>::footprint(1, nullptr) + hp_socket_footprint(nullptr);
    bool right = !hp_clock_init(&clock, &clock_opts, &err) &&
                 !arena.create(size_bytes, &opts, &err) && use_ring(arena, &clock) &&
                 use_pool(arena) && use_port(arena) && use_resource();
    if (!right)
        fprintf(stderr, "something failed; the last error was \"%s\"\n", err.what);
    return !right;
}
