#include "tool/report/plot.h"
#include "tool/common/text.h"

#include <math.h>

#define LEFT 66.0
#define RIGHT 26.0
#define TOP 30.0
#define BOTTOM 44.0

/* Told apart by most colour-blind readers, at least the first seven. */
const char *plot_colour(size_t index)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#332288", "#882255",
                                          "#8c9a1f", "#7a5230", "#00a6a6", "#555555"};
    return colours[index % (sizeof colours / sizeof *colours)];
}

/* The 1, 2 or 5 times a power of ten with this number: 0 is 1, and 3 is 10. */
static double round_value(int number)
{
    int within = (number % 3 + 3) % 3;
    int power = (number - within) / 3;
    return pow(10, power) * (within == 2 ? 5 : within + 1);
}

static int round_number_above(double value)
{
    int number = 3 * (int)floor(log10(value));
    while (round_value(number) < value * 0.999999)
        number++;
    return number;
}

static double amount_step(const struct axis *axis)
{
    return round_value(round_number_above((axis->high - axis->low) / 8));
}

void axis_widen(struct axis *axis)
{
    if (axis->scale == DURATIONS) {
        axis->low =
            round_value(round_number_above(fmax(1, fmin(axis->low, axis->high)) * 1.00001) - 1);
        axis->high = round_value(round_number_above(fmax(axis->high, axis->low * 4)));
        return;
    }
    if (axis->high - axis->low <= fabs(axis->low) * 1e-12 + 1e-12)
        axis->high = axis->low + fmax(1, fabs(axis->low) * 1e-6);
    if (axis->scale == AMOUNTS) {
        double step = amount_step(axis);
        axis->low = floor(axis->low / step) * step;
        axis->high = ceil(axis->high / step) * step;
    }
}

double axis_share(const struct axis *axis, double value)
{
    value = fmin(fmax(value, axis->low), axis->high);
    return axis->scale == DURATIONS ? log(value / axis->low) / log(axis->high / axis->low)
                                    : (value - axis->low) / (axis->high - axis->low);
}

static double x_of(const struct plot *plot, double value)
{
    return LEFT + axis_share(&plot->x, value) * (plot->width - LEFT - RIGHT);
}

static double y_of(const struct plot *plot, double value)
{
    return plot->height - BOTTOM - axis_share(&plot->y, value) * (plot->height - TOP - BOTTOM);
}

/* A line of the grid; one without a label is fainter. */
static void draw_tick(const struct plot *plot, const struct axis *axis, double value,
                      const char *label)
{
    const char *colour = *label ? "#d5d9de" : "#eef0f3";
    if (axis == &plot->x)
        fprintf(plot->out,
                "<path d='M%.1f %.0fV%.0f' stroke='%s'/><text x='%.1f' y='%.0f' "
                "text-anchor='middle'>%s</text>\n",
                x_of(plot, value), TOP, plot->height - BOTTOM, colour, x_of(plot, value),
                plot->height - BOTTOM + 16, label);
    else
        fprintf(plot->out,
                "<path d='M%.0f %.1fH%.0f' stroke='%s'/><text x='%.0f' y='%.1f' "
                "text-anchor='end'>%s</text>\n",
                LEFT, y_of(plot, value), plot->width - RIGHT, colour, LEFT - 6,
                y_of(plot, value) + 4, label);
}

static void draw_durations(const struct plot *plot, const struct axis *axis)
{
    static const char *const units[] = {"ns", "&#181;s", "ms", "s"};
    int first = round_number_above(axis->low);
    int last = round_number_above(axis->high);
    int every = last - first <= 8 ? 1 : last - first <= 24 ? 3 : 9;
    for (int number = first; number <= last; number++) {
        char label[32] = "";
        int unit = number / 9 < 3 ? number / 9 : 3;
        if (number % every == 0)
            snprintf(label, sizeof label, "%g %s", round_value(number - 9 * unit), units[unit]);
        draw_tick(plot, axis, round_value(number), label);
    }
}

static void draw_amounts(const struct plot *plot, const struct axis *axis)
{
    static const char *const units[] = {"", "k", "M", "G"};
    double step = amount_step(axis), most = fmax(-axis->low, axis->high);
    int unit = most >= 1e12 ? 0 : (most >= 1e4) + (most >= 1e6) + (most >= 1e9);
    for (long i = lround(ceil(axis->low / step - 1e-9)); (double)i <= axis->high / step + 1e-9;
         i++) {
        char label[32];
        snprintf(label, sizeof label, "%g%s", (double)i * step / pow(1000, unit),
                 i ? units[unit] : "");
        draw_tick(plot, axis, (double)i * step, label);
    }
}

