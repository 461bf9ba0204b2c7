#include "tool/common/text.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        fputs("hotpath: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* The length of the printable character here, or 0. */
static size_t printable_bytes(const unsigned char *at)
{
    static const uint32_t lowest[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7F;
    size_t length = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    uint32_t point = *at & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if (at[i] >> 6 != 2)
            return 0;
        point = point << 6 | (at[i] & 0x3Fu);
    }
    bool is_character = point >> 11 != 0x1B && point >> 1 != 0x7FFF && point <= 0x10FFFF;
    return point >= lowest[length] && is_character ? length : 0;
}

void text_clean(char *text)
{
    while (*text) {
        size_t length = printable_bytes((unsigned char *)text);
        if (!length)
            *text = '?';
        text += length ? length : 1;
    }
}

static char *clean_copy(const char *text)
{
    char *copy = allocated(strdup(text));
    text_clean(copy);
    return copy;
}

json_t *text_json(const char *text)
{
    char *copy = clean_copy(text);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

void text_write_markup(FILE *out, const char *text)
{
    char *copy = clean_copy(text);
    for (const char *at = copy; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(copy);
}

void text_write_csv(FILE *out, const char *text)
{
    char *copy = clean_copy(text);
    char first = copy[strspn(copy, " ")];
    bool formula = first && strchr("=+-@", first);
    bool quoted = formula || strpbrk(copy, "\",;");
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *at = copy; *at; at++)
        fprintf(out, *at == '"' ? "\"%c" : "%c", *at);
    fputs(quoted ? "\"" : "", out);
    free(copy);
}

struct duration_text text_duration(double duration_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct duration_text duration;
    int unit = 0;
    for (; unit < 3 && fabs(duration_ns) >= 999.5; unit++)
        duration_ns /= 1000;
    int decimals = !unit || fabs(duration_ns) >= 99.95 ? 0 : fabs(duration_ns) >= 9.995 ? 1 : 2;
    snprintf(duration.text, sizeof duration.text, "%.*f %s", decimals, duration_ns, units[unit]);
    return duration;
}
