/* spdlog's asynchronous logger, header-only, with its thread on the other CPU and a sink that only
 * counts. The bursts are those of log.write in log_loops.h.
 */
#include "bench.h"

#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>

#include <atomic>
#include <sched.h>

namespace
{
constexpr uint64_t burst = 1000;

struct counting_sink : spdlog::sinks::base_sink<spdlog::details::null_mutex> {
    void sink_it_(const spdlog::details::log_msg &) override
    {
        count++;
    }
    void flush_() override
    {
    }
    alignas(HP_APART_BYTES) std::atomic<uint64_t> count{0};
};

std::shared_ptr<counting_sink> sink;
std::shared_ptr<spdlog::details::thread_pool> threads;
std::shared_ptr<spdlog::async_logger> logger;

void *open_logger(const bench_round *round)
{
    auto pin = [cpu = round->partner_cpu] {
        cpu_set_t mask{};
        CPU_SET(static_cast<size_t>(cpu), &mask);
        sched_setaffinity(0, sizeof mask, &mask);
    };
    sink = std::make_shared<counting_sink>();
    threads = std::make_shared<spdlog::details::thread_pool>(8192, 1, pin);
    logger = std::make_shared<spdlog::async_logger>("bench", sink, threads,
                                                    spdlog::async_overflow_policy::overrun_oldest);
    return nullptr;
}

void close_logger(void *)
{
    logger.reset();
    threads.reset();
}

bool run(bench_round *round)
{
    sink->count = 0;
    for (uint64_t written = 0; written < round->operations;) {
        uint64_t end = std::min(written + burst, round->operations);
        bench_resume();
        for (; written < end; written++)
            logger->info("order {} for {} at {}", written, 100, 187.5);
        bench_pause();
        while (sink->count < written)
            hp_cpu_relax();
    }
    return !threads->overrun_counter();
}
} // namespace

BENCH_SUBJECTS
{
    bench_add(
        {"log.write", "spdlog", nullptr, 0, 20000, 0, open_logger, close_logger, run, nullptr});
}
