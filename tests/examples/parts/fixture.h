/* What the template's parts need around them. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "test.h"

#include <hotpath/log.h>

#define MS UINT64_C(1000000)

static inline struct hp_log *make_log(void)
{
    static struct hp_clock clock;
    static struct hp_log log;
    clock.source = HP_CLOCK_SYSTEM; /* the entries' times do not matter */
    assert_ok(hp_log_init(&log, test_arena(hp_log_footprint(NULL)), &clock, NULL, &err));
    return &log;
}

/* Reads the log up to an entry with these words. */
static inline bool was_logged(struct hp_log *log, const char *words)
{
    static struct hp_log_entry entry;
    while (hp_log_read(log, &entry))
        if (strstr(entry.text, words))
            return true;
    return false;
}

#endif
