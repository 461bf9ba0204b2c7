/* quill on the counter, with a sink that only keeps the last text. Its back end is polled by the
 * harness's thread on the other CPU. A thread can have only one kind of queue, so it has the
 * bounded one that drops, which does the least work.
 */
#include "bench.h"

#if __has_include(<quill/Backend.h>)
#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/Sink.h>

#define SUBJECT "quill"

namespace
{
struct last_sink : quill::Sink {
    void write_log(const quill::MacroMetadata *, uint64_t, std::string_view, std::string_view,
                   const std::string &, std::string_view, quill::LogLevel, std::string_view,
                   std::string_view, const std::vector<std::pair<std::string, std::string>> *,
                   std::string_view message, std::string_view) override
    {
        text = message;
        unreported++;
    }
    void flush_sink() override
    {
    }
    alignas(HP_APART_BYTES) std::string text;
    uint64_t unreported = 0;
};

struct options : quill::FrontendOptions {
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedDropping;
};
using frontend = quill::FrontendImpl<options>;

last_sink *sink;

void *open_log(const bench_round *)
{
    auto shared = frontend::create_or_get_sink<last_sink>("last");
    sink = static_cast<last_sink *>(shared.get());
    frontend::preallocate();
    return frontend::create_or_get_logger("bench", std::move(shared));
}

inline void log_write(void *log, uint64_t number)
{
    QUILL_LOG_INFO(static_cast<frontend::logger_t *>(log), "order {} for {} at {}", number, 100,
                   187.5);
}

uint64_t log_read(void *)
{
    static quill::ManualBackendWorker *const worker = [] {
        quill::ManualBackendWorker *made = quill::Backend::acquire_manual_backend_worker();
        made->init({});
        return made;
    }();
    worker->poll();
    return std::exchange(sink->unreported, 0);
}

bool log_ends_with(void *, uint64_t number)
{
    return sink->text == "order " + std::to_string(number) + " for 100 at 187.5";
}
} // namespace

#include "log_loops.h"

BENCH_SUBJECTS
{
    add_cases(open_log);
}
#endif
