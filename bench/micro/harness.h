/* Runs the subjects, and what is done with their results. */
#ifndef HARNESS_H
#define HARNESS_H

#include "bench.h"

#include <jansson.h>

struct harness_options {
    const char *filter;
    int cpus[2];
    unsigned rounds;
    bool quick;
    bool markdown;
};

/* harness.c: prints each case as it ends, unless for Markdown, and appends to results. */
int harness_run(const struct harness_options *options, json_t *results, struct hp_error *err);

/* results.c */

void print_heading(void);

/* These two take the last case's results, one for each subject. */
void add_ratios(json_t *results, size_t first);
void print_case(const json_t *results, size_t first);

/* One row for each case. */
void print_markdown(const json_t *results, const char *host, const char *commit);

/* Prints what has moved since the old run. Fails if hotpath is slower by over fail_over percent. */
int compare_results(const json_t *old, const json_t *results, double fail_over,
                    struct hp_error *err);

#endif
