#include "tool/common/flame_svg.h"
#include "tool/common/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* zoom.js */
extern const unsigned char flame_zoom[];
extern const size_t flame_zoom_bytes;

/* In pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 24,
    HEAD = 78,
    CAPTION = 30,
    ROW = 20,
    NOTE = 18
};
#define LETTER 6.65
#define NARROWEST 0.1

enum {
    TITLE_LETTERS = 1000,
    FULL_COLOUR_POINTS = 25 /* of change, in a differential */
};

struct colour {
    int hue, saturation, lightness;
};

static const struct colour state_colours[FLAME_STATES] = {[FLAME_RUNNING] = {27, 92, 70},
                                                          [FLAME_WAITING] = {208, 72, 74},
                                                          [FLAME_PREEMPTED] = {4, 82, 73},
                                                          [FLAME_WOKEN] = {44, 90, 66}};
static const struct colour neutral = {220, 14, 90}, kernel = {172, 38, 70}, grew = {6, 85, 68},
                           shrank = {210, 75, 68}, added = {348, 76, 42}, gone = {222, 62, 40};

static const char style[] =
    "text{font:12px system-ui,sans-serif;fill:#566070}"
    ".heading{font-size:19px;font-weight:600;fill:#161b26}"
    ".caption{font-size:13px;font-weight:600;fill:#161b26}.note{fill:#8a4b00}"
    ".frame{cursor:pointer}";
static const char frame_style[] =
    ".frame rect{stroke:#fff;stroke-width:.6}"
    ".frame:hover rect{stroke:#161b26;stroke-width:1}"
    ".frame text{font:11px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#161b26}"
    ".new text,.gone text{fill:#fff}";

struct graph {
    FILE *out;
    const struct flame_tree *tree;
    enum flame_side side;
    int bottom;
};

static double width_of(const struct graph *graph, const struct flame_node *node)
{
    return flame_share(graph->tree, graph->side, node->total[graph->side]) / 100 *
           (WIDTH - 2 * MARGIN);
}

static int rows_of(const struct graph *graph, const struct flame_node *node)
{
    if (width_of(graph, node) < NARROWEST)
        return 0;
    int most = 0;
    for (const struct flame_node *child = node->first; child; child = child->next) {
        int rows = rows_of(graph, child);
        most = rows > most ? rows : most;
    }
    return most + 1;
}

static double change_of(const struct flame_tree *tree, const struct flame_node *node)
{
    return flame_share(tree, AFTER, node->total[AFTER]) -
           flame_share(tree, BEFORE, node->total[BEFORE]);
}

static struct colour colour_of_change(const struct flame_tree *tree, const struct flame_node *node)
{
    if (node->total[BEFORE] == 0 || node->total[AFTER] == 0)
        return node->total[AFTER] != 0 ? added : gone;
    double change = change_of(tree, node), strength = fmin(fabs(change) / FULL_COLOUR_POINTS, 1);
    if (fabs(change) < 0.5)
        return neutral;
    struct colour colour = change > 0 ? grew : shrank;
    colour.lightness += (int)((1 - strength) * (neutral.lightness - colour.lightness));
    return colour;
}

static struct colour colour_of(const struct flame_tree *tree, const struct flame_node *node,
                               enum flame_state state)
{
    if (tree->differential)
        return colour_of_change(tree, node);
    if (!node->parent || (tree->off_cpu && state == FLAME_RUNNING))
        return neutral;
    bool in_kernel = flame_in_kernel(node->name);
    struct colour colour = in_kernel && !tree->off_cpu ? kernel : state_colours[state];
    /* By name, so that neighbours differ and a function keeps its shade from graph to graph. */
    unsigned hash = 2166136261u;
    for (const char *at = node->name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619u;
    int spread = tree->off_cpu || in_kernel ? 4 : 13;
    colour.hue += (int)((hash >> 8) % (unsigned)(2 * spread + 1)) - spread;
    colour.lightness += (int)((hash >> 20) % 7) - 3 + (in_kernel && tree->off_cpu ? 13 : 0);
    return colour;
}

static void write_fill(FILE *out, struct colour colour)
{
    fprintf(out, " rx=\"2\" fill=\"hsl(%d,%d%%,%d%%)\"/>", colour.hue, colour.saturation,
            colour.lightness);
}

/* Cuts it to that many letters, between characters. */
static void write_cut(FILE *out, const char *text, int room)
{
    size_t kept = 0;
    int letters = 0;
    for (size_t i = 0; text[i] && letters <= room; i++) {
        if ((unsigned char)text[i] >> 6 != 2 && ++letters == room)
            kept = i;
    }
    if (letters <= room) {
        text_write_markup(out, text);
    } else if (room >= 3) {
        char *start = allocated(strndup(text, kept));
        text_write_markup(out, start);
        fputs("&#8230;", out);
        free(start);
    }
}

static void write_figures(const struct graph *graph, const struct flame_node *node,
                          enum flame_side side, const char *label)
{
    fprintf(graph->out, "\n%s%s, %.2f%%", label, flame_amount(graph->tree, node->total[side]).text,
            flame_share(graph->tree, side, node->total[side]));
}

static void write_title(const struct graph *graph, const struct flame_node *node, const char *name)
{
    const struct flame_tree *tree = graph->tree;
    fputs("<title>", graph->out);
    write_cut(graph->out, name, TITLE_LETTERS);
    if (tree->differential) {
        const char *mark = flame_mark(tree, node->total);
        write_figures(graph, node, BEFORE, "before: ");
        write_figures(graph, node, AFTER, "after: ");
        fprintf(graph->out, "\n%+.2f points%s%s", change_of(tree, node), *mark ? ", " : "", mark);
    } else {
        write_figures(graph, node, AFTER, "");
        if (node->self[AFTER] != 0 && node->first)
            fprintf(graph->out, "\nits own: %s", flame_amount(tree, node->self[AFTER]).text);
    }
    fputs("</title>", graph->out);
}

static void write_frames(const struct graph *graph, const struct flame_node *node, double x,
                         int depth, enum flame_state state)
{
    double width = width_of(graph, node);
    if (width < NARROWEST)
        return;
    FILE *out = graph->out;
    const char *name = depth ? node->name : "all", *mark = flame_mark(graph->tree, node->total);
    int y = graph->bottom - (depth + 1) * ROW;
    state = graph->tree->off_cpu && depth == 2 ? flame_state_of(name) : state;
    fprintf(out, "<g class=\"frame%s%s\">", *mark ? " " : "", mark);
    write_title(graph, node, name);
    fprintf(out, "<rect x=\"%.3f\" y=\"%d\" width=\"%.3f\" height=\"%d\"", x, y, width, ROW - 1);
    write_fill(out, colour_of(graph->tree, node, state));
    fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + 4, y + 13);
    write_cut(out, name, (int)((width - 8) / LETTER));
    fputs("</text></g>\n", out);
    for (const struct flame_node *child = node->first; child; child = child->next) {
        write_frames(graph, child, x, depth + 1, state);
        x += width_of(graph, child);
    }
}

