/* A check's memory, and its verdict. */
#include "diag/doctor/scan.h"

#include <stdarg.h>
#include <stdio.h>

/* Past this, a check that finds fault with each of thousands of things stops naming them. */
#define MAX_SAID_BYTES 16384

struct allocation {
    struct allocation *next;
    size_t size_bytes;
    max_align_t room[];
};

void *scan_alloc(struct scan *scan, size_t size_bytes)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + size_bytes);
    if (!allocation) {
        scan->out_of_memory = true;
        return NULL;
    }
    allocation->next = scan->allocations;
    allocation->size_bytes = size_bytes;
    scan->allocations = allocation;
    scan->held_bytes += size_bytes;
    return allocation->room;
}

void scan_release(struct scan *scan, const struct allocation *back_to)
{
    while (scan->allocations != back_to) {
        struct allocation *allocation = scan->allocations;
        scan->allocations = allocation->next;
        scan->held_bytes -= allocation->size_bytes;
        free(allocation);
    }
}

HP_PRINTF(2, 0) static const char *formatted(struct scan *scan, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : scan_alloc(scan, (size_t)length + 1);
    if (!text)
        return "";
    vsnprintf(text, (size_t)length + 1, format, args);
    return text;
}

const char *scan_text(struct scan *scan, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = formatted(scan, format, args);
    va_end(args);
    return text;
}

const char *scan_list(struct scan *scan, struct hp_cpuset cpus)
{
    size_t size_bytes = hp_cpuset_format(&cpus, NULL, 0) + 1;
    char *text = scan_alloc(scan, size_bytes);
    if (!text || !any(cpus))
        return "none";
    hp_cpuset_format(&cpus, text, size_bytes);
    return text;
}

const char *scan_hex(struct scan *scan, struct hp_cpuset cpus)
{
    char text[HP_MAX_CPUS / 32 * 9 + 1];
    size_t used = 0;
    for (size_t group = HP_MAX_CPUS / 32; group--;) {
        uint32_t bits = (uint32_t)(cpus.words[group / 2] >> group % 2 * 32);
        if (used || bits || !group)
            used += (size_t)snprintf(text + used, sizeof text - used, used ? ",%08x" : "%x", bits);
    }
    return scan_text(scan, "%s", text);
}

HP_PRINTF(3, 0)
static void append(struct scan *scan, const char **said, const char *format, va_list args)
{
    if (*said && strlen(*said) > MAX_SAID_BYTES)
        return;
    const char *more = formatted(scan, format, args);
    *said = *said ? scan_text(scan, "%s; %s", *said, more) : more;
}

void scan_found(struct scan *scan, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(scan, &scan->verdict.found, format, args);
    va_end(args);
}

void scan_flag(struct scan *scan, bool fatal, const char *fix_format, ...)
{
    if (scan->verdict.status != HP_CHECK_FAIL)
        scan->verdict.status = fatal ? HP_CHECK_FAIL : HP_CHECK_WARN;
    va_list args;
    va_start(args, fix_format);
    append(scan, &scan->verdict.fix, fix_format, args);
    va_end(args);
}

void scan_boot_with(struct scan *scan, const char *parameter, const char *value)
{
    scan_warn(scan, "boot with %s=%s", parameter, value);
    scan->verdict.needs_reboot = true;
}

void scan_ungraded(struct scan *scan)
{
    if (scan->verdict.status == HP_CHECK_OK)
        scan->verdict.status = HP_CHECK_NOT_APPLICABLE;
}

void scan_gap(struct scan *scan, const char *format, ...)
{
    if (scan->verdict.gap)
        return;
    va_list args;
    va_start(args, format);
    scan->verdict.gap = formatted(scan, format, args);
    va_end(args);
}
