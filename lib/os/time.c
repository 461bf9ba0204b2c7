#include "base/units.h"
#include "os/os.h"

#include <errno.h>
#include <stdio.h>

uint64_t hp_priv_system_ns(clockid_t id)
{
    struct timespec now = {0};
    clock_gettime(id, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void hp_priv_sleep_ns(uint64_t duration_ns)
{
    struct timespec left = {(time_t)(duration_ns / NS_PER_S), (long)(duration_ns % NS_PER_S)};
    while (nanosleep(&left, &left) && errno == EINTR) {
    }
}

void hp_priv_format_utc(char text[UTC_TEXT_BYTES], uint64_t seconds)
{
    /* Years that begin on 1 March end with their leap day, and repeat every 400 years. */
    uint64_t days = seconds / 86400 + 719468; /* since 1 March of the year 0 */
    uint64_t of_era = days % 146097;
    uint64_t year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    uint64_t of_year = of_era - (365 * year + year / 4 - year / 100);
    uint64_t month = (5 * of_year + 2) / 153; /* 0 is March */
    snprintf(text, UTC_TEXT_BYTES, "%04u-%02u-%02uT%02u:%02u:%02u",
             (unsigned)(days / 146097 * 400 + year + (month >= 10)),
             (unsigned)((month + 2) % 12 + 1), (unsigned)(of_year - (153 * month + 2) / 5 + 1),
             (unsigned)(seconds / 3600 % 24), (unsigned)(seconds / 60 % 60),
             (unsigned)(seconds % 60));
}
