#include "tool/common/programs.h"
#include "base/units.h"
#include "tool/common/lists.h"
#include "tool/common/text.h"

#include <stddef.h>
#include <stdlib.h>
#include <time.h>

/* clang-format off */
#define FIELD(name, is_error) {#name, offsetof(struct hp_port_counters, name), is_error}
const struct port_field port_fields[] = {
    FIELD(received, false), FIELD(sent, false), FIELD(send_kicks, false), FIELD(rx_other, false),
    FIELD(rx_dropped, true), FIELD(rx_ring_full, true), FIELD(rx_no_buffer, true),
    FIELD(rx_malformed, true), FIELD(rx_wrong_queue, true),
    FIELD(send_full, true), FIELD(send_failed, true), FIELD(send_dropped, true), {0},
};
/* clang-format on */

uint64_t port_count(const struct hp_counter_reading *reading, const struct port_field *field)
{
    uint64_t count;
    memcpy(&count, (const char *)&reading->port + field->offset, sizeof count);
    return count;
}

uint64_t gain_of(uint64_t now, uint64_t before)
{
    if (now == HP_COUNT_UNKNOWN || before == HP_COUNT_UNKNOWN)
        return 0;
    return now < before ? now : now - before;
}

void sleep_until(uint64_t due_ns)
{
    const struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR) {
    }
}

const char *program_state(const struct program *program)
{
    return program->state == HP_END_ALIVE    ? "running"
           : program->state == HP_END_CLOSED ? "ended"
                                             : "died";
}

const char *end_state_name(enum hp_end_state state)
{
    static const char *const names[] = {"absent", "alive", "closed", "dead"};
    return names[state];
}

static void warn(struct hp_error *err)
{
    text_clean(err->what);
    fprintf(stderr, "hotpath: %s\n", err->what);
}

/* Its name and its start are kept, to recognise it and to detect a restart. */
static void retire(struct program *program)
{
    struct hp_counters_view identity = program->view;
    hp_counters_view_close(&program->view);
    identity.base = NULL;
    for (size_t i = 0; i < program->count; i++)
        free(program->series[i].memory);
    free(program->series);
    *program = (struct program){.view = identity, .state = HP_END_CLOSED, .retired = true};
}

void programs_close(struct programs *programs)
{
    for (; programs->count; programs->count--)
        retire(&programs->list[programs->count - 1]);
}

/* Takes the view over, unless that run is known already or there is no room. */
static bool adopt(struct programs *programs, const struct hp_counters_view *view)
{
    struct program *earlier = NULL, *spare = NULL;
    unsigned namesakes = 0;
    for (struct program *known = programs->list; known < programs->list + programs->count;
         known++) {
        spare = known->retired ? known : spare;
        if (strcmp(known->view.name, view->name) != 0)
            continue;
        if (known->view.started_ns == view->started_ns)
            return false;
        if (known->retired || hp_counters_view_writer(&known->view) != HP_END_ALIVE)
            earlier = known;
        namesakes += !known->retired && known->view.pid == view->pid;
    }
    struct program *place =
        programs->count < MAX_PROGRAMS ? &programs->list[programs->count++] : spare;
    if (!place && !programs->crowded)
        fprintf(stderr, "hotpath: at most %d programs are shown at once\n", MAX_PROGRAMS);
    programs->crowded |= !place;
    if (!place)
        return false;
    *place = (struct program){
        .view = *view, .state = HP_END_ALIVE, .restarted = earlier && programs->searched};
    snprintf(place->name, sizeof place->name, namesakes ? "%s#%u" : "%s", view->name,
             namesakes + 1);
    return true;
}

struct search {
    struct programs *programs;
    bool by_path;
    struct hp_error *err;
    int rc;
};

