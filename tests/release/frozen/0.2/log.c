/* The log's levels, names and merged drain. */
#include "../0.1/check.h"

#define HP_LOG_MIN_LEVEL HP_LEVEL_DEBUG
#include <hotpath/log.h>

static struct hp_log feed, orders;
static struct hp_log_entry entry;

int main(void)
{
    set_up(2 * hp_log_footprint(NULL));
    OK(hp_log_init(&feed, &arena, &the_clock, NULL, &err));
    OK(hp_log_init(&orders, &arena, &the_clock, NULL, &err));
    OK(hp_log_set_name(&feed, "feed", &err));
    CHECK(HP_LOG_MAX_NAME_BYTES >= 31 && HP_LOG_MAX_LOGS >= 1024);

    CHECK(hp_log_level(&feed) == HP_LEVEL_INFO);
    hp_log_set_level(&feed, HP_LEVEL_TRACE);
    HP_LOG_TRACE(&feed, "left out");
    HP_LOG_DEBUG(&feed, "%d", 1);
    CHECK(hp_log_read(&feed, &entry) && entry.level == HP_LEVEL_DEBUG && !strcmp(entry.text, "1"));

    HP_LOG_INFO(&feed, "first");
    HP_LOG_WARN(&orders, "second");
    hp_log_set_level(&orders, HP_LEVEL_OFF);
    HP_LOG_ERROR(&orders, "never");

    char lines[256] = "";
    FILE *out = tmpfile();
    struct hp_log *logs[] = {&orders, &feed};
    OK(hp_log_drain_all(logs, 2, out, &err));
    rewind(out);
    CHECK(fread(lines, 1, sizeof lines - 1, out) > 0 && !fclose(out));
    const char *first = strstr(lines, "Z INFO [feed] first\n");
    CHECK(first && strstr(first, "Z WARN [#0] second\n") && !strstr(lines, "never"));
    CHECK(HP_LEVEL_WARN < HP_LEVEL_ERROR);
    return 0;
}
