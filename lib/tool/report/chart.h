/* A run's series.csv, which has a time and any columns of numbers, and the results beside it. */
#ifndef CHART_H
#define CHART_H

#include <hotpath/error.h>

#include <jansson.h>
#include <stdio.h>

#define CHART_FILE "series.csv"
#define MAX_CHART_COLUMNS 64
#define MAX_CHART_VALUES 50000000

struct chart {
    char *name;
    json_t *summary; /* run.json, or NULL */
    json_t *columns; /* their names, without the time's */
    size_t row_count;
    double *values; /* row after row: the seconds on the time axis, and then each column or NAN */
    size_t value_count;
    const char *time_label;
};

/* chart.c. After an error the chart has the rows before the bad line. Free it either way. */
int chart_load(struct chart *chart, const char *folder, const char *name, struct hp_error *err);
void chart_free(struct chart *chart);

/* The numbers in its run.json that are not whole, such as a profit, as text by their labels. */
json_t *chart_results(const struct chart *chart);

/* page_charts.c: the results, a plot for each column, and the positions. */
void write_charts(FILE *out, const struct chart *charts, size_t count);

#endif
