#include "tool/common/screen.h"
#include "tool/common/text.h"
#include "tool/top/top.h"

#include <inttypes.h>
#include <time.h>

static void add_rate(struct table *table, enum tone tone, const struct program *program,
                     uint64_t gain)
{
    double rate = program->seconds > 0 ? (double)gain / program->seconds : 0;
    if (program->seconds > 0)
        table_add(table, tone, "%.*f", rate > 0 && rate < 9.95 ? 1 : 0, rate);
    else
        table_add(table, FAINT, "-");
}

/* Returns whether it is worth a row: an error that never happened is not. */
static bool add_total(struct table *table, const struct program *program,
                      const struct series *series, const struct port_field *field, bool is_error)
{
    uint64_t now = field ? port_count(&series->now, field) : series->now.value;
    uint64_t gain = gain_of(now, field ? port_count(&series->before, field) : series->before.value);
    if (now == HP_COUNT_UNKNOWN || (is_error && !now))
        return false;
    enum tone tone = !is_error ? PLAIN : gain ? BAD : WARNING;
    table_add(table, tone, "%s%s%s", series->now.name, field ? "." : "", field ? field->name : "");
    add_rate(table, tone, program, gain);
    table_add(table, tone, "%" PRIu64, now);
    return true;
}

static bool add_totals(struct table *table, const struct program *program, bool errors)
{
    bool any = false;
    FOR_EACH_SERIES(series, program, errors ? HP_COUNTER_ERRORS : HP_COUNTER_EVENTS) {
        any |= add_total(table, program, series, NULL, errors);
    }
    FOR_EACH_SERIES(series, program, HP_COUNTER_PORT) {
        for (const struct port_field *field = port_fields; field->name; field++)
            if (field->is_error == errors)
                any |= add_total(table, program, series, field, errors);
    }
    return any;
}

static void end_table(struct table *table)
{
    if (table->count > table->columns)
        putchar('\n');
    table_end(table);
}

static void show_totals(const struct program *program)
{
    struct table table;
    table_begin(&table, "error|>per second|>total");
    if (!add_totals(&table, program, true))
        screen_print(GOOD, "\nNo error has been counted.\n");
    end_table(&table);

    table_begin(&table, "counter|>per second|>total");
    add_totals(&table, program, false);
    FOR_EACH_SERIES(series, program, HP_COUNTER_GAUGE) {
        table_add(&table, PLAIN, "%s (now)", series->now.name);
        table_add(&table, PLAIN, "%s", "");
        table_add(&table, PLAIN, "%" PRId64, (int64_t)series->now.value);
    }
    end_table(&table);
}

static void add_value(struct table *table, const struct series *series, uint64_t count,
                      uint64_t value)
{
    if (!count)
        table_add(table, FAINT, "-");
    else if (is_in_ns(series))
        table_add(table, PLAIN, "%s", text_duration((double)value).text);
    else
        table_add(table, PLAIN, "%" PRIu64, value);
}

static void show_hists(const struct program *program)
{
    struct table table;
    table_begin(&table,
                "this interval|>samples|>p50|>p95|>p99|>p99.9|>max|>all samples|>max of all");
    FOR_EACH_SERIES(series, program, HP_COUNTER_HIST) {
        struct hp_hist_summary interval, total;
        hp_hist_summarize(&series->interval, &interval);
        hp_hist_summarize(&series->total, &total);
        table_add(&table, PLAIN, "%.*s", (int)strlen(series->now.name) - 3 * is_in_ns(series),
                  series->now.name);
        table_add(&table, PLAIN, "%" PRIu64, interval.count);
        const uint64_t values[] = {interval.p50, interval.p95, interval.p99, interval.p99_9,
                                   interval.max};
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            add_value(&table, series, interval.count, values[i]);
        table_add(&table, PLAIN, "%" PRIu64, total.count);
        add_value(&table, series, total.count, total.max);
    }
    end_table(&table);
}

static void add_end(struct table *table, const struct hp_counter_reading *ring,
                    enum hp_end_state state)
{
    if (ring->knows_ends)
        table_add(table,
                  state == HP_END_DEAD    ? BAD
                  : state == HP_END_ALIVE ? PLAIN
                                          : WARNING,
                  "%s", end_state_name(state));
    else
        table_add(table, FAINT, "-");
}

static void show_room(const struct program *program, enum hp_counter_kind kind,
                      const char *headings)
{
    struct table table;
    table_begin(&table, headings);
    FOR_EACH_SERIES(series, program, kind) {
        const struct hp_counter_reading *now = &series->now;
        bool full = (now->capacity && now->value >= now->capacity) ||
                    gain_of(now->full_count, series->before.full_count);
        enum tone tone = full ? BAD : now->full_count ? WARNING : PLAIN;
        table_add(&table, tone, "%s", now->name);
        table_add(&table, tone, "%" PRIu64, now->value);
        table_add(&table, tone, "%" PRIu64, now->capacity);
        table_add(&table, tone, "%" PRIu64,
                  kind == HP_COUNTER_RING ? now->full_count : now->high_water);
        if (kind == HP_COUNTER_RING) {
            add_end(&table, now, now->producer);
            add_end(&table, now, now->consumer);
        }
    }
    end_table(&table);
}

static void show_title(const struct program *program)
{
    char clock[16];
    struct tm local;
    strftime(clock, sizeof clock, "%T", localtime_r(&(time_t){time(NULL)}, &local));
    screen_print(STRONG, "%s", program->name);
    if (program->view.pid)
        printf(", pid %d", program->view.pid);
    fputs(program->restarted ? ", restarted, " : ", ", stdout);
    screen_print(program->state == HP_END_DEAD ? BAD : PLAIN, "%s", program_state(program));
    if (program->seconds > 0)
        printf(": the %.2f s up to %s\n", program->seconds, clock);
    else
        printf(": from its start up to %s\n", clock);
}

void top_show(struct programs *programs)
{
    bool any = false;
    FOR_EACH_PROGRAM(program, programs) {
        if (any)
            putchar('\n');
        any = true;
        show_title(program);
        show_totals(program);
        show_hists(program);
        show_room(program, HP_COUNTER_RING, "ring|>depth|>capacity|>times full|producer|consumer");
        show_room(program, HP_COUNTER_POOL, "pool|>in use|>capacity|>peak");
    }
    if (!any)
        screen_print(FAINT, "No program is running.\n");
}
