/* Results as JSON. */
#ifndef REPORT_H
#define REPORT_H

#include <hotpath/hist.h>

#include <jansson.h>
#include <stdio.h>

struct report_count {
    const char *name;
    uint64_t value; /* HP_COUNT_UNKNOWN becomes null */
};

/* An object of counts: REPORT_COUNTS({"sent", sent}, {"lost", lost}). */
#define REPORT_COUNTS(...) report_counts((const struct report_count[]){__VA_ARGS__, {NULL, 0}})
json_t *report_counts(const struct report_count *counts);

/* JSON takes only UTF-8. In any other text, each byte beyond ASCII becomes a question mark. */
json_t *report_text(const char *text);

/* The count and percentiles, which are null without samples. */
json_t *report_summary(const struct hp_hist *hist);

/* The processor and the kernel, as a string. */
json_t *report_host(void);

/* Writes report to path, or to standard output if that is NULL, and frees it. */
int report_write(json_t *report, const char *path, struct hp_error *err);

#endif