static void draw_clock(const struct plot *plot, const struct axis *axis)
{
    static const double steps[] = {15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200};
    double least = (axis->high - axis->low) / 10, step = round_value(round_number_above(least));
    for (size_t i = sizeof steps / sizeof *steps; least > 10 && i-- && steps[i] >= least;)
        step = steps[i];
    int decimals = (int)fmax(0, -floor(log10(step) + 1e-9));
    for (long i = lround(ceil(axis->low / step)); (double)i * step <= axis->high; i++) {
        char label[48];
        double seconds = (double)i * step + 1e-10;
        seconds -= floor(seconds / 86400) * 86400;
        snprintf(label, sizeof label, step < 60 ? "%02d:%02d:%0*.*f" : "%02d:%02d",
                 (int)seconds / 3600, (int)seconds / 60 % 60, decimals ? decimals + 3 : 2, decimals,
                 fmod(seconds, 60));
        draw_tick(plot, axis, (double)i * step, label);
    }
}

static void draw_axis(const struct plot *plot, const struct axis *axis)
{
    static const char *const nines[] = {"p0", "p90", "p99", "p99.9", "p99.99", "p99.999"};
    if (axis->scale == DURATIONS || axis->scale == CLOCK || axis->scale == AMOUNTS) {
        (axis->scale == DURATIONS ? draw_durations
         : axis->scale == CLOCK   ? draw_clock
                                  : draw_amounts)(plot, axis);
        return;
    }
    double step = axis->scale == NINES      ? 1
                  : axis->scale == PERCENTS ? 25
                                            : round_value(round_number_above(axis->high / 10));
    for (int i = 0; i * step <= axis->high; i++) {
        char label[32];
        snprintf(label, sizeof label, "%g%s", i * step, axis->scale == PERCENTS ? "%" : " s");
        draw_tick(plot, axis, i * step, axis->scale != NINES ? label : i ? nines[i] : "");
    }
    if (axis->scale == NINES)
        draw_tick(plot, axis, log10(2), "p50");
}

void plot_begin(struct plot *plot, const char *title)
{
    axis_widen(&plot->x);
    axis_widen(&plot->y);
    fprintf(plot->out,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %.0f %.0f' role='img' ",
            plot->width, plot->height);
    write_html(plot->out, "aria-label='%s' ", title);
    fprintf(plot->out,
            "font-family='system-ui,sans-serif' font-size='11.5' fill='#57606a'>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>"
            "<text x='%.0f' y='17' font-size='13.5' font-weight='600' fill='#1f2328'>",
            LEFT);
    text_write_markup(plot->out, title);
    fprintf(plot->out, "</text>\n<text x='%.0f' y='%.0f' text-anchor='middle'>%s</text>\n",
            (LEFT + plot->width - RIGHT) / 2, plot->height - 8, plot->x.label);
    draw_axis(plot, &plot->x);
    draw_axis(plot, &plot->y);
}

void plot_end(struct plot *plot)
{
    fputs("</svg>\n", plot->out);
}

static const char *const dashes[] = {"", " stroke-dasharray='3 4' opacity='.7'", " opacity='.3'"};

void plot_key(const struct plot *plot, size_t row, const char *colour, enum stroke stroke,
              const char *name)
{
    double x = plot->width - RIGHT - 32;
    double y = plot->height - BOTTOM - 62 + 16 * (double)row;
    fprintf(plot->out,
            "<path d='M%.0f %.0fh22' stroke='%s' stroke-width='1.8'%s/><text x='%.0f' y='%.0f' "
            "text-anchor='end'>",
            x, y, colour, dashes[stroke], x - 6, y + 4);
    text_write_markup(plot->out, name);
    fputs("</text>\n", plot->out);
}

void plot_begin_line(struct plot *plot, const char *colour, enum stroke stroke)
{
    plot->has_point = false;
    fprintf(plot->out,
            "<path fill='none' stroke='%s' stroke-width='1.8' stroke-linejoin='round' "
            "stroke-linecap='round'%s d='",
            colour, dashes[stroke]);
}

void plot_point(struct plot *plot, double x, double y)
{
    x = x_of(plot, x);
    y = y_of(plot, y);
    if (plot->has_point && fabs(x - plot->last_x) + fabs(y - plot->last_y) < 0.5)
        return;
    fprintf(plot->out, plot->has_point ? "L%.1f %.1f" : "M%.1f %.1fh0", x, y);
    plot->has_point = true;
    plot->last_x = x;
    plot->last_y = y;
}

void plot_end_line(struct plot *plot, const char *name)
{
    fputs("'><title>", plot->out);
    text_write_markup(plot->out, name);
    fputs("</title></path>\n", plot->out);
}