static void write_text(FILE *out, const char *class, int y, const char *text)
{
    fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN, y);
    write_cut(out, text, 170);
    fputs("</text>\n", out);
}

/* From right to left. */
static void write_key(FILE *out, int *x, struct colour colour, const char *label)
{
    *x -= 34 + (int)(6.5 * (double)strlen(label));
    fprintf(out, "<rect x=\"%d\" y=\"25\" width=\"12\" height=\"12\"", *x);
    write_fill(out, colour);
    fprintf(out, "<text x=\"%d\" y=\"35\">%s</text>\n", *x + 17, label);
}

static void write_legend(FILE *out, const struct flame_tree *tree)
{
    int x = WIDTH - MARGIN + 12;
    if (tree->differential) {
        write_key(out, &x, gone, "gone");
        write_key(out, &x, shrank, "smaller share");
        write_key(out, &x, grew, "larger share");
        write_key(out, &x, added, "new");
    } else if (tree->off_cpu) {
        write_key(out, &x, state_colours[FLAME_WOKEN], "woken, no CPU yet");
        write_key(out, &x, state_colours[FLAME_PREEMPTED], "preempted");
        write_key(out, &x, state_colours[FLAME_WAITING], "waiting");
    } else {
        write_key(out, &x, kernel, "kernel");
        write_key(out, &x, state_colours[FLAME_RUNNING], "program");
    }
}

static void write_graph(const struct graph *graph)
{
    const struct flame_tree *tree = graph->tree;
    char caption[64];
    snprintf(caption, sizeof caption, "%s: %s",
             !tree->differential    ? "In all"
             : graph->side == AFTER ? "After"
                                    : "Before",
             flame_amount(tree, tree->root.total[graph->side]).text);
    write_text(graph->out, "caption", graph->bottom - rows_of(graph, &tree->root) * ROW - 10,
               caption);
    if (tree->root.total[graph->side] == 0)
        return;
    fprintf(graph->out, "<g class=\"graph\" data-letter=\"%g\">\n", LETTER);
    write_frames(graph, &tree->root, MARGIN, 0, FLAME_RUNNING);
    fputs("</g>\n", graph->out);
}

void flame_svg_embed(FILE *out, const struct flame_tree *tree)
{
    struct graph graph = {out, tree, AFTER, 0};
    graph.bottom = rows_of(&graph, &tree->root) * ROW;
    fprintf(out, "<svg class=\"flame\" viewBox=\"%d 0 %d %d\"><style>%s</style>\n", MARGIN,
            WIDTH - 2 * MARGIN, graph.bottom, frame_style);
    write_frames(&graph, &tree->root, MARGIN, 0, FLAME_RUNNING);
    fputs("</svg>\n", out);
}

void flame_svg_write(FILE *out, const struct flame_profile *profile)
{
    const struct flame_tree *tree = &profile->tree;
    struct graph graphs[] = {{out, tree, AFTER, 0}, {out, tree, BEFORE, 0}};
    int count = tree->differential ? 2 : 1, notes = (int)json_array_size(profile->notes);
    int y = HEAD - 12;
    for (int i = 0; i < count; i++)
        graphs[i].bottom = y += 12 + CAPTION + rows_of(&graphs[i], &tree->root) * ROW;
    int height = y + (notes + 1) * NOTE + MARGIN + 4;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n<style>%s%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height, WIDTH, height, style, frame_style);
    write_text(out, "heading", 38, flame_heading(tree));
    write_text(out, "subject", 59, profile->subject);
    write_legend(out, tree);
    fprintf(out, "<path d=\"M%d %dH%d\" stroke=\"#dde1e8\"/>\n", MARGIN, HEAD - 5, WIDTH - MARGIN);
    for (int i = 0; i < count; i++)
        write_graph(&graphs[i]);
    y += 6;
    for (int i = 0; i < notes; i++)
        write_text(out, "note", y += NOTE,
                   json_string_value(json_array_get(profile->notes, (size_t)i)));
    write_text(out, "hint", y + NOTE,
               "Width is the share of time, callers are below, and the order is by name. "
               "Hover for figures, click to zoom, and press Esc to go back.");
    fprintf(out, "<script><![CDATA[\n%.*s]]></script>\n</svg>\n", (int)flame_zoom_bytes,
            (const char *)flame_zoom);
}
