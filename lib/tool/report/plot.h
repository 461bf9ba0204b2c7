/* Line plots as inline SVG, which needs no style sheet and so can be cut out of the page. */
#ifndef PLOT_H
#define PLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum scale {
    DURATIONS, /* ns, on a log axis */
    PERCENTS,
    NINES, /* 2 is p99, and 3 is p99.9 */
    SECONDS,
    CLOCK,   /* seconds, shown as a time of day */
    AMOUNTS, /* of either sign */
};

struct axis {
    enum scale scale;
    double low, high;
    const char *label;
};

struct plot {
    FILE *out;
    double width, height;
    struct axis x, y;
    bool has_point;
    double last_x, last_y;
};

enum stroke {
    SOLID,
    DASHED,
    FADED,
};

/* Widens the axes to round values, and draws them. */
void plot_begin(struct plot *plot, const char *title);
void plot_end(struct plot *plot);

void plot_begin_line(struct plot *plot, const char *colour, enum stroke stroke);
void plot_point(struct plot *plot, double x, double y);
void plot_end_line(struct plot *plot, const char *name);

/* One line of a key, at the lower right, which a rising line leaves free. */
void plot_key(const struct plot *plot, size_t row, const char *colour, enum stroke stroke,
              const char *name);

const char *plot_colour(size_t index);

/* Where a value lies on a widened axis, from 0 to 1. */
void axis_widen(struct axis *axis);
double axis_share(const struct axis *axis, double value);

#endif
