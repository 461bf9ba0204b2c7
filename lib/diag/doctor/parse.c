/* The kernel's notations. */
#include "diag/doctor/exam.h"

#include <ctype.h>
#include <stdio.h>

/* Every second CPU of 8,192, listed one by one. */
#define MAX_LIST_BYTES 24576
#define MAX_SOURCES 65536

/* Small enough that a few can be added or scaled without overflow. */
#define MAX_NUMBER (LONG_MAX >> 8)

static bool take_number(const char **at, long *number)
{
    char *end;
    *at += strspn(*at, " \t");
    if (!isdigit((unsigned char)(*at)[**at == '-']))
        return false;
    *number = strtol(*at, &end, 10);
    *at = end;
    return *number >= -1 && *number <= MAX_NUMBER && (!*end || strchr(" \t\n.", *end));
}

bool exam_number(struct exam *exam, const char *text, long *number)
{
    return (text && take_number(&text, number) && !*text) || exam_garbled(exam);
}

bool exam_first_number(struct exam *exam, const char *text, long *number)
{
    return (text && take_number(&text, number)) || exam_garbled(exam);
}

bool exam_cpus(struct exam *exam, const char *text, struct hp_cpuset *cpus)
{
    *cpus = (struct hp_cpuset){{0}};
    return is(text, "(null)") ||
           (text && strlen(text) < MAX_LIST_BYTES && !hp_cpuset_parse(cpus, text, NULL)) ||
           exam_garbled(exam);
}

bool exam_mask(struct exam *exam, const char *text, struct hp_cpuset *cpus)
{
    static const char digits[] = "0123456789abcdef";
    *cpus = (struct hp_cpuset){{0}};
    if (!text || !isxdigit((unsigned char)*text))
        return exam_garbled(exam);
    int first = 0;
    for (size_t at = strlen(text); at--;) {
        if (text[at] == ',')
            continue;
        const char *digit = strchr(digits, tolower((unsigned char)text[at]));
        if (!digit || first == HP_MAX_CPUS)
            return exam_garbled(exam);
        cpus->words[first / 64] |= (uint64_t)(digit - digits) << first % 64;
        first += 4;
    }
    return true;
}

const char *exam_field(struct exam *exam, const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = next_line(line)) {
        if (strncmp(line, key, length) != 0 || !line[length] || !strchr(" \t:=", line[length]))
            continue;
        const char *value = line + length + strspn(line + length, " \t:=");
        return exam_text(exam, "%.*s", (int)strcspn(value, "\n"), value);
    }
    return NULL;
}

const char *exam_choice(struct exam *exam, const char *text)
{
    char word[32];
    char closer = 0;
    const char *start = text ? strchr(text, '[') : NULL;
    if (start && sscanf(start, "[%31[a-z+]%c", word, &closer) == 2 && closer == ']')
        return exam_text(exam, "%s", word);
    exam_garbled(exam);
    return NULL;
}

const char *exam_boot_value(struct exam *exam, const char *parameter)
{
    const char *value = NULL;
    size_t name_length = strlen(parameter);
    const char *at = exam_read(exam, "/proc/cmdline");
    while (at && *at && strncmp(at, "-- ", 3) != 0) {
        if (!strncmp(at, parameter, name_length) && at[name_length] == '=')
            value = at + name_length + 1;
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    return value ? exam_text(exam, "%.*s", (int)strcspn(value, " "), value) : NULL;
}

void exam_sysctl(struct exam *exam, const char *name, long least, long most, long best)
{
    long value;
    int group = (int)strcspn(name, ".");
    if (!exam_number(exam, exam_read(exam, "/proc/sys/%.*s/%s", group, name, name + group + 1),
                     &value))
        return;
    exam_found(exam, "%s is %ld", name + group + 1, value);
    if (value < least || value > most)
        exam_warn(exam, "sysctl %s=%ld", name, best);
}

bool exam_is_intel(struct exam *exam)
{
    const char *info = exam_read(exam, "/proc/cpuinfo");
    const char *vendor = exam_field(exam, info, "vendor_id");
    if (is(vendor, "GenuineIntel"))
        return true;
    if (!vendor && !exam_field(exam, info, "CPU implementer"))
        return exam_garbled(exam);
    exam_found(exam, "not an Intel processor");
    exam_ungraded(exam);
    return false;
}

bool has_word(const char *text, const char *word)
{
    while (text && *text) {
        size_t length = strcspn(text, " \t,");
        if (length == strlen(word) && !strncmp(text, word, length))
            return true;
        text += length + !!text[length];
    }
    return false;
}

bool is_plain_name(const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+@";
    return *name && *name != '.' && *name != '-' && !name[strspn(name, plain)];
}

/* Returns how many there are: offline CPUs have no column. */
static size_t parse_columns(const char *at, struct hp_cpuset *cpus)
{
    long cpu;
    for (long last = -1; *(at += strspn(at, " ")) != '\n'; last = cpu) {
        if (strncmp(at, "CPU", 3) != 0)
            return 0;
        at += 3;
        if (!take_number(&at, &cpu) || cpu <= last || cpu >= HP_MAX_CPUS)
            return 0;
        hp_cpuset_add(cpus, (int)cpu);
    }
    return hp_cpuset_count(cpus);
}

static bool parse_source(const struct exam *exam, const char *at, struct interrupts *table)
{
    struct interrupt_source *source = &table->sources[table->source_count];
    at += strspn(at, " ");
    size_t length = strcspn(at, ":\n");
    if (at[length] != ':' || length >= sizeof source->name)
        return false;
    snprintf(source->name, sizeof source->name, "%.*s", (int)length, at);
    /* These have one count for the whole host. */
    if (has_word("ERR MIS Err", source->name))
        return true;
    at += length + 1;
    HP_CPUSET_FOR_EACH(cpu, &table->cpus) {
        long count;
        if (!take_number(&at, &count) || count < 0)
            return false;
        table->by_cpu[cpu] += (uint64_t)count;
        source->on_hot += hp_cpuset_has(&exam->hot, cpu) ? (uint64_t)count : 0;
    }
    table->source_count++;
    return true;
}

bool hp_priv_parse_interrupts(struct exam *exam, const char *text, struct interrupts *table)
{
    *table = (struct interrupts){0};
    size_t lines = 0;
    for (const char *line = text; line; line = next_line(line))
        lines++;
    if (lines < 2 || lines > MAX_SOURCES || !parse_columns(text, &table->cpus) ||
        any(without(exam->hot, table->cpus)))
        return exam_garbled(exam);

    table->by_cpu = exam_alloc(exam, HP_MAX_CPUS * sizeof *table->by_cpu);
    table->sources = exam_alloc(exam, lines * sizeof *table->sources);
    for (const char *line = next_line(text); line; line = next_line(line))
        if (!table->by_cpu || !table->sources || !parse_source(exam, line, table))
            return exam_garbled(exam);
    return true;
}

bool hp_priv_parse_idle(struct exam *exam, const char *text, int cpu, long *idle)
{
    enum {
        IDLE = 3,
        IOWAIT
    };
    long times[IOWAIT + 1];
    const char *at = exam_field(exam, text, exam_text(exam, "cpu%d", cpu));
    for (int i = 0; i <= IOWAIT; i++)
        if (!at || !take_number(&at, &times[i]))
            return exam_garbled(exam);
    *idle = times[IDLE] + times[IOWAIT];
    return true;
}
