/* A survey as one screen, or as JSON. */
#include "tool/common/screen.h"
#include "tool/common/text.h"
#include "tool/common/window.h"
#include "tool/use/use.h"

#include <stdlib.h>

#define PIPE_LINES 40
#define PIPE_COLUMNS 120
#define MIN_ROWS 8
#define NAME_COLUMNS 26
#define RUNNERS_UP 2

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

static int by_suspicion(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = descending(a->suspicion, b->suspicion);
    order = order ? order : descending(a->weight, b->weight);
    return order ? order : descending((double)b->order, (double)a->order);
}

static int errors_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = descending(a->errors > 0, b->errors > 0);
    return order ? order : by_suspicion(a, b);
}

static double interest_of(const struct row *row)
{
    return !strcmp(row->name, "all") ? 3 : fmax(0, row->saturation) + fmax(0, row->utilisation);
}

static int by_interest(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->errors > 0 || b->errors > 0 || a->suspicion || b->suspicion)
        return errors_first(a, b);
    int order = descending(interest_of(a), interest_of(b));
    return order ? order : by_suspicion(a, b);
}

static void sort(struct survey *survey, size_t count, int (*compare)(const void *, const void *))
{
    qsort(survey->rows, count, sizeof *survey->rows, compare);
}

/* Moves the rows to show to the front. The kinds take turns, so that 256 CPUs crowd out no disk,
 * and in each turn a kind may show several rows that are in trouble.
 */
static void choose_rows(struct survey *survey, size_t room)
{
    sort(survey, survey->count, by_interest);
    json_t *taken = json_object();
    for (size_t chosen = 0; chosen < room; json_object_clear(taken)) {
        for (size_t i = chosen; i < survey->count && chosen < room; i++) {
            const struct row row = survey->rows[i];
            json_int_t count = json_integer_value(json_object_get(taken, row.kind));
            if (count >= (row.errors > 0 || row.suspicion ? 3 : 1))
                continue;
            json_object_set_new(taken, row.kind, json_integer(count + 1));
            memmove(&survey->rows[chosen + 1], &survey->rows[chosen], (i - chosen) * sizeof row);
            survey->rows[chosen++] = row;
        }
    }
    json_decref(taken);
}

static void add_row(struct table *table, const struct row *row)
{
    enum tone tone = row->errors > 0 ? BAD : row->suspicion ? WARNING : PLAIN;
    size_t length = strlen(row->name);
    if (length > NAME_COLUMNS)
        table_add(table, tone, "%s %.10s..%s", row->kind, row->name,
                  row->name + length - (NAME_COLUMNS - 12));
    else
        table_add(table, tone, "%s %s", row->kind, row->name);
    if (isnan(row->errors))
        table_add(table, FAINT, "-");
    else
        table_add(table, tone, "%s", row->errors > 0 ? row->failures : "0");
    if (isnan(row->saturation) && !*row->waiting)
        table_add(table, FAINT, "-");
    else
        table_add(table, tone, "%s", *row->waiting ? row->waiting : "0");
    if (isnan(row->utilisation))
        table_add(table, FAINT, "-");
    else
        table_add(table, tone, "%.0f%%", 100 * row->utilisation);
    table_add(table, FAINT, "%s", row->load);
}

/* Returns how many lines of the screen that takes. */
static size_t say(enum tone tone, const char *text, size_t columns)
{
    screen_print(tone, "%s\n", text);
    return (strlen(text) + columns - 1) / columns;
}

static size_t show_suspects(struct survey *survey, size_t columns)
{
    sort(survey, survey->count, by_suspicion);
    const struct row *row = survey->rows;
    if (!row->suspicion)
        return say(GOOD, "No suspect: nothing was lost, and nothing waited for long.", columns);
    size_t lines = say(
        BAD, survey_text(survey, "Suspect: %s %s: %s.", row->kind, row->name, row->why), columns);
    lines += say(PLAIN, survey_text(survey, "    Fix: %s", row->fix), columns);
    for (row++;
         row < survey->rows + survey->count && row <= survey->rows + RUNNERS_UP && row->suspicion;
         row++)
        lines +=
            say(WARNING, survey_text(survey, "   Also: %s %s: %s.", row->kind, row->name, row->why),
                columns);
    return lines;
}

void use_show(struct survey *survey, bool all)
{
    struct window window = {.lines = PIPE_LINES, .columns = PIPE_COLUMNS};
    bool fitted = !all && window_measure(&window);
    if (fitted)
        window_begin(&window);

    /* Besides the rows: two blank lines, the headings, the last line and the next prompt. */
    size_t lines = 5 + show_suspects(survey, window.columns);
    size_t index;
    const json_t *note;
    json_array_foreach(survey->notes, index, note)
    {
        lines += say(FAINT, json_string_value(note), window.columns);
    }
    size_t room = window.lines > lines + MIN_ROWS ? window.lines - lines : MIN_ROWS;
    size_t shown = all || survey->count < room ? survey->count : room;
    if (shown < survey->count)
        choose_rows(survey, shown);
    sort(survey, shown, errors_first);

    struct table table;
    table_begin(&table, "resource|errors|saturation|>utilisation|");
    for (size_t i = 0; i < shown; i++)
        add_row(&table, &survey->rows[i]);
    putchar('\n');
    table_end(&table);
    screen_print(FAINT, "\nOver %.2f s; - is not known.", survey->seconds);
    if (shown < survey->count)
        screen_print(FAINT, " --all shows %zu more rows.", survey->count - shown);
    putchar('\n');
    if (fitted)
        window_end(&window);
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *suspect_of(const struct row *row)
{
    return json_pack("{ss so so so}", "kind", row->kind, "name", text_json(row->name), "why",
                     text_json(row->why), "fix", text_json(row->fix));
}

json_t *use_json(struct survey *survey)
{
    json_t *suspects = json_array(), *resources = json_array();
    sort(survey, survey->count, by_suspicion);
    for (size_t i = 0; i < survey->count && survey->rows[i].suspicion; i++)
        json_array_append_new(suspects, suspect_of(&survey->rows[i]));
    sort(survey, survey->count, errors_first);
    for (const struct row *row = survey->rows; row < survey->rows + survey->count; row++)
        json_array_append_new(
            resources,
            json_pack("{ss so so so so s{so so so}}", "kind", row->kind, "name",
                      text_json(row->name), "errors",
                      row->errors < 9e18 ? json_integer((json_int_t)row->errors) : json_null(),
                      "saturation", real_or_null(row->saturation), "utilisation",
                      real_or_null(row->utilisation), "details", "errors", text_json(row->failures),
                      "saturation", text_json(row->waiting), "utilisation", text_json(row->load)));
    return json_pack("{ss si sf sO? so so sO}", "format", "hotpath-use", "version", 1, "seconds",
                     survey->seconds, "suspect", json_array_get(suspects, 0), "suspects", suspects,
                     "resources", resources, "notes", survey->notes);
}
