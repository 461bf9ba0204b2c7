#include "engine/positions.h"
#include "book/market.h"
#include "common/cli.h"
#include "engine/sections.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES 4096
#define MAX_COLUMNS 64
#define MAX_LINES (4 * MAX_POSITIONS)
#define MAX_SHARES 1000000000
#define MAX_COST_DOLLARS 400000

int positions_add(struct positions *positions, struct position position, struct hp_error *err)
{
    if (positions->count == positions->capacity) {
        size_t capacity = 2 * positions->capacity + 64;
        struct position *items = reallocarray(positions->items, capacity, sizeof *items);
        if (!items)
            return file_error(err, "keep", "the positions");
        positions->items = items;
        positions->capacity = capacity;
    }
    positions->items[positions->count++] = position;
    return 0;
}

static int compare_symbols(const void *a, const void *b)
{
    return memcmp(a, b, SYMBOL_BYTES);
}

void positions_sort(struct positions *positions)
{
    if (positions->count)
        qsort(positions->items, positions->count, sizeof *positions->items, compare_symbols);
}

struct position *positions_find(const struct positions *positions, const char *symbol)
{
    return positions->count ? bsearch(symbol, positions->items, positions->count,
                                      sizeof *positions->items, compare_symbols)
                            : NULL;
}

enum column {
    SYMBOL,
    SHARES,
    COST,
    COLUMN_KINDS
};

struct reading {
    const char *path;
    int line;
    bool has_begun;
    size_t width;                 /* how many fields a row may have */
    size_t columns[COLUMN_KINDS]; /* where each lies in a row; MAX_COLUMNS if nowhere */
    size_t field_count;           /* of this row, up to its last that is not empty */
    const char *fields[MAX_COLUMNS + 1];
};

static int refuse(const struct reading *reading, const char *problem, const char *value,
                  struct hp_error *err)
{
    return hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, NULL, "%s:%d: %s%s%.40s%s", reading->path,
                        reading->line, problem, value ? ", not \"" : "", value ? value : "",
                        value ? "\"" : "");
}

/* Takes away the quotes and spaces round each field. A comma between quotes parts nothing. */
static void split(struct reading *reading, char *line)
{
    static const char padding[] = " \t\r\n\"";
    reading->field_count = 0;
    for (size_t i = 0; i <= MAX_COLUMNS; i++) {
        char *end = line;
        for (bool is_quoted = false; *end && (is_quoted || *end != ','); end++)
            is_quoted ^= *end == '"';
        char *next = end + (*end != '\0');
        while (end > line && strchr(padding, end[-1]))
            end--;
        *end = '\0';
        reading->fields[i] = line + strspn(line, padding);
        reading->field_count = *reading->fields[i] ? i + 1 : reading->field_count;
        line = next;
    }
}

/* A header may order the columns as it likes, and have others. */
static int take_header(struct reading *reading, bool *is_header, struct hp_error *err)
{
    static const char *const names[COLUMN_KINDS] = {"symbol", "shares", "cost"};
    size_t columns[COLUMN_KINDS] = {MAX_COLUMNS, MAX_COLUMNS, MAX_COLUMNS};
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        for (enum column kind = SYMBOL; kind < COLUMN_KINDS; kind++) {
            bool is_named = !strcasecmp(reading->fields[i], names[kind]);
            if (is_named && columns[kind] < MAX_COLUMNS)
                return refuse(reading, "the header names a column twice", NULL, err);
            columns[kind] = is_named ? i : columns[kind];
        }
    }
    /* COST is a symbol too. */
    *is_header = columns[SYMBOL] < MAX_COLUMNS || columns[SHARES] < MAX_COLUMNS;
    if (!*is_header)
        return 0;
    if (columns[SYMBOL] == MAX_COLUMNS || columns[SHARES] == MAX_COLUMNS)
        return refuse(reading, "the header needs the columns symbol and shares", NULL, err);
    for (size_t i = 0; columns[COST] == MAX_COLUMNS && i < MAX_COLUMNS; i++)
        if (strcasestr(reading->fields[i], "cost"))
            return refuse(reading, "the average price of a share needs the heading cost",
                          reading->fields[i], err);
    memcpy(reading->columns, columns, sizeof columns);
    reading->width = reading->field_count;
    return 0;
}

static bool read_decimal(const char *text, double *number)
{
    char *rest;
    *number = strtod(text, &rest);
    return rest != text && !*rest && !text[strspn(text, "+-.0123456789")];
}

/* A spreadsheet may write 100.0 or 100.00, but 5.000 is five thousand to some. */
static bool read_shares(const char *text, int64_t *shares)
{
    const char *point = strchr(text, '.');
    double number;
    if (!read_decimal(text, &number) || number < -MAX_SHARES || number > MAX_SHARES)
        return false;
    *shares = (int64_t)number;
    return !point || (!point[1 + strspn(point + 1, "0")] && strlen(point + 1) != 3);
}

