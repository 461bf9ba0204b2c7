/* The three ways in which `top` prints a sample. */
#ifndef TOP_H
#define TOP_H

#include "tool/common/programs.h"

#include <stdio.h>

void top_show(struct programs *programs);

/* One line. */
void top_write_json(struct programs *programs);

/* Prometheus's text format. It holds totals, from which a server takes its own intervals. */
void top_write_prometheus(struct programs *programs);

/* Whether a histogram holds durations. */
static inline bool is_in_ns(const struct series *series)
{
    size_t length = strlen(series->now.name);
    return length > 3 && !strcmp(series->now.name + length - 3, "_ns");
}

#endif
