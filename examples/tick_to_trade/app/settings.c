#include "settings.h"
#include "common/cli.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <strings.h>

#define VERSION 1
#define MAX_LINES 10000

const struct settings demo_settings = {
    .limits = {.order_shares = 1000,
               .order_dollars = 25000000,
               .collar_bps = 100000,
               .position_shares = 100000000,
               .orders_per_second = 10000000},
    .strategy = {.min_print_shares = 1, .order_shares = 100},
    .silence_ms = 3000,
    .version = VERSION,
};

static const struct key {
    const char *section, *name;
    size_t offset;
    unsigned long long min, max;
} keys[] = {
    {"tick-to-trade", "version", offsetof(struct settings, version), 1, VERSION},
    {"limits", "order_shares", offsetof(struct settings, limits.order_shares), 0, OUCH_MAX_SHARES},
    {"limits", "order_dollars", offsetof(struct settings, limits.order_dollars), 0, 1000000000000},
    {"limits", "collar_bps", offsetof(struct settings, limits.collar_bps), 0, 1000000},
    {"limits", "position_shares", offsetof(struct settings, limits.position_shares), 0,
     1000000000000},
    {"limits", "orders_per_second", offsetof(struct settings, limits.orders_per_second), 0,
     100000000},
    {"strategy", "min_print_shares", offsetof(struct settings, strategy.min_print_shares), 0,
     UINT32_MAX},
    {"strategy", "order_shares", offsetof(struct settings, strategy.order_shares), 1,
     OUCH_MAX_SHARES},
    {"strategy", "time_in_force_s", offsetof(struct settings, strategy.time_in_force_s), 0, 99999},
    {"feed", "silence_ms", offsetof(struct settings, silence_ms), 1, 86400000},
};

struct reading {
    FILE *file;
    int line;
    uint32_t seen; /* a bit for each key */
    struct settings settings;
    char problem[256];
};

/* Gives inih lines without indentation, which it would take to continue the value before, and
 * without comments or spaces in a section's name. Any kind of line end will do.
 */
static char *read_line(char *line, int room, void *context)
{
    struct reading *reading = context;
    int used = 0;
    int c = reading->problem[0] ? EOF : getc(reading->file);
    if (c == EOF)
        return NULL;
    bool too_long = ++reading->line > MAX_LINES;
    for (bool comment = false; c != EOF && c != '\n' && c != '\r' && c && !too_long;
         c = getc(reading->file)) {
        comment |= c == ';' || c == '#';
        if (!comment && !(isspace(c) && (!used || line[0] == '[')))
            line[used++] = (char)c;
        if (used == 3 && !memcmp(line, "\xEF\xBB\xBF", 3))
            used = 0;
        too_long = used == room - 2;
    }
    if (c == '\r' && (c = getc(reading->file)) != '\n')
        ungetc(c, reading->file);
    if (!c || too_long)
        snprintf(reading->problem, sizeof reading->problem, "%s",
                 c ? "the line or the file is too long"
                   : "this is not plain text; save it as UTF-8");
    line[used] = '\0';
    if (line[0] == '[' && strchr(line, ']') && strchr(line, ']')[1])
        snprintf(reading->problem, sizeof reading->problem,
                 "a section's name needs a line of its own");
    return reading->problem[0] ? NULL : line;
}

static int take_value(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    size_t at = 0;
    size_t count = sizeof keys / sizeof *keys;
    while (at < count &&
           (strcasecmp(section, keys[at].section) != 0 || strcasecmp(name, keys[at].name) != 0))
        at++;

    char *end;
    unsigned long long number = strtoull(value, &end, 10);
    if (at == count)
        snprintf(reading->problem, sizeof reading->problem, "there is no key \"%s\" in [%s]", name,
                 section);
    else if (reading->seen >> at & 1)
        snprintf(reading->problem, sizeof reading->problem, "%s is set a second time", name);
    else if (keys[at].offset == offsetof(struct settings, version) &&
             isdigit((unsigned char)*value) && number > VERSION)
        snprintf(reading->problem, sizeof reading->problem,
                 "the file is of a newer version than this program");
    else if (!isdigit((unsigned char)*value) || *end || number < keys[at].min ||
             number > keys[at].max)
        snprintf(reading->problem, sizeof reading->problem,
                 "%s takes plain digits, from %llu to %llu, not \"%s\"", name, keys[at].min,
                 keys[at].max, value);
    else
        *(uint64_t *)((char *)&reading->settings + keys[at].offset) = number;
    reading->seen |= UINT32_C(1) << at;
    return !reading->problem[0];
}

int settings_load(struct settings *settings, const char *path, struct hp_error *err)
{
    struct reading reading = {.file = fopen(path, "re"), .settings = *settings};
    if (!reading.file)
        return file_error(err, "open", path);
    int bad_line = ini_parse_stream(read_line, &reading, take_value, &reading);
    int rc = ferror(reading.file) ? file_error(err, "read", path) : 0;
    fclose(reading.file);

    bool unparsed = bad_line && (bad_line < reading.line || !reading.problem[0]);
    if (!rc && (unparsed || reading.problem[0]))
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, NULL, "%s:%d: %s", path,
                          unparsed ? bad_line : reading.line,
                          unparsed ? "expected [section] or key = value" : reading.problem);
    if (!rc && !reading.seen)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, NULL, "%s has no settings", path);
    if (!rc)
        *settings = reading.settings;
    return rc;
}
