/* A C++ program that takes up the pool, the ring and the clock. Each "was" is the line that it had
 * before. Exits 0 only if every order was booked and given back.
 */
#include <hotpath/hotpath.hpp>
#include <hotpath/version.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace
{
constexpr char usage[] = "usage: adopt_in_cpp\nBooks orders with a pool, a ring and a clock.\n";
constexpr unsigned orders = 100000, capacity = 1024;

struct order {
    std::string symbol; /* short enough to need no heap */
    unsigned shares;
};

struct fill {
    std::string symbol;
    unsigned shares;
    uint64_t at_ns;
};

hp_clock timer;
hp::arena arena; /* before what is taken from it, so that it ends after */
hp::pool<order> pool;
hp::ring<fill> fills; /* was a std::deque, a mutex and a condition variable */

void trade()
{
    for (unsigned i = 0; i < orders; i++) {
        order *made = pool.get("ACME", 100u); /* was new order{"ACME", 100} */
        if (!made)
            std::abort(); /* only one is out at a time here; yours would refuse the order */

        uint64_t now_ns = hp_clock_now_ns(&timer); /* was std::chrono::steady_clock::now() */
        while (!fills.emplace(made->symbol, made->shares, now_ns)) /* was lock, push and notify */
            hp_cpu_relax();
        pool.put(made); /* was delete made */
    }
}

unsigned book()
{
    unsigned booked = 0;
    uint64_t last_ns = 0;
    for (unsigned i = 0; i < orders; i++) {
        const fill *next = fills.front_until(&timer, UINT64_MAX); /* was lock, wait and front */
        booked += next->symbol == "ACME" && next->shares == 100 && next->at_ns >= last_ns;
        last_ns = next->at_ns;
        fills.pop();
    }
    return booked;
}
} // namespace

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool version = !strcmp(argv[1], "--version"), asked = version || !strcmp(argv[1], "--help");
        fputs(version ? "adopt_in_cpp " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    hp_clock_opts opts = {};
    opts.allow_system = true;
    size_t bytes = pool.footprint(capacity, nullptr) + fills.footprint(capacity);
    hp_error err;
    if (hp_clock_init(&timer, &opts, &err) || arena.create(bytes, nullptr, &err) ||
        pool.init(&arena, capacity, nullptr, &err) || fills.init(&arena, capacity, &err)) {
        fprintf(stderr, "adopt_in_cpp: %s%s%s\n", err.what, *err.fix ? "; " : "", err.fix);
        return 1;
    }
    std::thread trader(trade);
    unsigned booked = book();
    trader.join();
    printf("%u of %u orders booked\n", booked, orders);
    return booked != orders || hp_pool_in_use(&pool);
}
