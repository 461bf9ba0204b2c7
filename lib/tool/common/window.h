/* Fits output to the terminal, where what scrolls away is the start, and that matters most. */
#ifndef TOP_WINDOW_H
#define TOP_WINDOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct window {
    size_t lines, columns;
    FILE *terminal;
    char *text;
    size_t text_bytes;
};

/* False if the output is no terminal, or one of unknown size. */
bool window_measure(struct window *window);

/* What is printed between the two is held back. Then each row of a table loses the cells that do
 * not fit, and has a '>' in their place. Lines past the window's last give way to a count of them.
 */
void window_begin(struct window *window);
void window_end(struct window *window);

#endif
