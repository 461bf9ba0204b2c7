/* The measurements, on the screen and as JSON. */
#include "tool/common/screen.h"
#include "tool/common/text.h"
#include "tool/doctor/doctor.h"

#include <math.h>
#include <stdlib.h>

static char *list_of(const struct hp_cpuset *cpus)
{
    size_t size_bytes = hp_cpuset_format(cpus, NULL, 0) + 1;
    char *text = allocated(malloc(size_bytes));
    hp_cpuset_format(cpus, text, size_bytes);
    return text;
}

static void print_cores(const struct measures *measures)
{
    struct table table;
    screen_print(STRONG, "\nEach CPU, where a stall is a gap over %s between two clock reads\n",
                 text_duration(STALL_NS).text);
    table_begin(&table, ">cpu|>node|>stalls/s|>time lost|>longest|>syscall|>counter offset");
    for (size_t i = 0; i < measures->core_count; i++) {
        const struct core *core = &measures->cores[i];
        table_add(&table, hp_cpuset_has(&measures->recommended, core->cpu.id) ? GOOD : PLAIN, "%d",
                  core->cpu.id);
        table_add(&table, PLAIN, "%d", core->cpu.node);
        table_add(&table, PLAIN, "%.0f", core->stalls_per_s);
        table_add(&table, PLAIN, "%.4f%%", 100 * core->lost_share);
        table_add(&table, PLAIN, "%s", text_duration(core->longest_ns).text);
        table_add(&table, PLAIN, "%s", text_duration(core->syscall_ns).text);
        if (isnan(core->offset_ns))
            table_add(&table, FAINT, "not measured");
        else if (!i)
            table_add(&table, FAINT, "the reference");
        else
            table_add(&table, doctor_is_skewed(core) ? BAD : PLAIN, "%s%s +/- %s",
                      doctor_is_skewed(core) ? "skewed: " : "", text_duration(core->offset_ns).text,
                      text_duration(core->offset_error_ns).text);
    }
    table_end(&table);
}

/* Wider than a struct table can be. */
static void print_matrix(const struct measures *measures)
{
    screen_print(STRONG, "\nA cache line from core to core, one way, in ns (%zu of %zu CPUs)\n",
                 measures->matrix_count, measures->core_count);
    screen_print(STRONG, " cpu");
    for (size_t b = 0; b < measures->matrix_count; b++)
        screen_print(STRONG, " %4d", measures->matrix_cpus[b]);
    for (size_t a = 0; a < measures->matrix_count; a++) {
        screen_print(STRONG, "\n%4d", measures->matrix_cpus[a]);
        for (size_t b = 0; b < measures->matrix_count; b++) {
            if (isnan(measures->one_way_ns[a][b]))
                screen_print(FAINT, " %4s", a == b ? "-" : "?");
            else
                screen_print(PLAIN, " %4.0f", measures->one_way_ns[a][b]);
        }
    }
    putchar('\n');
}

void doctor_print_measures(const struct measures *measures)
{
    print_cores(measures);
    if (measures->matrix_count > 1)
        print_matrix(measures);
    char *list = list_of(&measures->recommended);
    screen_print(GOOD, "\nRecommended hot CPUs: %s\n", list);
    free(list);
}

static json_t *figure(double value)
{
    return isnan(value) ? json_null() : json_real(value);
}

json_t *doctor_measures_json(const struct measures *measures)
{
    json_t *cores = json_array();
    for (size_t i = 0; i < measures->core_count; i++) {
        const struct core *core = &measures->cores[i];
        json_array_append_new(
            cores,
            json_pack("{si si so so so so so so}", "cpu", core->cpu.id, "node", core->cpu.node,
                      "stalls_per_s", figure(core->stalls_per_s), "lost_share",
                      figure(core->lost_share), "longest_ns", figure(core->longest_ns),
                      "syscall_ns", figure(core->syscall_ns), "offset_ns", figure(core->offset_ns),
                      "offset_error_ns", figure(core->offset_error_ns)));
    }
    json_t *cpus = json_array();
    json_t *rows = json_array();
    for (size_t a = 0; a < measures->matrix_count; a++) {
        json_t *row = json_array();
        for (size_t b = 0; b < measures->matrix_count; b++)
            json_array_append_new(row, figure(measures->one_way_ns[a][b]));
        json_array_append_new(rows, row);
        json_array_append_new(cpus, json_integer(measures->matrix_cpus[a]));
    }
    char *list = list_of(&measures->recommended);
    json_t *whole = json_pack("{so s{so so} ss}", "cpus", cores, "matrix", "cpus", cpus,
                              "one_way_ns", rows, "recommended", list);
    free(list);
    return whole;
}
