/* Standard output: aligned always, and coloured on a terminal unless NO_COLOR is set. */
#ifndef SCREEN_H
#define SCREEN_H

#include <hotpath/arch.h>

enum tone {
    PLAIN,
    STRONG,
    FAINT,
    GOOD,
    WARNING,
    BAD
};

bool screen_is_terminal(void);

/* The text is cleaned as in text.h, but for the line ends that format begins or ends with. */
HP_PRINTF(2, 3) void screen_print(enum tone tone, const char *format, ...);

#define TABLE_MAX_COLUMNS 16

struct table {
    size_t columns;
    bool to_the_right[TABLE_MAX_COLUMNS];
    struct cell {
        char *text;
        enum tone tone;
    } * cells;
    size_t count;
};

/* Headings are separated by |, and > sets a column to the right: "name|>count". */
void table_begin(struct table *table, const char *headings);

/* The next cell, row after row. */
HP_PRINTF(3, 4) void table_add(struct table *table, enum tone tone, const char *format, ...);

/* Prints it, unless it has no rows, and frees it. */
void table_end(struct table *table);

#endif
