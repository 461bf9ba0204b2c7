#include "tool/flame/summary.h"
#include "tool/common/screen.h"
#include "tool/common/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ROWS = 10,
    MAX_CALLERS = 3,
    NAME_BYTES = 100 /* in the table */
};

/* On a CPU, a row is a function. Off it, every stack ends in the scheduler and most pass through
 * the same few calls of libc, so a row is a state, the last frame outside the kernel, and that
 * frame's callers. Rows are the paths of a second tree.
 */
struct summary {
    const struct flame_tree *tree;
    struct flame_tree rows;
    const struct flame_node *top[MAX_ROWS + 1];
    size_t count;
    double states[FLAME_STATES][2];
    /* By side: the widest frame that the other side lacks. It may have no time of its own. */
    const struct flame_node *widest_alone[2];
};

struct row {
    const char *frame, *callers[MAX_CALLERS];
    size_t caller_count;
    enum flame_state state;
    const double *weights;
};

static void note_if_alone(struct summary *summary, const struct flame_node *node)
{
    enum flame_side side = node->total[AFTER] != 0 ? AFTER : BEFORE;
    const struct flame_node **widest = &summary->widest_alone[side];
    if (*flame_mark(summary->tree, node->total) &&
        (!*widest || node->total[side] > (*widest)->total[side]))
        *widest = node;
}

static void gather(struct summary *summary, const struct flame_node *node, int depth,
                   const struct flame_node *state)
{
    state = summary->tree->off_cpu && depth == 2 ? node : state;
    note_if_alone(summary, node);
    for (const struct flame_node *child = node->first; child; child = child->next)
        gather(summary, child, depth + 1, state);
    if (!depth || !(node->self[AFTER] != 0 || node->self[BEFORE] != 0))
        return;

    struct flame_tree *rows = &summary->rows;
    struct flame_node *row = flame_tree_child(rows, &rows->root, state ? state->name : "");
    const struct flame_node *frame = node;
    while (state && frame != state && frame->parent != state && flame_in_kernel(frame->name))
        frame = frame->parent;
    row = flame_tree_child(rows, row, frame->name);
    for (int i = 0; state && frame != state && frame->parent != state && i < MAX_CALLERS; i++) {
        frame = frame->parent;
        row = flame_tree_child(rows, row, frame->name);
    }
    for (enum flame_side side = AFTER; side <= BEFORE; side++) {
        flame_tree_add(row, side, node->self[side]);
        summary->states[state ? flame_state_of(state->name) : FLAME_RUNNING][side] +=
            node->self[side];
    }
}

/* Without a BEFORE, that is the share itself. */
static double change_of(const struct flame_tree *tree, const double weights[2])
{
    return flame_share(tree, AFTER, weights[AFTER]) - flame_share(tree, BEFORE, weights[BEFORE]);
}

static void rank(struct summary *summary, const struct flame_node *parent)
{
    for (const struct flame_node *row = parent->first; row; row = row->next) {
        rank(summary, row);
        double size = fabs(change_of(summary->tree, row->self));
        if (size <= 0)
            continue;
        size_t at = summary->count;
        for (; at && fabs(change_of(summary->tree, summary->top[at - 1]->self)) < size; at--)
            summary->top[at] = summary->top[at - 1];
        summary->top[at] = row;
        summary->count += summary->count < MAX_ROWS;
    }
}

static void summarize(struct summary *summary, const struct flame_tree *tree)
{
    *summary = (struct summary){.tree = tree};
    gather(summary, &tree->root, 0, NULL);
    flame_tree_finish(&summary->rows);
    rank(summary, &summary->rows.root);
}

static struct row row_at(const struct summary *summary, size_t index)
{
    const struct flame_node *node = summary->top[index];
    const char *names[MAX_CALLERS + 2] = {node->name};
    struct row row = {.weights = node->self};
    size_t count = 1;
    while ((node = node->parent)->parent)
        names[count++] = node->name;
    row.state = flame_state_of(names[--count]);
    row.frame = names[count ? --count : 0];
    while (count)
        row.callers[row.caller_count++] = names[--count];
    return row;
}

static void add_weights(struct table *table, const struct flame_tree *tree, const double weights[2])
{
    if (!tree->differential) {
        table_add(table, PLAIN, "%.1f%%", flame_share(tree, AFTER, weights[AFTER]));
        table_add(table, PLAIN, "%s", flame_amount(tree, weights[AFTER]).text);
        return;
    }
    double change = change_of(tree, weights);
    table_add(table, PLAIN, "%.1f%%", flame_share(tree, BEFORE, weights[BEFORE]));
    table_add(table, PLAIN, "%.1f%%", flame_share(tree, AFTER, weights[AFTER]));
    table_add(table, change > 0 ? BAD : GOOD, "%+.1f", change);
    table_add(table, STRONG, "%s", flame_mark(tree, weights));
}

