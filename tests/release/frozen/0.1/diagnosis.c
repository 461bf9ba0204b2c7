/* Calls every function of the counters, and of the archives diag and guard. It writes in the
 * current folder.
 */
#include "check.h"

#include <hotpath/counters.h>
#include <hotpath/doctor.h>
#include <hotpath/guard.h>
#include <hotpath/hlog.h>
#include <hotpath/recorder.h>

#include <unistd.h>

static void *no_room(struct hp_port *port)
{
    return getppid() < 0 ? port : NULL;
}

static const struct hp_port_ops ops = {.reserve = no_room};
static struct hp_port own_port = {.ops = &ops, .name = "own", .mode = "own"};

static void read_if_ours(const char *path, void *sum)
{
    struct hp_counters_view view;
    struct hp_counter_reading reading = {0};
    if (hp_counters_view_open(&view, path, &err))
        return;
    while (view.pid == getpid() && hp_counters_view_writer(&view) == HP_END_ALIVE &&
           hp_counters_view_next(&view, &reading, &err) > 0)
        *(uint64_t *)sum += reading.kind == HP_COUNTER_EVENTS || reading.kind == HP_COUNTER_RING
                                ? reading.value
                                : 0;
    hp_counters_view_close(&view);
}

static void use_counters(void)
{
    const struct hp_counters_opts opts = {.hist_bytes = hp_hist_footprint(NULL),
                                          .memory.allow = HP_ALLOW_UNLOCKED};
    struct hp_counters counters;
    struct hp_counter *counter;
    struct hp_hist hist;
    struct hp_pool pool;
    uint64_t sum = 0;
    OK(hp_pool_init(&pool, &arena, 8, 8, NULL, &err));
    OK(hp_counters_create(&counters, "frozen", &opts, &err));
    OK(hp_counters_add_hist(&counters, "work_ns", &hist, NULL, &err));
    OK(hp_counters_add(&counters, "events", HP_COUNTER_EVENTS, &counter, &err));
    hp_counter_set(counter, 100);
    hp_counter_add(counter, 20);
    OK(hp_counters_add(&counters, "ring", HP_COUNTER_RING, &counter, &err));
    hp_counter_set_ring(counter, 3, 8, 0);
    OK(hp_counters_add(&counters, "pool", HP_COUNTER_POOL, &counter, &err));
    hp_counter_set_pool(counter, &pool);
    OK(hp_counters_add(&counters, "port", HP_COUNTER_PORT, &counter, &err));
    hp_counter_set_port(counter, &own_port, NULL);
    hp_counters_find(read_if_ours, &sum);
    CHECK(sum == 123);
    hp_counters_destroy(&counters);
}

static void use_hlog(void)
{
    struct hp_hlog_interval interval = {.tag = "a", .start_ns = 0, .length_ns = 1000000000};
    struct hp_hlog_reader reader;
    struct hp_hist_summary summary;
    struct hp_hist hist;
    FILE *file = fopen("diagnosis.hlog", "w+");
    CHECK(file && !hp_hist_init(&hist, &arena, NULL, &err));
    hp_hist_record(&hist, 42);
    OK(hp_hlog_write_header(file, 0, &err));
    OK(hp_hlog_write(file, &interval, &hist, &err));
    rewind(file);
    hp_hlog_reader_init(&reader, file, NULL);
    CHECK(hp_hlog_reader_next(&reader, &interval, &hist, &err) == 1);
    CHECK(hp_hist_summarize(&hist, &summary) && summary.count == 2 && summary.max == 42);
    hp_hlog_reader_destroy(&reader);
    fclose(file);
}

static void use_recorder(void)
{
    static struct hp_recorder recorder;
    struct hp_recorder_reader reader;
    struct hp_event event;
    bool stalled = false;
    OK(hp_recorder_open(&recorder, &arena, &the_clock, "diagnosis.events",
                        &(struct hp_recorder_opts){.allow_less = true}, &err));
    hp_recorder_turn(&recorder, hp_clock_now_ns(&the_clock), true);
    hp_recorder_turn(&recorder, hp_clock_now_ns(&the_clock) + 1000000, true);
    hp_recorder_drain(&recorder);
    OK(hp_recorder_close(&recorder, &err));
    OK(hp_recorder_reader_open(&reader, "diagnosis.events", &err));
    while (hp_recorder_reader_next(&reader, &event, &err) > 0)
        stalled |= event.kind == HP_EVENT_STALL;
    hp_recorder_reader_close(&reader);
    CHECK(stalled);
}

static void count_unknown(const struct hp_check *each, void *count)
{
    *(int *)count +=
        !strcmp(each->id, "isolation") && !strcmp(hp_check_status_name(each->status), "unknown");
}

static void use_guard(void)
{
    static void *volatile object;
    static struct hp_guard_site sites[2];
    struct hp_guard_port wrapper;
    struct hp_guard *guard;
    struct hp_port *port = hp_guard_allow_port(&wrapper, &own_port);
    OK(hp_guard_create(
        &guard,
        &(struct hp_guard_opts){.allow_unwatched = HP_GUARD_SYSCALL | HP_GUARD_ALLOWED_SYSCALL},
        &err));
    hp_guard_enter(guard);
    bool full = !hp_port_reserve(port);
    hp_guard_allow_begin();
    object = malloc(1);
    hp_guard_allow_end();
    hp_guard_leave(guard);
    CHECK(full && hp_guard_count(guard, HP_GUARD_ALLOCATION) == 1 &&
          hp_guard_read_sites(guard, sites, 2, &err) > 0);
    OK(hp_guard_print(guard, stdout, &err));
    hp_guard_destroy(guard);
    free(object);
}

int main(void)
{
    int unknown = 0;
    set_up(hp_recorder_footprint(NULL) + 2 * hp_hist_footprint(NULL));
    use_counters();
    use_hlog();
    use_recorder();
    CHECK(!hp_doctor_run(count_unknown, &unknown, &(struct hp_doctor_opts){.root = "."}, &err) &&
          unknown == 1);
    use_guard();
    return 0;
}
