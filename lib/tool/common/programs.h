/* The programs that publish counters, as `top` and `use` follow them from sample to sample. */
#ifndef PROGRAMS_H
#define PROGRAMS_H

#include <hotpath/counters.h>

#include "os/os.h"

#define MAX_PROGRAMS 256

struct series {
    struct hp_counter_reading now, before;
    struct hp_hist total, interval; /* of a histogram */
    void *memory;
};

struct program {
    struct hp_counters_view view;
    char name[HP_COUNTERS_NAME_BYTES + 16]; /* numbered, where one process has it twice */
    enum hp_end_state state;
    bool restarted; /* an earlier run of that name was seen to end */
    bool retired;   /* it has ended, and its last sample is past */
    double seconds; /* between the last two samples; 0 after only one */
    uint64_t sampled_ns;
    struct series *series;
    size_t count;
};

struct programs {
    const char *wanted;  /* a name, or a path if it has a slash; NULL for any */
    uint64_t wanted_pid; /* 0 for any */
    struct program list[MAX_PROGRAMS];
    size_t count;
    bool searched, crowded;
};

#define FOR_EACH_PROGRAM(one, all)                                                                 \
    for (struct program * (one) = (all)->list; (one) < (all)->list + (all)->count; (one)++)        \
        if (!(one)->retired)

#define FOR_EACH_SERIES(one, program, of_kind)                                                     \
    for (const struct series *(one) = (program)->series;                                           \
         (one) && (one) < (program)->series + (program)->count; (one)++)                           \
        if ((one)->now.kind == (of_kind))

/* Adds those that are new. A bad file is an error if it was asked for, and otherwise a warning. */
int programs_search(struct programs *programs, struct hp_error *err);

/* Likewise for one that goes bad. */
int programs_sample(struct programs *programs, struct hp_error *err);

size_t programs_running(const struct programs *programs);

/* Says that nothing wanted was found, and returns -ENOENT. */
int programs_missing(const struct programs *programs, struct hp_error *err);

void programs_close(struct programs *programs);

/* "running", "ended" or "died". */
const char *program_state(const struct program *program);

/* "absent", "alive", "closed" or "dead". */
const char *end_state_name(enum hp_end_state state);

/* What a total has gained. Where it was unknown, nothing; where it fell, it began again. */
uint64_t gain_of(uint64_t now, uint64_t before);

/* A port's counts. The table ends with an entry that has no name. */
extern const struct port_field {
    const char *name;
    size_t offset;
    bool is_error;
} port_fields[];
uint64_t port_count(const struct hp_counter_reading *reading, const struct port_field *field);

void sleep_until(uint64_t due_ns);

#endif
