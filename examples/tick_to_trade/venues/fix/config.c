#include "venues/fix/config.h"

#include <errno.h>
#include <stdlib.h>

#define DEFAULT_HEARTBEAT_S 30
#define MAX_NUMBER 2000000000

static int refuse(const struct venue_setting *key, const char *problem, struct hp_error *err)
{
    return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL, "%s in [venue%s%s] %s", key->name,
                        *key->part ? "." : "", key->part, problem);
}

/* A broker's manual shows the separator as |, so one in a value is a mistake too. */
static bool is_a_value(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '|')
            return false;
    return *text;
}

static bool read_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    return fix_read_whole((struct span){(const unsigned char *)text, strlen(text)}, number) &&
           *number >= least && *number <= most;
}

static bool is_written_by_us(uint64_t tag)
{
    static const uint16_t tags[] = {8,  9,  10, 11, 34, 35, 38, 40, 41,  43,  44,  49,  52, 54,
                                    55, 56, 59, 60, 95, 96, 97, 98, 108, 122, 126, 141, 554};
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
        if (tags[i] == tag)
            return true;
    return false;
}

/* A venue rejects a message that has one of these in its body. */
static bool is_of_the_header(uint64_t tag)
{
    return tag == 50 || tag == 57 || tag == 115 || tag == 116 || tag == 128 || tag == 129 ||
           (tag >= 142 && tag <= 145);
}

static struct fix_part *part_named(struct fix_config *config, const char *name)
{
    return !strcmp(name, "header")       ? &config->header
           : !strcmp(name, "logon")      ? &config->logon
           : !strcmp(name, "order")      ? &config->order
           : !strcmp(name, "short_sale") ? &config->short_sale
           : !strcmp(name, "cancel")     ? &config->cancel
                                         : NULL;
}

static int add_field(struct fix_part *part, const struct venue_setting *key, const char *tag,
                     struct hp_error *err)
{
    return fix_part_add(part, tag, key->value)
               ? 0
               : refuse(key, "makes the fixed fields of its message longer than 256 bytes", err);
}

static int take_tag(struct fix_config *config, const struct venue_setting *key,
                    struct hp_error *err)
{
    struct fix_part *part = part_named(config, key->part);
    uint64_t tag;
    if (!part)
        return refuse(key,
                      "has no place; FIX has venue.header, venue.logon, venue.order, "
                      "venue.short_sale and venue.cancel",
                      err);
    if (key->name[strspn(key->name, "0123456789")] || key->name[0] == '0' ||
        !read_number(key->name, 1, 999999999, &tag))
        return refuse(key, "is no tag's number", err);
    if (is_written_by_us(tag))
        return refuse(key, "is a tag that the trader writes itself", err);
    if (is_of_the_header(tag) && part != &config->header)
        return refuse(key, "belongs in [venue.header]", err);
    return add_field(part, key, key->name, err);
}

static int take_name(char name[FIX_NAME_BYTES], const struct venue_setting *key,
                     struct hp_error *err)
{
    if (strlen(key->value) >= FIX_NAME_BYTES)
        return refuse(key, "has more than 64 characters", err);
    memcpy(name, key->value, strlen(key->value) + 1);
    return 0;
}

static int take_key(struct fix_config *config, const struct venue_setting *key,
                    struct hp_error *err)
{
    uint64_t flag;
    if (!strcmp(key->name, "sender"))
        return take_name(config->sender, key, err);
    if (!strcmp(key->name, "target"))
        return take_name(config->target, key, err);
    if (!strcmp(key->name, "account")) {
        int rc = add_field(&config->order, key, "1", err);
        return rc ? rc : add_field(&config->cancel, key, "1", err);
    }
    if (!strcmp(key->name, "heartbeat_s"))
        return read_number(key->value, 1, 3600, &config->heartbeat_s)
                   ? 0
                   : refuse(key, "takes a number from 1 to 3600", err);
    if (!strcmp(key->name, "first_number"))
        return read_number(key->value, 1, MAX_NUMBER, &config->first_number)
                   ? 0
                   : refuse(key, "takes a number from 1 to 2000000000", err);
    if (strcmp(key->name, "reset_daily") != 0)
        return refuse(key,
                      "is none of sender, target, account, heartbeat_s, reset_daily and "
                      "first_number",
                      err);
    if (!read_number(key->value, 0, 1, &flag))
        return refuse(key, "takes 0 or 1", err);
    config->resets_daily = flag;
    return 0;
}

static size_t count_keys(const struct venue_settings *settings, const char *part, const char *name)
{
    size_t count = 0;
    for (const struct venue_setting *key = settings->items; key < settings->items + settings->count;
         key++)
        count += !strcmp(key->part, part) && !strcmp(key->name, name);
    return count;
}

/* FIX 4.2 has no field for it, so there it goes as raw data. */
static int add_password(struct fix_part *logon, bool is_44, struct hp_error *err)
{
    const char *password = getenv("FIX_PASSWORD");
    char length[24];
    if (!password || !*password)
        return 0;
    snprintf(length, sizeof length, "%zu", strlen(password));
    if (strchr(password, SOH))
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                            "$FIX_PASSWORD holds FIX's separator");
    return (is_44 || fix_part_add(logon, "95", length)) &&
                   fix_part_add(logon, is_44 ? "554" : "96", password)
               ? 0
               : hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL, "$FIX_PASSWORD is too long");
}

int fix_config_read(struct fix_config *config, bool is_44, const char *user,
                    const struct venue_settings *settings, struct hp_error *err)
{
    *config = (struct fix_config){.target = "VENUE", .heartbeat_s = DEFAULT_HEARTBEAT_S};
    if (!is_a_value(user) || strlen(user) >= FIX_NAME_BYTES)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                            "--user needs 1 to 64 characters, and none may be FIX's separator");
    memcpy(config->sender, user, strlen(user) + 1);

    /* That the order is handled with no broker's hand in it. */
    if (!count_keys(settings, "order", "21"))
        fix_part_add(&config->order, "21", "1");
    int rc = 0;
    for (const struct venue_setting *key = settings->items;
         !rc && key < settings->items + settings->count; key++) {
        if (!is_a_value(key->value))
            rc = refuse(key, "is empty, or holds FIX's separator, a | or a control character", err);
        else if (!*key->part && count_keys(settings, "", key->name) > 1)
            rc = refuse(key, "is set a second time", err);
        else if (*key->part && !strcmp(key->name, "1") && strcmp(key->part, "logon") != 0 &&
                 count_keys(settings, "", "account"))
            rc = refuse(key, "is set by account already", err);
        else
            rc = (*key->part ? take_tag : take_key)(config, key, err);
    }
    if (!rc && config->order.size + config->short_sale.size > FIX_PART_BYTES)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                          "the fixed fields of a short sale are longer than 256 bytes");
    return rc ? rc : add_password(&config->logon, is_44, err);
}