static void print_rows(const struct summary *summary)
{
    const struct flame_tree *tree = summary->tree;
    char headings[64];
    snprintf(headings, sizeof headings, "%s|%s",
             tree->differential ? ">before|>after|>change|" : ">share|>own time",
             tree->off_cpu ? "state|frame < its callers" : "frame");
    struct table table;
    table_begin(&table, headings);
    for (size_t i = 0; i < summary->count; i++) {
        struct row row = row_at(summary, i);
        add_weights(&table, tree, row.weights);
        if (tree->off_cpu)
            table_add(&table, row.state == FLAME_WAITING ? PLAIN : WARNING, "%s",
                      flame_states[row.state].key);
        char names[(MAX_CALLERS + 1) * (NAME_BYTES + 8)];
        size_t used = 0;
        for (size_t n = 0; n <= row.caller_count; n++) {
            const char *name = n ? row.callers[n - 1] : row.frame;
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%.*s%s", n ? " < " : "",
                                     NAME_BYTES, name, strlen(name) > NAME_BYTES ? "..." : "");
        }
        table_add(&table, PLAIN, "%s", names);
    }
    table_end(&table);
}

static void print_total(const struct summary *summary, enum flame_side side, const char *label)
{
    const struct flame_tree *tree = summary->tree;
    screen_print(PLAIN, "%s%s", label, flame_amount(tree, tree->root.total[side]).text);
    for (enum flame_state state = FLAME_WAITING; state < FLAME_STATES; state++) {
        if (summary->states[state][side] != 0)
            screen_print(PLAIN, ", %s %s", flame_states[state].key,
                         flame_amount(tree, summary->states[state][side]).text);
    }
    putchar('\n');
}

void flame_summary_print(const struct flame_profile *profile)
{
    const struct flame_tree *tree = &profile->tree;
    struct summary summary;
    summarize(&summary, tree);
    screen_print(STRONG, "%s: %s\n", flame_heading(tree), profile->subject);
    if (tree->differential)
        print_total(&summary, BEFORE, "Before: ");
    print_total(&summary, AFTER, tree->differential ? "After:  " : "In all: ");
    putchar('\n');
    print_rows(&summary);
    if (summary.count)
        putchar('\n');
    for (enum flame_side side = AFTER; side <= BEFORE; side++) {
        const struct flame_node *node = summary.widest_alone[side];
        if (node)
            screen_print(PLAIN, "Widest that is %s: %.*s, %.1f%% with what it calls\n",
                         flame_mark(tree, node->total), NAME_BYTES, node->name,
                         flame_share(tree, side, node->total[side]));
    }
    for (size_t i = 0; i < json_array_size(profile->notes); i++)
        screen_print(WARNING, "%s\n", json_string_value(json_array_get(profile->notes, i)));
    flame_tree_free(&summary.rows);
}

static json_t *weight_json(double weight)
{
    return weight == floor(weight) ? json_integer((json_int_t)weight) : json_real(weight);
}

static json_t *row_json(const struct flame_tree *tree, const struct row *row)
{
    json_t *object = json_pack("{so so sf}", "frame", text_json(row->frame), "self",
                               weight_json(row->weights[AFTER]), "percent",
                               flame_share(tree, AFTER, row->weights[AFTER]));
    if (tree->off_cpu) {
        json_t *callers = json_array();
        for (size_t i = 0; i < row->caller_count; i++)
            json_array_append_new(callers, text_json(row->callers[i]));
        json_object_set_new(object, "state", json_string(flame_states[row->state].key));
        json_object_set_new(object, "callers", callers);
    }
    if (tree->differential) {
        const char *mark = flame_mark(tree, row->weights);
        json_object_update_new(
            object, json_pack("{so sf ss?}", "self_before", weight_json(row->weights[BEFORE]),
                              "percent_before", flame_share(tree, BEFORE, row->weights[BEFORE]),
                              "mark", *mark ? mark : NULL));
    }
    return object;
}

static json_t *states_json(const struct summary *summary, enum flame_side side)
{
    json_t *states = json_object();
    for (enum flame_state state = FLAME_WAITING; state < FLAME_STATES; state++)
        json_object_set_new(states, flame_states[state].key,
                            weight_json(summary->states[state][side]));
    return states;
}

json_t *flame_summary_json(const struct flame_profile *profile)
{
    const struct flame_tree *tree = &profile->tree;
    struct summary summary;
    summarize(&summary, tree);
    json_t *frames = json_array();
    for (size_t i = 0; i < summary.count; i++) {
        struct row row = row_at(&summary, i);
        json_array_append_new(frames, row_json(tree, &row));
    }
    json_t *report = allocated(
        json_pack("{ss ss so so sO}", "kind", tree->off_cpu ? "off-cpu" : "on-cpu", "unit",
                  tree->off_cpu ? "us" : "samples", "total", weight_json(tree->root.total[AFTER]),
                  "frames", frames, "notes", profile->notes));
    if (tree->off_cpu)
        json_object_set_new(report, "states", states_json(&summary, AFTER));
    if (tree->differential)
        json_object_set_new(report, "total_before", weight_json(tree->root.total[BEFORE]));
    for (enum flame_side side = AFTER; tree->differential && side <= BEFORE; side++) {
        const struct flame_node *node = summary.widest_alone[side];
        json_object_set_new(report, side == AFTER ? "widest_new" : "widest_gone",
                            node ? text_json(node->name) : json_null());
    }
    if (tree->differential && tree->off_cpu)
        json_object_set_new(report, "states_before", states_json(&summary, BEFORE));
    flame_tree_free(&summary.rows);
    return report;
}
