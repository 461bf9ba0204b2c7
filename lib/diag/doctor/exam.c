/* A check's memory, and its verdict. */
#include "diag/doctor/exam.h"

#include <stdarg.h>
#include <stdio.h>

/* Past this, a check that finds fault with each of thousands of things stops naming them. */
#define MAX_SAID_BYTES 16384

struct scrap {
    struct scrap *next;
    size_t size_bytes;
    max_align_t room[];
};

void *exam_alloc(struct exam *exam, size_t size_bytes)
{
    struct scrap *scrap = calloc(1, sizeof *scrap + size_bytes);
    if (!scrap) {
        exam->out_of_memory = true;
        return NULL;
    }
    scrap->next = exam->scraps;
    scrap->size_bytes = size_bytes;
    exam->scraps = scrap;
    exam->scrap_bytes += size_bytes;
    return scrap->room;
}

void exam_release(struct exam *exam, const struct scrap *back_to)
{
    while (exam->scraps != back_to) {
        struct scrap *scrap = exam->scraps;
        exam->scraps = scrap->next;
        exam->scrap_bytes -= scrap->size_bytes;
        free(scrap);
    }
}

HP_PRINTF(2, 0) static const char *formatted(struct exam *exam, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *text = length < 0 ? NULL : exam_alloc(exam, (size_t)length + 1);
    if (!text)
        return "";
    vsnprintf(text, (size_t)length + 1, format, args);
    return text;
}

const char *exam_text(struct exam *exam, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = formatted(exam, format, args);
    va_end(args);
    return text;
}

const char *exam_list(struct exam *exam, struct hp_cpuset cpus)
{
    size_t size_bytes = hp_cpuset_format(&cpus, NULL, 0) + 1;
    char *text = exam_alloc(exam, size_bytes);
    if (!text || !any(cpus))
        return "none";
    hp_cpuset_format(&cpus, text, size_bytes);
    return text;
}

const char *exam_hex(struct exam *exam, struct hp_cpuset cpus)
{
    char text[HP_MAX_CPUS / 32 * 9 + 1];
    size_t used = 0;
    for (size_t group = HP_MAX_CPUS / 32; group--;) {
        uint32_t bits = (uint32_t)(cpus.words[group / 2] >> group % 2 * 32);
        if (used || bits || !group)
            used += (size_t)snprintf(text + used, sizeof text - used, used ? ",%08x" : "%x", bits);
    }
    return exam_text(exam, "%s", text);
}

HP_PRINTF(3, 0)
static void append(struct exam *exam, const char **said, const char *format, va_list args)
{
    if (*said && strlen(*said) > MAX_SAID_BYTES)
        return;
    const char *more = formatted(exam, format, args);
    *said = *said ? exam_text(exam, "%s; %s", *said, more) : more;
}

void exam_found(struct exam *exam, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(exam, &exam->verdict.found, format, args);
    va_end(args);
}

void exam_flag(struct exam *exam, bool fatal, const char *fix_format, ...)
{
    if (exam->verdict.status != HP_CHECK_FAIL)
        exam->verdict.status = fatal ? HP_CHECK_FAIL : HP_CHECK_WARN;
    va_list args;
    va_start(args, fix_format);
    append(exam, &exam->verdict.fix, fix_format, args);
    va_end(args);
}

void exam_boot_with(struct exam *exam, const char *parameter, const char *value)
{
    exam_warn(exam, "boot with %s=%s", parameter, value);
    exam->verdict.needs_reboot = true;
}

void exam_ungraded(struct exam *exam)
{
    if (exam->verdict.status == HP_CHECK_OK)
        exam->verdict.status = HP_CHECK_NOT_APPLICABLE;
}

void exam_gap(struct exam *exam, const char *format, ...)
{
    if (exam->verdict.gap)
        return;
    va_list args;
    va_start(args, format);
    exam->verdict.gap = formatted(exam, format, args);
    va_end(args);
}
