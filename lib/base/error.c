#include "base/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int hp_error_set(struct hp_error *err, int code, enum hp_cause cause, const char *fix,
                 const char *format, ...)
{
    if (!err)
        return code;

    /* Built apart, so that the arguments may quote the error being replaced. */
    struct hp_error filled = {.code = code, .cause = cause};
    va_list args;
    va_start(args, format);
    vsnprintf(filled.what, sizeof filled.what, format, args);
    va_end(args);
    snprintf(filled.fix, sizeof filled.fix, "%s", fix ? fix : "");
    *err = filled;
    return code;
}

static enum hp_cause cause_of(int errno_value)
{
    switch (errno_value) {
    case EPERM:
    case EACCES:
        return HP_CAUSE_PRIVILEGE;
    case ENOMEM:
    case ENOSPC:
        return HP_CAUSE_NO_SPACE;
    case ENOENT:
        return HP_CAUSE_NOT_FOUND;
    case EBUSY:
    case EADDRINUSE:
        return HP_CAUSE_BUSY;
    case ENOSYS:
    case EOPNOTSUPP:
    case EAFNOSUPPORT:
    case ENOPROTOOPT:
        return HP_CAUSE_UNSUPPORTED;
    case EADDRNOTAVAIL:
    case ENETUNREACH:
    case EHOSTUNREACH:
        return HP_CAUSE_ADDRESS;
    default:
        return HP_CAUSE_SYSTEM;
    }
}

int hp_priv_errno_error(struct hp_error *err, int errno_value, const char *format, ...)
{
    char doing[sizeof err->what];
    char reason[96];
    va_list args;
    va_start(args, format);
    vsnprintf(doing, sizeof doing, format, args);
    va_end(args);
    return hp_error_set(err, -errno_value, cause_of(errno_value), NULL, "%s: %s", doing,
                        strerror_r(errno_value, reason, sizeof reason));
}

void hp_priv_advise(struct hp_error *err, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->fix, sizeof err->fix, format, args);
    va_end(args);
}

struct hp_priv_size_text hp_priv_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    unsigned unit = 0;
    while (unit < 6 && bytes >> (10 * unit) >= 1024)
        unit++;

    /* Integers only: the host program may have set a locale with a decimal comma. */
    unsigned tenths = (unsigned)(((hp_priv_u128)bytes * 10) >> (10 * unit));
    struct hp_priv_size_text size;
    if (tenths % 10)
        snprintf(size.text, sizeof size.text, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
    else
        snprintf(size.text, sizeof size.text, "%u %s", tenths / 10, units[unit]);
    return size;
}
