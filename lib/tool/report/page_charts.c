/* The part of the page that comes from each run's series.csv and its ledger. */
#include "tool/common/lists.h"
#include "tool/report/chart.h"
#include "tool/report/plot.h"

#include <math.h>
#include <string.h>

#define TIME_COLUMNS 500
#define MOST_POSITIONS 20

static void write_results(FILE *out, const struct chart *charts, size_t count)
{
    json_t *labels = json_object(), *value;
    const char *label;
    for (size_t i = 0; i < count; i++)
        json_object_update_new(labels, chart_results(&charts[i]));
    fputs("<table><tr><th>", out);
    json_object_foreach(labels, label, value) {
        write_html(out, "<th style='white-space:normal'>%s", label);
    }
    for (size_t i = 0; i < count; i++) {
        json_t *results = chart_results(&charts[i]);
        write_html(out, "\n<tr><td><i style='background:%s'></i>%s", plot_colour(i),
                   charts[i].name);
        json_object_foreach(labels, label, value) {
            const char *text = json_string_value(json_object_get(results, label));
            write_html(out, "<td>%s", text ? text : "");
        }
        json_decref(results);
    }
    fputs("</table>\n", out);
    json_decref(labels);
}

/* Its place in a row, or 0 if the chart has no such column. */
static size_t place_of(const struct chart *chart, const char *column)
{
    for (size_t i = 0; i < json_array_size(chart->columns); i++)
        if (!strcmp(json_string_value(json_array_get(chart->columns, i)), column))
            return i + 1;
    return 0;
}

static const double *row_of(const struct chart *chart, size_t row)
{
    return chart->values + row * (1 + json_array_size(chart->columns));
}

/* Each sliver of time shows its first, lowest, highest and last value, so no peak is lost. */
static void draw_column(struct plot *plot, const struct chart *chart, size_t place, size_t colour)
{
    struct sliver {
        bool is_used;
        double first, low, high, last;
    } slivers[TIME_COLUMNS + 1] = {{0}};
    for (size_t row = 0; row < chart->row_count; row++) {
        double value = row_of(chart, row)[place];
        struct sliver *sliver =
            &slivers[lround(axis_share(&plot->x, *row_of(chart, row)) * TIME_COLUMNS)];
        if (isnan(value))
            continue;
        *sliver = sliver->is_used ? (struct sliver){true, sliver->first, fmin(sliver->low, value),
                                                    fmax(sliver->high, value), value}
                                  : (struct sliver){true, value, value, value, value};
    }
    plot_begin_line(plot, plot_colour(colour), SOLID);
    for (int at = 0; at <= TIME_COLUMNS; at++) {
        const struct sliver *sliver = &slivers[at];
        const double values[] = {sliver->first, sliver->low, sliver->high, sliver->last};
        for (size_t i = 0; sliver->is_used && i < 4; i++)
            plot_point(plot, plot->x.low + (plot->x.high - plot->x.low) * at / TIME_COLUMNS,
                       values[i]);
    }
    plot_end_line(plot, chart->name);
}

static void write_plot(FILE *out, const struct chart *charts, size_t count, const char *column)
{
    struct plot plot = {out, 1080, 260, .x = {CLOCK, INFINITY, -INFINITY, ""},
                        .y = {AMOUNTS, 0, 0, ""}};
    for (const struct chart *chart = charts; chart < charts + count; chart++) {
        size_t place = place_of(chart, column);
        for (size_t row = 0; place && row < chart->row_count; row++) {
            const double *values = row_of(chart, row);
            plot.x = (struct axis){CLOCK, fmin(plot.x.low, *values), fmax(plot.x.high, *values),
                                   chart->time_label};
            plot.y.low = fmin(plot.y.low, values[place]);
            plot.y.high = fmax(plot.y.high, values[place]);
        }
    }
    if (isinf(plot.x.low))
        return;
    plot_begin(&plot, column);
    for (size_t i = 0; i < count; i++)
        if (place_of(&charts[i], column))
            draw_column(&plot, &charts[i], place_of(&charts[i], column), i);
    plot_end(&plot);
}

struct position {
    const char *symbol;
    const json_t *figures;
};

static double figure_in(const struct position *position, const char *key)
{
    return json_number_value(json_object_get(position->figures, key));
}

static int dearest_first(const void *a, const void *b)
{
    int order = COMPARE(fabs(figure_in(b, "cost")), fabs(figure_in(a, "cost")));
    return order
               ? order
               : strcmp(((const struct position *)a)->symbol, ((const struct position *)b)->symbol);
}

static void write_positions(FILE *out, const struct chart *chart)
{
    struct position *positions = NULL;
    size_t count = 0;
    const char *symbol;
    json_t *figures;
    json_object_foreach(json_object_get(json_object_get(chart->summary, "ledger"), "symbols"),
                        symbol, figures) {
        APPEND(positions, count, ((struct position){symbol, figures}));
    }
    if (!positions)
        return;
    SORT(positions, count, dearest_first);
    write_html(out, "<h3>Positions at the end of %s</h3>", chart->name);
    fputs("<table><tr><th>symbol<th>shares<th>cost<th>mark<th>profit\n", out);
    for (const struct position *row = positions; row < positions + MIN(count, MOST_POSITIONS);
         row++) {
        write_html(out, "<tr><td>%s", row->symbol);
        fprintf(out, "<td>%.0f<td>%.2f<td>%.4f<td>%.2f\n", figure_in(row, "position"),
                figure_in(row, "cost"), figure_in(row, "mark"), figure_in(row, "profit"));
    }
    fputs("</table>\n", out);
    if (count > MOST_POSITIONS)
        fprintf(out, "<p class=faint>These cost the most. run.json has all %zu symbols.\n", count);
    free(positions);
}

void write_charts(FILE *out, const struct chart *charts, size_t count)
{
    json_t *columns = json_object(), *unused;
    const char *column;
    for (const struct chart *chart = charts; chart < charts + count; chart++)
        for (size_t i = 0; i < json_array_size(chart->columns); i++)
            json_object_set(columns, json_string_value(json_array_get(chart->columns, i)),
                            json_null());
    write_results(out, charts, count);
    json_object_foreach(columns, column, unused) {
        if (*column)
            write_plot(out, charts, count, column);
    }
    for (size_t i = 0; count <= 2 && i < count; i++)
        write_positions(out, &charts[i]);
    json_decref(columns);
}
