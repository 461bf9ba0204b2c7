#include "tool/common/screen.h"
#include "tool/common/lists.h"
#include "tool/common/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool screen_is_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(kind && !strcmp(kind, "dumb"));
}

static void show(enum tone tone, const char *text)
{
    static const int codes[] = {[STRONG] = 1, [FAINT] = 2, [GOOD] = 32, [WARNING] = 33, [BAD] = 31};
    const char *no_colour = getenv("NO_COLOR");
    if (tone != PLAIN && screen_is_terminal() && !(no_colour && *no_colour))
        printf("\033[%dm%s\033[0m", codes[tone], text);
    else
        fputs(text, stdout);
}

HP_PRINTF(1, 0) static char *formatted(const char *format, va_list args)
{
    char *text;
    text = allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
    text_clean(text);
    return text;
}

void screen_print(enum tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = formatted(format, args);
    va_end(args);

    size_t before = strspn(format, "\n");
    size_t end = strlen(format);
    while (end > before && format[end - 1] == '\n')
        end--;
    text[strlen(text) - strlen(format + end)] = '\0';
    printf("%.*s", (int)before, format);
    show(tone, text + before);
    fputs(format + end, stdout);
    free(text);
}

void table_begin(struct table *table, const char *headings)
{
    *table = (struct table){0};
    for (bool more = true; more && table->columns < TABLE_MAX_COLUMNS;) {
        headings += table->to_the_right[table->columns++] = *headings == '>';
        size_t length = strcspn(headings, "|");
        table_add(table, STRONG, "%.*s", (int)length, headings);
        more = headings[length];
        headings += length + more;
    }
}

void table_add(struct table *table, enum tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    APPEND(table->cells, table->count, (struct cell){formatted(format, args), tone});
    va_end(args);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (unsigned char)*text >> 6 != 2;
    return width;
}

void table_end(struct table *table)
{
    int widths[TABLE_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < table->count; i++) {
        int *width = &widths[i % table->columns];
        *width = width_of(table->cells[i].text) > *width ? width_of(table->cells[i].text) : *width;
    }
    /* Spaces are held back until text follows, so that no line ends in any. */
    int owed = 0;
    for (size_t i = 0; table->count > table->columns && i < table->count; i++) {
        const struct cell *cell = &table->cells[i];
        size_t column = i % table->columns;
        int room = widths[column] - width_of(cell->text);
        owed += table->to_the_right[column] ? room : 0;
        if (*cell->text) {
            printf("%*s", owed, "");
            show(cell->tone, cell->text);
            owed = 0;
        }
        owed += 2 + (table->to_the_right[column] ? 0 : room);
        if (column + 1 == table->columns || i + 1 == table->count) {
            putchar('\n');
            owed = 0;
        }
    }
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (struct table){0};
}
