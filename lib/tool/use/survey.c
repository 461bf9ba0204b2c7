/* What the examinations share: files, totals, rows and numbers. */
#include "os/os.h"
#include "tool/common/lists.h"
#include "tool/common/text.h"
#include "tool/use/use.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

/* /proc/net/udp of a hundred thousand sockets fits. */
#define MAX_FILE_BYTES ((size_t)16 << 20)

#define FORMAT_INTO(buffer, format)                                                                \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(buffer, sizeof(buffer), format, args);                                           \
        va_end(args);                                                                              \
    } while (0)

static char *keep(struct survey *survey, char *text)
{
    return APPEND(survey->texts, survey->text_count, allocated(text));
}

char *survey_text(struct survey *survey, const char *format, ...)
{
    char text[2 * PATH_MAX];
    FORMAT_INTO(text, format);
    return keep(survey, strdup(text));
}

char *survey_read(struct survey *survey, const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_INTO(path, path_format);
    char *text;
    if (hp_priv_read_file(&text, MAX_FILE_BYTES, survey_text(survey, "%s%s", survey->root, path)) ==
        -EFBIG)
        survey_note(survey, "Only the first 16 MiB of %s were read.", path);
    return text ? keep(survey, text) : NULL;
}

const char *survey_link(struct survey *survey, const char *path_format, ...)
{
    char path[PATH_MAX], target[64];
    FORMAT_INTO(path, path_format);
    ssize_t length =
        readlink(survey_text(survey, "%s%s", survey->root, path), target, sizeof target);
    return length < 0 ? "" : survey_text(survey, "%.*s", (int)length, target);
}

void survey_forget(struct survey *survey)
{
    while (survey->text_count)
        free(survey->texts[--survey->text_count]);
    free(survey->texts);
    free(survey->rows);
    survey->texts = NULL;
    survey->rows = NULL;
    survey->count = 0;
    json_object_clear(survey->seen);
}

double survey_gain(struct survey *survey, double total, const char *key_format, ...)
{
    char key[PATH_MAX];
    FORMAT_INTO(key, key_format);
    if (!isfinite(total))
        return NAN;
    if (!survey->second_look) {
        json_object_set_new_nocheck(survey->totals, key, json_real(total));
        return NAN;
    }
    const json_t *before = json_object_get(survey->totals, key);
    return before ? fmax(0, total - json_real_value(before)) : NAN;
}

bool survey_is_new(struct survey *survey, const char *key_format, ...)
{
    char key[PATH_MAX];
    FORMAT_INTO(key, key_format);
    return !json_object_get(survey->seen, key) &&
           !json_object_set_new_nocheck(survey->seen, key, json_true());
}

void survey_note(struct survey *survey, const char *format, ...)
{
    char note[512];
    FORMAT_INTO(note, format);
    if (survey->second_look && survey_is_new(survey, "note %s", note))
        json_array_append_new(survey->notes, text_json(note));
}

struct row *survey_add(struct survey *survey, const char *kind, const char *name_format, ...)
{
    survey->rows = allocated(array_grow(survey->rows, survey->count, sizeof *survey->rows));
    struct row *row = &survey->rows[survey->count];
    *row = (struct row){.kind = kind,
                        .utilisation = NAN,
                        .saturation = NAN,
                        .errors = NAN,
                        .order = survey->count++};
    FORMAT_INTO(row->name, name_format);
    return row;
}

double survey_pressure(struct survey *survey, struct row *row, const char *path)
{
    const char *text = survey_read(survey, "%s", path);
    const char *total = text && !strncmp(text, "some ", 5) ? strstr(text, "total=") : NULL;
    double stalled_us = survey_gain(survey, total ? number_in(total + 6) : NAN, "%s", path);
    row_wait(row, stalled_us / 1e6 / survey->seconds, "PSI");
    return fmin(stalled_us / 1e6 / survey->seconds, isnan(stalled_us) ? NAN : 1);
}

void row_load(struct row *row, double utilisation, const char *format, ...)
{
    row->utilisation = isfinite(utilisation) ? fmin(1, fmax(0, utilisation)) : NAN;
    FORMAT_INTO(row->load, format);
}

HP_PRINTF(3, 4) static void append(char *list, size_t size_bytes, const char *format, ...)
{
    char item[128];
    FORMAT_INTO(item, format);
    size_t used = strlen(list);
    snprintf(list + used, size_bytes - used, "%s%s", used ? ", " : "", item);
}

void row_wait(struct row *row, double share, const char *what)
{
    if (!isfinite(share))
        return;
    row->saturation = fmax(row->saturation, fmin(1, share));
    if (share >= 0.005)
        append(row->waiting, sizeof row->waiting, "%s %.0f%%", what, 100 * fmin(1, share));
}

void row_queue(struct row *row, double count, const char *what)
{
    if (count == 0)
        row->saturation = fmax(row->saturation, 0);
    if (count > 0)
        append(row->waiting, sizeof row->waiting, "%.0f %s", count, what);
}

void row_fail(struct row *row, double count, const char *what)
{
    if (!isfinite(count))
        return;
    row->errors = fmax(0, row->errors) + fmax(0, count);
    if (count > 0)
        append(row->failures, sizeof row->failures, "%.0f %s", count, what);
}

void row_suspect(struct row *row, enum suspicion suspicion, double weight, const char *fix,
                 const char *why_format, ...)
{
    if (suspicion < row->suspicion || (suspicion == row->suspicion && weight <= row->weight))
        return;
    row->suspicion = suspicion;
    row->weight = weight;
    row->fix = fix;
    FORMAT_INTO(row->why, why_format);
}

double number_in(const char *text)
{
    if (!text)
        return NAN;
    char *end;
    text += strspn(text, " \t");
    double number = strtod(text, &end);
    return end == text || *text == '\n' || !(fabs(number) < 2e19) ? NAN : number;
}

double number_after(const char *text, const char *key)
{
    return number_in(field_value(text, key));
}

double number_at(const char *text, int word)
{
    return number_in(word_at(text, word));
}

double hex_at(const char *text, int word)
{
    text = word_at(text, word);
    return text ? (double)strtoull(text, NULL, 16) : NAN;
}

struct size_text size_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct size_text size = {"?"};
    int unit = 0;
    for (; unit < 4 && bytes >= 999.5; unit++)
        bytes /= 1024;
    if (isfinite(bytes))
        snprintf(size.text, sizeof size.text, "%.*f %s", unit && bytes < 9.95, bytes, units[unit]);
    return size;
}
