/* The verbs' --json. */
#ifndef JSON_H
#define JSON_H

#include <hotpath/hist.h>

#include <jansson.h>

struct named_count {
    const char *name;
    uint64_t count;
};

/* COUNTS_JSON({"sent", 2}, {"lost", HP_COUNT_UNKNOWN}) is {"sent": 2, "lost": null}. */
#define COUNTS_JSON(...) counts_json((const struct named_count[]){__VA_ARGS__, {0}})
json_t *counts_json(const struct named_count *pairs);

/* A summary as docs/reference/formats.md has it. */
json_t *summary_json(const struct hp_hist_summary *summary);
json_t *hist_json(const struct hp_hist *hist);

/* Frees it. cli_finish() notices a failure to write. */
void print_json(json_t *document);

#endif