static int take_row(struct reading *reading, struct positions *positions, struct hp_error *err)
{
    const char *symbol = reading->fields[reading->columns[SYMBOL]];
    const char *shares = reading->fields[reading->columns[SHARES]];
    const char *cost = reading->fields[reading->columns[COST]];
    struct position position = {.opening_price = (uint32_t)reading->line};
    double dollars = 0;
    if (reading->field_count == 1)
        return refuse(reading, "a row is symbol,shares or symbol,shares,cost, parted by commas",
                      reading->fields[0], err);
    if (reading->field_count > reading->width)
        return refuse(reading, "this row has too many fields; write numbers without commas", NULL,
                      err);
    if (!symbol_parse(position.symbol, symbol))
        return refuse(reading, "a symbol has 1 to 8 characters, and no spaces", symbol, err);
    if (!strcasecmp(symbol, "total"))
        return refuse(reading, "this row is a total; take it out", NULL, err);
    if (!read_shares(shares, &position.shares))
        return refuse(reading, "shares is a whole number in plain digits, up to a billion", shares,
                      err);
    /* AAPL,5,000 is no position of five shares. */
    if (*cost && (!read_decimal(cost + (*cost == '$'), &dollars) || dollars < 0 ||
                  dollars > MAX_COST_DOLLARS || (cost[0] == '0' && strspn(cost, "0123456789") > 1)))
        return refuse(reading, "cost is the average price of one share, in dollars, such as 99.50",
                      cost, err);
    double total = dollars * PRICE_PER_DOLLAR * (double)position.shares;
    position.cost = (int64_t)(total + (total < 0 ? -0.5 : 0.5));
    return positions_add(positions, position, err);
}

static int take_line(struct reading *reading, char *line, struct positions *positions,
                     struct hp_error *err)
{
    static const char bom[] = "\xEF\xBB\xBF";
    bool is_header = false;
    int rc = 0;
    split(reading, line + (strncmp(line, bom, strlen(bom)) != 0 ? 0 : strlen(bom)));
    if (!reading->field_count || reading->fields[0][0] == '#')
        return 0;
    if (reading->field_count > MAX_COLUMNS)
        return refuse(reading, "a row has at most 64 fields", NULL, err);
    if (!reading->has_begun)
        rc = take_header(reading, &is_header, err);
    reading->has_begun = true;
    return rc || is_header ? rc : take_row(reading, positions, err);
}

static int take_lines(struct reading *reading, FILE *file, struct positions *positions,
                      struct hp_error *err)
{
    char line[MAX_LINE_BYTES + 2];
    int rc = 0;
    for (int size = 0; !rc; size = 0) {
        line[0] = '\0';
        if (fscanf(file, "%4097[^\n]%n", line, &size) == EOF)
            break;
        getc(file);
        reading->line++;
        if ((int)strlen(line) != size || (int)strcspn(line, "\r") < size - 1)
            rc = refuse(reading, "this is not plain text; save it as UTF-8 CSV, with LF or CRLF",
                        NULL, err);
        else if (size > MAX_LINE_BYTES || reading->line > MAX_LINES)
            rc = refuse(reading, "the line or the file is too long", NULL, err);
        else
            rc = take_line(reading, line, positions, err);
    }
    return !rc && ferror(file) ? file_error(err, "read", reading->path) : rc;
}

/* Until now each position has had its line in its opening_price. */
static int finish_list(struct reading *reading, struct positions *positions, struct hp_error *err)
{
    struct position *items = positions->items;
    size_t kept = 0;
    positions_sort(positions);
    for (size_t i = 1; i < positions->count; i++)
        if (!compare_symbols(&items[i - 1], &items[i]))
            return hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, NULL,
                                "%s has %s twice, in lines %u and %u", reading->path,
                                text_of_symbol(items[i].symbol).text, items[i - 1].opening_price,
                                items[i].opening_price);
    for (size_t i = 0; i < positions->count; i++) {
        items[i].opening_price = 0;
        if (items[i].shares)
            items[kept++] = items[i];
    }
    positions->count = kept;
    return kept <= MAX_POSITIONS
               ? 0
               : hp_error_set(err, -E2BIG, HP_CAUSE_FORMAT, NULL, "%s has more than %d positions",
                              reading->path, MAX_POSITIONS);
}

int positions_read(struct positions *positions, const char *path, struct hp_error *err)
{
    struct reading reading = {path, .width = COLUMN_KINDS, .columns = {SYMBOL, SHARES, COST}};
    FILE *file = fopen(path, "re");
    if (!file)
        return file_error(err, "open", path);
    int rc = take_lines(&reading, file, positions, err);
    fclose(file);
    /* An export that failed must not pass for a flat account. */
    if (!rc && !reading.has_begun)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT,
                          "to say that there are no positions, give it the line symbol,shares",
                          "%s is empty", path);
    return rc ? rc : finish_list(&reading, positions, err);
}

void positions_write(const struct positions *positions, FILE *out)
{
    fputs("symbol,shares,cost\n", out);
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = &positions->items[i];
        if (!position->shares)
            continue;
        fprintf(out, "%s,%" PRId64 ",", text_of_symbol(position->symbol).text, position->shares);
        if (position->cost)
            fprintf(out, "%.6f",
                    (double)position->cost / (double)position->shares / PRICE_PER_DOLLAR);
        fputc('\n', out);
    }
}
