/* Runs a strategy's plugin on each tick, and replaces the plugin now and then while ticks flow. */
#include "messages.hpp"
#include "program.hpp"

#include <hotpath/recorder.h>

#include <vector>

#include <dlfcn.h>

static const char usage[] =
    "usage: strategy-host SYSTEM LANE FOLDER RELOAD_TICKS PLUGIN...\n\n"
    "Trades on lane 0 or 1, and moves on to the next plugin after each RELOAD_TICKS ticks.\n"
    "Leaves what `hotpath explain FOLDER` needs in that folder.";

namespace
{
class host
{
  public:
    host(uint64_t own_lane, std::vector<const char *> paths)
        : lane(own_lane), plugins(std::move(paths))
    {
    }

    int open(const std::string &system, const std::string &folder, hp_error *err);
    int run(uint64_t reload_ticks, hp_error *err);
    int close(int rc, hp_error *err);

  private:
    int load_next_plugin(hp_error *err);
    void trade(const tick &news);

    uint64_t lane;
    std::vector<const char *> plugins;
    uint64_t loads = 0;
    void *plugin = nullptr;
    decltype(&::decide) decide = nullptr;

    hp::broadcast<tick> ticks;
    hp::ring<order> orders;
    hp::latest<uint64_t> progress; /* the last tick that was handled, kept for the next life */
    hp_trace trace = {};
    hp_recorder recorder = {};
    hp_backoff backoff = {};
    hp::process process;
};

int host::open(const std::string &system, const std::string &folder, hp_error *err)
{
    static const char *const marks[] = {"taken", "decide", "send", nullptr};
    const std::string suffix = "." + std::to_string(lane);
    hp_recorder_opts recording = {};
    recording.allow_less = recording.stacks = true;
    recording.bytes_per_s = 1 << 20; /* each sleep of the back-off is an event */
    hp_clock *clock = &process.clock;
    if (start(process, backoff, system + ".strategy" + suffix,
              hp_trace_footprint(nullptr) + hp_recorder_footprint(&recording), err) ||
        ticks.open((system + ".ticks").c_str(), HP_END_CONSUMER, KEPT_TICKS, nullptr, err) ||
        orders.open((system + ".orders" + suffix).c_str(), HP_END_PRODUCER, WAITING_ORDERS, nullptr,
                    err) ||
        progress.open((system + ".progress" + suffix).c_str(), HP_END_PRODUCER, 1, nullptr, err) ||
        hp_trace_init(&trace, &process.arena, clock, marks, nullptr, err) ||
        hp_trace_save(&trace, (folder + "/strategy.trace").c_str(), err) ||
        hp_recorder_open(&recorder, &process.arena, clock, (folder + "/strategy.events").c_str(),
                         &recording, err) ||
        hp_housekeeper_add_trace(&process.keeper, &trace, err) ||
        hp_housekeeper_add_recorder(&process.keeper, &recorder, err))
        return err->code;
    return load_next_plugin(err);
}

/* The log points into the plugin that wrote it, so the flush must come before the unloading. It
 * makes this thread wait, and the broadcast keeps the ticks meanwhile.
 */
int host::load_next_plugin(hp_error *err)
{
    const char *path = plugins[loads++ % plugins.size()];
    if (process.keeper.flush(err))
        return err->code;
    if (plugin)
        dlclose(plugin);
    plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    decide = plugin ? reinterpret_cast<decltype(decide)>(dlsym(plugin, "decide")) : nullptr;
    if (!decide)
        return hp_error_set(err, -ENOEXEC, HP_CAUSE_NOT_FOUND, nullptr, "%s", dlerror());
    HP_LOG(&process.log, "loaded %s", path);
    return hp_process_check(err);
}

void host::trade(const tick &news)
{
    hp_request request;
    order wanted = {lane, news.sequence, 0, 0, news.is_last != 0};
    const strategy_context context = {&process.log, &process.clock, &request};
    hp_request_begin(&request, news.sequence);
    hp_request_mark(&request, TAKEN, hp_clock_ticks(&process.clock));
    decide(&context, &news, &wanted);
    while ((wanted.shares || wanted.is_last) && !orders.emplace(wanted))
        hp_backoff_turn(&backoff, false);
    hp_request_mark(&request, SENT, hp_clock_ticks(&process.clock));
    hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
    progress.write(0, news.sequence);
}

int host::run(uint64_t reload_ticks, hp_error *err)
{
    hp::broadcast<tick>::reader reader(ticks, HP_JOIN_OLDEST);
    uint64_t handled = 0, lost = 0;
    progress.read(0, handled);
    for (tick news = {}; !news.is_last;) {
        bool found = reader.read(news, lost);
        if (!found)
            news = {};
        if (news.sequence > handled + 1)
            return hp_error_set(err, -ENODATA, HP_CAUSE_NO_SPACE, nullptr,
                                "the ticks from %lu to %lu have been overwritten", handled + 1,
                                news.sequence - 1);
        if (news.sequence > handled) {
            trade(news);
            if (++handled % reload_ticks == 0 && load_next_plugin(err))
                return err->code;
        }
        hp_recorder_turn(&recorder, hp_clock_now_ns(&process.clock), !found);
        hp_backoff_turn(&backoff, found);
    }
    return 0;
}

/* The first error stands. */
int host::close(int rc, hp_error *err)
{
    int next = process.keeper.destroy(rc ? nullptr : err);
    rc = rc ? rc : next;
    if (process.keeper.abandoned)
        _exit(finish(rc, *err));
    next = hp_recorder_close(&recorder, rc ? nullptr : err);
    rc = rc ? rc : next;
    next = hp_trace_close(&trace, rc ? nullptr : err);
    return rc ? rc : next;
}
} // namespace

int main(int argc, char **argv)
{
    hp_error err;
    check_usage(argc, argv, 6, usage);
    uint64_t reload_ticks = number_from(argv[4], 1, 1000000000);
    host self(number_from(argv[2], 0, LANES - 1), {argv + 5, argv + argc});
    int rc = self.open(argv[1], argv[3], &err);
    return finish(self.close(rc ? rc : self.run(reload_ticks, &err), &err), err);
}
