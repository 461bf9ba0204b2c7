/* A running program: its threads, and the rings, pools, ports and errors that it publishes. */
#include "tool/use/use.h"

#include <glob.h>
#include <inttypes.h>

/* A thread that wants a CPU for half of the time is taken for a hot one. */
#define HOT_SHARE 0.5
#define QUEUED_SHARE 0.05
#define NEARLY_FULL 0.9

static void examine_thread(struct survey *survey, const char *task)
{
    const char *times = survey_read(survey, "%s/schedstat", task);
    const char *stat = survey_read(survey, "%s/stat", task);
    const char *name = stat ? strchr(stat, '(') : NULL;
    const char *fields = name ? strrchr(name, ')') : NULL;
    if (!fields)
        return;
    double ran =
        survey_gain(survey, number_at(fields, 12) + number_at(fields, 13), "%s ran", task) / 100 /
        survey->seconds;
    double queued =
        survey_gain(survey, number_at(times, 1), "%s queued", task) / 1e9 / survey->seconds;
    double major_faults = survey_gain(survey, number_at(fields, 10), "%s major", task);
    bool is_hot = ran + fmax(0, queued) >= HOT_SHARE;
    if (!is_hot && !(major_faults > 0))
        return;

    struct row *row = survey_add(survey, "thread", "%.*s %.0f", (int)(fields - name - 1), name + 1,
                                 number_in(stat));
    row_load(row, ran, "on CPU %.0f", number_at(fields, 37));
    row_wait(row, queued, "queued");
    row_fail(row, major_faults, "major faults");
    if (is_hot && queued >= QUEUED_SHARE)
        row_suspect(row, SUSPECT_THREAD, queued,
                    "move the rest off that CPU; hotpath doctor says how",
                    "it waited for CPU %.0f for %.0f%% of the time", number_at(fields, 37),
                    100 * fmin(1, queued));
    if (is_hot && major_faults > 0)
        row_suspect(row, SUSPECT_MEMORY, major_faults, "use an arena, and hp_resident_lock()",
                    "it waited for the disk in %.0f page faults", major_faults);
}

void examine_threads(struct survey *survey, int pid)
{
    const char *stat = survey_read(survey, "/proc/%d/stat", pid);
    const char *state = word_at(stat ? strrchr(stat, ')') : NULL, 1);
    if (!state)
        survey_note(survey, "Process %d has ended.", pid);
    else if (*state == 'T')
        row_suspect(survey_add(survey, "process", "%d", pid), SUSPECT_HALTED, 2,
                    survey_text(survey, "kill -CONT %d", pid), "it is stopped");
    glob_t found;
    if (glob(survey_text(survey, "%s/proc/%d/task/*", survey->root, pid), 0, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        examine_thread(survey, found.gl_pathv[i] + strlen(survey->root));
    globfree(&found);
}

static struct row *add_room(struct survey *survey, const char *kind, const char *owner,
                            const struct hp_counter_reading *now)
{
    struct row *row = survey_add(survey, kind, "%s/%s", owner, now->name);
    if (now->capacity)
        row_load(row, (double)now->value / (double)now->capacity, "%" PRIu64 " of %" PRIu64,
                 now->value, now->capacity);
    return row;
}

static void examine_ring(struct survey *survey, const char *owner, const struct series *series)
{
    const char *fix =
        "its consumer is slow or stuck: hotpath flame shows where; a larger ring rides out bursts";
    struct row *row = add_room(survey, "ring", owner, &series->now);
    row_wait(row, row->utilisation, "backlog");
    row_fail(row, (double)gain_of(series->now.full_count, series->before.full_count), "times full");
    if (row->errors > 0)
        row_suspect(row, SUSPECT_FULL, row->errors, fix,
                    "it was full, and refused its producer %.0f times", row->errors);
    else if (row->utilisation >= NEARLY_FULL)
        row_suspect(row, row->utilisation >= 1 ? SUSPECT_FULL : SUSPECT_NEARLY_FULL, 0, fix,
                    "it is %.0f%% full", 100 * row->utilisation);
}

static void examine_pool(struct survey *survey, const char *owner, const struct series *series)
{
    const char *fix = "make it larger, or find what does not put its objects back";
    const struct hp_counter_reading *now = &series->now;
    struct row *row = add_room(survey, "pool", owner, now);
    row_wait(row, (double)now->high_water / (double)now->capacity, "peak");
    if (now->capacity && now->high_water >= now->capacity &&
        (now->value >= now->capacity || series->before.high_water < now->capacity))
        row_suspect(row, SUSPECT_POOL, 0, fix, "it ran out of objects");
    else if (row->utilisation >= NEARLY_FULL && now->high_water > series->before.high_water)
        row_suspect(row, SUSPECT_NEARLY_FULL, row->utilisation, fix,
                    "it is %.0f%% in use, and rising", 100 * row->utilisation);
}

static void examine_port(struct survey *survey, const char *owner, const struct series *series)
{
    const struct hp_port_counters *now = &series->now.port, *before = &series->before.port;
    struct row *row = survey_add(survey, "port", "%s/%s", owner, series->now.name);
    row_load(row, NAN, "%.0f in, %.0f out/s",
             (double)gain_of(now->received, before->received) / survey->seconds,
             (double)gain_of(now->sent, before->sent) / survey->seconds);
    for (const struct port_field *field = port_fields; field->name; field++) {
        uint64_t count = port_count(&series->now, field);
        if (field->is_error && count != HP_COUNT_UNKNOWN)
            row_fail(row, (double)gain_of(count, port_count(&series->before, field)), field->name);
    }
    if (gain_of(now->rx_dropped, before->rx_dropped) ||
        gain_of(now->rx_ring_full, before->rx_ring_full) ||
        gain_of(now->rx_no_buffer, before->rx_no_buffer))
        row_suspect(row, SUSPECT_RECEIVE_BUFFER, 0,
                    "read and release sooner, or give the port more buffers",
                    "its receive buffer overflowed (%s)", row->failures);
    else if (row->errors > 0)
        row_suspect(row, SUSPECT_LINK, row->errors, "<hotpath/port.h> says what each count means",
                    "it lost or refused packets (%s)", row->failures);
}

void examine_program(struct survey *survey, const struct program *program)
{
    const char *owner = program->name;
    FOR_EACH_PROGRAM(other, &survey->programs) {
        if (other != program && !strcmp(other->name, program->name))
            owner = survey_text(survey, "%s:%d", program->name, program->view.pid);
    }
    if (program->state != HP_END_ALIVE) {
        survey_note(survey, "%s has %s, so its counters are left out.", owner,
                    program_state(program));
        return;
    }
    struct row *row = survey_add(survey, "program", "%s", owner);
    row_load(row, NAN, "pid %d", program->view.pid);
    FOR_EACH_SERIES(series, program, HP_COUNTER_ERRORS) {
        row_fail(row, (double)gain_of(series->now.value, series->before.value), series->now.name);
    }
    if (row->errors > 0)
        row_suspect(row, SUSPECT_OWN_ERRORS, row->errors, "see its log, and hotpath top",
                    "it counted errors (%s)", row->failures);
    FOR_EACH_SERIES(series, program, HP_COUNTER_PORT) {
        examine_port(survey, owner, series);
    }
    FOR_EACH_SERIES(series, program, HP_COUNTER_RING) {
        examine_ring(survey, owner, series);
    }
    FOR_EACH_SERIES(series, program, HP_COUNTER_POOL) {
        examine_pool(survey, owner, series);
    }
}
