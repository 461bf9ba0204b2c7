#include "engine/settings_file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define VERSION 1
#define MAX_LINES 10000
#define MAX_LINE_BYTES 16384

#define OWN_KEY(section, name, field, initial, min, max)                                           \
    {                                                                                              \
        section, offsetof(struct settings, field),                                                 \
        {                                                                                          \
            name, initial, min, max                                                                \
        }                                                                                          \
    }
#define LIMIT(name, initial, min, max) OWN_KEY("limits", #name, limits.name, initial, min, max)

struct key {
    const char *section;
    size_t offset;
    struct strategy_key setting;
};

/* The limits are those that a small desk could live with. */
static const struct key own_keys[] = {
    OWN_KEY("tick-to-trade", "version", version, VERSION, 1, VERSION),
    LIMIT(order_shares, 1000, 0, 999999),
    LIMIT(order_dollars, 100000, 0, 1000000000000),
    LIMIT(collar_bps, 500, 0, 1000000),
    LIMIT(position_shares, 10000, 0, 1000000000000),
    LIMIT(position_dollars, 500000, 0, 1000000000000000),
    LIMIT(orders_per_second, 1000, 0, 100000000),
    LIMIT(price_tick, 100, 1, 10000),
    LIMIT(max_age_ms, 250, 1, 86400000),
    OWN_KEY("feed", "silence_ms", silence_ms, 3000, 1, 86400000),
};
#define OWN_KEY_COUNT (sizeof own_keys / sizeof *own_keys)

struct reading {
    FILE *file;
    int line;
    uint64_t seen; /* a bit for each key */
    struct settings settings;
    size_t key_count;
    struct key keys[OWN_KEY_COUNT + MAX_STRATEGY_SETTINGS];
    char problem[256];
};

static void list_keys(struct reading *reading, const struct strategy *strategy)
{
    memcpy(reading->keys, own_keys, sizeof own_keys);
    reading->key_count = OWN_KEY_COUNT;
    for (size_t i = 0; strategy->settings && strategy->settings[i].name; i++)
        reading->keys[reading->key_count++] =
            (struct key){"strategy", offsetof(struct settings, strategy) + i * sizeof(uint64_t),
                         strategy->settings[i]};
}

static void set(struct settings *settings, const struct key *key, uint64_t value)
{
    memcpy((char *)settings + key->offset, &value, sizeof value);
}

struct settings settings_initial(const struct strategy *strategy)
{
    struct reading reading = {0};
    list_keys(&reading, strategy);
    for (size_t i = 0; i < reading.key_count; i++)
        set(&reading.settings, &reading.keys[i], reading.keys[i].setting.initial);
    return reading.settings;
}

/* inih takes indentation to continue the value before, and silently cuts a long line in two or
 * ignores what follows a section's name. So it gets whole lines, unindented.
 */
static char *read_line(char *line, int room, void *context)
{
    struct reading *reading = context;
    char whole[MAX_LINE_BYTES + 2] = "";
    int size = 0;
    if (reading->problem[0] || fscanf(reading->file, "%16385[^\n]%n", whole, &size) == EOF)
        return NULL;
    getc(reading->file);
    const char *text = whole + strspn(whole, " \t");
    int length = (int)strcspn(text, ";#\r");
    bool is_text = (int)strlen(whole) == size && (int)strcspn(whole, "\r") >= size - 1;
    snprintf(line, (size_t)room, "%.*s", length, text);
    const char *after_section = strchr(line, ']');

    const char *problem = "";
    if (++reading->line > MAX_LINES || length > room - 3 || size > MAX_LINE_BYTES)
        problem = "the line or the file is too long";
    else if (!is_text)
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
    const struct key *key = reading->keys;
    const struct key *end = key + reading->key_count;
    while (key < end &&
           (strcasecmp(section, key->section) != 0 || strcasecmp(name, key->setting.name) != 0))
        key++;

    char *rest;
    errno = 0;
    uint64_t number = strtoull(value, &rest, 10);
    bool is_number = isdigit((unsigned char)*value) && !*rest && !errno;
    uint64_t bit = UINT64_C(1) << (key - reading->keys);
    if (key == end)
        snprintf(reading->problem, sizeof reading->problem, "there is no key \"%s\" in [%s]", name,
                 section);
    else if (reading->seen & bit)
        snprintf(reading->problem, sizeof reading->problem, "%s is set a second time", name);
    else if (key->offset == offsetof(struct settings, version) && is_number && number > VERSION)
        snprintf(reading->problem, sizeof reading->problem,
                 "the file is of a newer version than this program");
    else if (!is_number || number < key->setting.min || number > key->setting.max)
        snprintf(reading->problem, sizeof reading->problem,
                 "%s takes plain digits, from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name,
                 key->setting.min, key->setting.max, value);
    else
        set(&reading->settings, key, number);
    reading->seen |= bit;
    return !reading->problem[0];
}

static int load_file(struct settings *settings, const struct strategy *strategy, const char *path,
                     struct hp_error *err)
{
    struct reading reading = {.file = fopen(path, "re"), .settings = *settings};
    if (!reading.file)
        return file_error(err, "open", path);
    list_keys(&reading, strategy);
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

static int assign(struct settings *settings, const struct strategy *strategy,
                  const char *assignment, struct hp_error *err)
{
    struct reading reading = {.settings = *settings};
    char section[64], name[SETTING_NAME_BYTES];
    int value_at = 0;
    list_keys(&reading, strategy);
    if (sscanf(assignment, " %63[^.=].%255[^= ] = %n", section, name, &value_at) != 2 || !value_at)
        return hp_error_set(
            err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
            "--set takes SECTION.NAME=VALUE, such as limits.order_shares=500, not \"%s\"",
            assignment);
    if (!take_value(&reading, section, name, assignment + value_at))
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL, "--set %s: %s", assignment,
                            reading.problem);
    *settings = reading.settings;
    return 0;
}

bool settings_name(const struct strategy *strategy, size_t word, char name[SETTING_NAME_BYTES])
{
    struct reading reading = {0};
    list_keys(&reading, strategy);
    for (const struct key *key = reading.keys; key < reading.keys + reading.key_count; key++)
        if (key->offset == word * sizeof(uint64_t))
            return snprintf(name, SETTING_NAME_BYTES, "%s.%s", key->section, key->setting.name) > 0;
    return false;
}

int settings_load(struct settings *settings, const struct strategy *strategy,
                  const struct cli_list *paths, const struct cli_list *assignments,
                  struct hp_error *err)
{
    struct settings loaded = *settings;
    int rc = 0;
    for (size_t i = 0; !rc && i < paths->count; i++)
        rc = load_file(&loaded, strategy, paths->items[i], err);
    for (size_t i = 0; !rc && assignments && i < assignments->count; i++)
        rc = assign(&loaded, strategy, assignments->items[i], err);
    if (!rc)
        *settings = loaded;
    return rc;
}
