#include "tool/common/window.h"
#include "tool/common/screen.h"
#include "tool/common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CUT_MARK " >"

bool window_measure(struct window *window)
{
    struct winsize size = {0};
    if (!screen_is_terminal() || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row ||
        !size.ws_col)
        return false;
    *window = (struct window){.lines = size.ws_row, .columns = size.ws_col};
    return true;
}

void window_begin(struct window *window)
{
    window->terminal = stdout;
    stdout = allocated(open_memstream(&window->text, &window->text_bytes));
}

/* Cuts only between cells, since half a number would be a wrong one. A sentence is left to wrap.
 * Returns how many lines of the terminal the rest takes.
 */
static size_t fit(char *line, size_t columns)
{
    char *gap = NULL;
    size_t width = 0;
    bool begun = false;
    for (char *at = line; *at; at++) {
        if (*at == '\033' && strchr(at, 'm')) {
            at = strchr(at, 'm');
            continue;
        }
        if (begun && at[-1] != ' ' && !strncmp(at, "  ", 2) && width + strlen(CUT_MARK) <= columns)
            gap = at;
        begun |= *at != ' ';
        width += (unsigned char)*at >> 6 != 2;
    }
    if (width > columns && gap) {
        memcpy(gap, CUT_MARK, sizeof CUT_MARK);
        return 1;
    }
    return width && columns ? (width + columns - 1) / columns : 1;
}

void window_end(struct window *window)
{
    fclose(stdout);
    stdout = window->terminal;
    size_t used = 0, left_out = 0;
    for (char *rest = allocated(window->text), *line; (line = strsep(&rest, "\n")) && rest;) {
        used += fit(line, window->columns);
        /* Leaves a line for the cursor, and one for the count of hidden lines. */
        if (left_out || used + 1 + !!*rest > window->lines)
            left_out++;
        else
            puts(line);
    }
    if (left_out)
        screen_print(FAINT, "%zu more lines need a taller window.\n", left_out);
    free(window->text);
}