static void consider(const char *path, void *context)
{
    struct search *search = context;
    struct programs *programs = search->programs;
    const char *wanted = programs->wanted;
    struct hp_counters_view view;
    struct hp_error err;
    int rc = hp_counters_view_open(&view, path, &err);
    if (rc) {
        const char *name = strchr(path, '.');
        bool asked_for = search->by_path || (wanted && name && !strcmp(name + 1, wanted));
        if (asked_for && (rc != -ENOENT || (search->by_path && !programs->searched))) {
            *search->err = err;
            search->rc = rc;
        } else if (!wanted && !programs->wanted_pid && !programs->searched && rc != -ENOENT) {
            warn(&err);
        }
        return;
    }
    bool matches = (!wanted || search->by_path || !strcmp(view.name, wanted)) &&
                   (!programs->wanted_pid || programs->wanted_pid == (uint64_t)view.pid);
    if (!matches || !adopt(programs, &view))
        hp_counters_view_close(&view);
}

int programs_search(struct programs *programs, struct hp_error *err)
{
    struct search search = {programs, programs->wanted && strchr(programs->wanted, '/'), err, 0};
    if (search.by_path)
        consider(programs->wanted, &search);
    else
        hp_counters_find(consider, &search);
    programs->searched = true;
    return search.rc;
}

int programs_missing(const struct programs *programs, struct hp_error *err)
{
    const char *fix = "another user's program needs root";
    if (programs->wanted_pid)
        hp_error_set(err, -ENOENT, HP_CAUSE_NOT_FOUND, fix, "found no counters of process %llu",
                     (unsigned long long)programs->wanted_pid);
    else
        hp_error_set(err, -ENOENT, HP_CAUSE_NOT_FOUND, fix,
                     "found no program that publishes counters%s%.200s",
                     programs->wanted ? " as " : "", programs->wanted ? programs->wanted : "");
    text_clean(err->what);
    return -ENOENT;
}

static int make_hists(struct series *series, struct hp_error *err)
{
    const struct hp_hist_opts opts = {series->now.hist.highest, series->now.hist.digits};
    size_t size_bytes = 2 * hp_hist_footprint(&opts);
    struct hp_arena arena;
    series->memory = allocated(malloc(size_bytes));
    int rc = hp_arena_wrap(&arena, series->memory, size_bytes, NULL, err);
    if (!rc)
        rc = hp_hist_init(&series->total, &arena, &opts, err);
    return rc ? rc : hp_hist_init(&series->interval, &arena, &opts, err);
}

static int snapshot(struct series *series, struct hp_error *err)
{
    int rc = series->memory ? 0 : make_hists(series, err);
    if (!rc)
        rc = hp_hist_snapshot(&series->now.hist, &series->total, &series->interval, err);
    if (rc != -ESTALE)
        return rc;
    hp_hist_reset(&series->total);
    return hp_hist_snapshot(&series->now.hist, &series->total, &series->interval, err);
}

static int sample(struct program *program, struct hp_error *err)
{
    /* First, so that the values of a program that has ended are its last. */
    program->state = hp_counters_view_writer(&program->view);
    uint64_t now_ns = monotonic_ns();
    program->seconds = program->sampled_ns ? (double)(now_ns - program->sampled_ns) / 1e9 : 0;
    program->sampled_ns = now_ns;

    struct hp_counter_reading reading = {0};
    int rc;
    for (size_t i = 0; (rc = hp_counters_view_next(&program->view, &reading, err)) > 0; i++) {
        if (i == HP_COUNTERS_MAX_COUNT ||
            (i < program->count && program->series[i].now.kind != reading.kind))
            return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                                "cannot read the counters of %s: they are damaged", program->name);
        if (i == program->count)
            APPEND(program->series, program->count, (struct series){0});
        struct series *series = &program->series[i];
        series->before = series->now;
        series->now = reading;
        if (reading.kind == HP_COUNTER_HIST && (rc = snapshot(series, err)))
            break;
    }
    return rc;
}

int programs_sample(struct programs *programs, struct hp_error *err)
{
    FOR_EACH_PROGRAM(program, programs) {
        bool over = program->state != HP_END_ALIVE && program->seconds > 0;
        int rc = over ? 0 : sample(program, err);
        if (rc && (programs->wanted || programs->wanted_pid))
            return rc;
        if (rc)
            warn(err);
        if (rc || over)
            retire(program);
    }
    return 0;
}

size_t programs_running(const struct programs *programs)
{
    size_t running = 0;
    for (size_t i = 0; i < programs->count; i++)
        running += programs->list[i].state == HP_END_ALIVE;
    return running;
}
