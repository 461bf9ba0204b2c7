/* An engine with no ports: its memory, its log, and the file of its decisions. */
#ifndef DESK_H
#define DESK_H

#include "engine/engine.h"

struct desk {
    struct order_driver driver; /* the first member, so that its calls can find the rest */
    FILE *decisions;            /* or NULL */
    uint64_t decision_count;
    struct hp_arena arena;
    struct hp_clock clock; /* never calibrated, since it only stamps a log that nobody reads */
    struct hp_log log;
    struct engine engine;
};

/* Fills in the parts' log and order driver. It may be called again, for a new engine. */
int desk_open(struct desk *desk, struct engine_parts parts, struct hp_error *err);

/* path may be NULL. */
int desk_open_decisions(struct desk *desk, const char *path, struct hp_error *err);
void desk_write_decision(struct desk *desk, const struct order *order);

/* Returns rc if that is an error, or else any error in writing the decisions. */
int desk_close(struct desk *desk, const char *decisions_path, int rc, struct hp_error *err);

/* One line, for standard error. */
void desk_print_counts(const struct desk *desk);

#endif
