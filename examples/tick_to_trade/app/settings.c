#include "settings.h"
#include "common/cli.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <strings.h>

#define VERSION 1
#define MAX_LINES 10000
#define MAX_LINE_BYTES 16384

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

/* inih takes indentation to continue the value before, and silently cuts a long line in two or
 * ignores what follows a section's name. So it gets whole lines, unindented.
 */
static char *read_line(char *line, int room, void *context)
{
    struct reading *reading = context;
    char whole[MAX_LINE_BYTES + 2];
    if (reading->problem[0] || !fgets(whole, sizeof whole, reading->file))
        return NULL;
    const char *text = whole + strspn(whole, " \t");
    const char *end = text + strcspn(text, "\r\n");
    int length = (int)strcspn(text, ";#\r\n");
    bool ends = !strcmp(end, "\n") || !strcmp(end, "\r\n") || (!*end && feof(reading->file));
    snprintf(line, (size_t)room, "%.*s", length, text);
    const char *after_section = strchr(line, ']');

    const char *problem = "";
    if (++reading->line > MAX_LINES || length > room - 3 || strlen(whole) > MAX_LINE_BYTES)
        problem = "the line or the file is too long";
    else if (!ends)
        problem = "this is not plain text; save it as UTF-8, with LF or CRLF";
    else if (after_section && after_section[1 + strspn(after_section + 1, " \t")])
        problem = "a section's name needs a line of its own";
    snprintf(reading->problem, sizeof reading->problem, "%s", problem);
    return *problem ? NULL : line;
}

static int take_value(void *context, const char *heading, const char *name, const char *value)
{
    struct reading *reading = context;
    char section[64] = "";
    sscanf(heading, " %63[^\n]", section);
    for (size_t end = strlen(section); end && isspace((unsigned char)section[end - 1]); end--)
        section[end - 1] = '\0';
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
