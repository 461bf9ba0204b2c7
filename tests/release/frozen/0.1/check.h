/* The programs here were written against release 0.1, and use nothing else of the project. */
#ifndef CHECK_H
#define CHECK_H

#include <hotpath/arena.h>
#include <hotpath/clock.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct hp_error err;
static struct hp_arena arena;
static struct hp_clock the_clock;

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == 0)

static inline void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s is false; the last error was \"%s\"\n", line, text, err.what);
    exit(1);
}

static inline void set_up(size_t size_bytes)
{
    OK(hp_clock_init(&the_clock, &(struct hp_clock_opts){.allow_system = true}, &err));
    OK(hp_arena_create(&arena, size_bytes, &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED},
                       &err));
}

#endif
