// A user's loop, in C++ and without frame pointers. Of each 100 requests, one computes, one reads
// the clock in a loop, one sleeps and one faults. It records to the current folder.
#include <hotpath/recorder.h>
#include <hotpath/trace.h>

#include <atomic>
#include <cstdlib>
#include <ctime>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

static hp_clock timer;
static hp_trace trace;
static hp_recorder recorder;
static volatile uint64_t sink;

#define SLOW_NS 650000
#define FRESH_BYTES (2 << 20)

namespace pricing
{
struct Model {
    __attribute__((noinline)) static void reprice(int steps)
    {
        for (uint64_t end_ns = hp_clock_now_ns(&timer) + SLOW_NS; hp_clock_now_ns(&timer) < end_ns;)
            for (int i = 0; i < steps; i++)
                sink = sink * 3 + 1;
    }
};
} // namespace pricing

__attribute__((noinline)) static void watch_the_clock()
{
    timespec start = {}, now = {};
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < SLOW_NS);
}

__attribute__((noinline)) static void wait_for_risk()
{
    usleep(3000); // the sleep
    sink = 1;
}

__attribute__((noinline)) static void touch_fresh_memory(char *memory)
{
    memset(memory, 1, FRESH_BYTES);
    sink = 1;
}

__attribute__((noinline)) static void serve(uint64_t id, char *memory)
{
    hp_request request;
    hp_request_begin(&request, id);
    hp_request_mark(&request, 0, hp_clock_ticks(&timer));
    if (id % 100 == 10)
        pricing::Model::reprice(static_cast<int>(id));
    if (id % 100 == 30)
        watch_the_clock();
    if (id % 100 == 50)
        wait_for_risk();
    if (id % 100 == 70)
        touch_fresh_memory(memory);
    hp_request_mark(&request, 1, hp_clock_ticks(&timer));
    hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
    if (id % 100 == 70)
        madvise(memory, FRESH_BYTES, MADV_DONTNEED);
}

// usage: served REQUESTS [plain]
int main(int argc, char **argv)
{
    static const char *const marks[] = {"take", "serve", nullptr};
    static hp_arena arena;
    hp_error err;
    hp_clock_opts clock_opts = {};
    hp_recorder_opts opts = {};
    clock_opts.allow_system = opts.allow_less = true;
    opts.stacks = argc == 2;
    if (hp_clock_init(&timer, &clock_opts, &err) ||
        hp_arena_create(&arena, hp_trace_footprint(nullptr) + hp_recorder_footprint(&opts), nullptr,
                        &err) ||
        hp_trace_init(&trace, &arena, &timer, marks, nullptr, &err) ||
        hp_trace_save(&trace, "served.trace", &err) ||
        hp_recorder_open(&recorder, &arena, &timer, "served.events", &opts, &err)) {
        fprintf(stderr, "served: %s\n", err.what);
        return 1;
    }
    std::atomic<bool> done(false);
    std::thread keeper([&done] {
        for (; !done; usleep(10000)) {
            hp_trace_drain(&trace);
            hp_recorder_drain(&recorder);
        }
    });
    void *memory =
        mmap(nullptr, FRESH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, FRESH_BYTES, MADV_NOHUGEPAGE);
    for (uint64_t id = 0, count = strtoull(argv[1], nullptr, 10), due_ns = 0; id < count;) {
        bool is_due = hp_clock_now_ns(&timer) >= due_ns;
        if (is_due) {
            serve(++id, static_cast<char *>(memory));
            due_ns = hp_clock_now_ns(&timer) + 200000;
        }
        hp_recorder_turn(&recorder, hp_clock_now_ns(&timer), !is_due);
    }
    done = true;
    keeper.join();
    return hp_recorder_close(&recorder, &err) || hp_trace_close(&trace, &err);
}
