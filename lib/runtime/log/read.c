/* The log's cold half: records into text. */
#include "base/bits.h"
#include "base/fail.h"
#include "base/units.h"
#include "runtime/log/format.h"

#include <stdarg.h>
#include <time.h>

struct text {
    char *bytes;
    size_t wanted; /* the length, were there room for all of it */
};

/* The format is a piece of one that the compiler has checked. */
static void append(struct text *text, const char *format, ...)
{
    size_t used = min_u64(text->wanted, HP_LOG_MAX_TEXT_BYTES - 1);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text->bytes + used, HP_LOG_MAX_TEXT_BYTES - used, format, args);
    va_end(args);
    text->wanted += length > 0 ? (size_t)length : 0;
}

static void take(const unsigned char **arguments, void *value, size_t size_bytes)
{
    memcpy(value, *arguments, size_bytes);
    *arguments += size_bytes;
}

/* Copies a conversion with numbers for its stars, so that it takes exactly one argument. */
static void spell_out(char spec[64], const struct conversion *conversion,
                      const unsigned char **arguments)
{
    char *to = spec;
    for (const char *at = conversion->start; at < conversion->end; at++) {
        if (*at != '*') {
            *to++ = *at;
            continue;
        }
        int64_t number;
        take(arguments, &number, sizeof number);
        number = number > HP_LOG_MAX_TEXT_BYTES    ? HP_LOG_MAX_TEXT_BYTES
                 : number < -HP_LOG_MAX_TEXT_BYTES ? -HP_LOG_MAX_TEXT_BYTES
                                                   : number;
        if (at[-1] == '.' && number < 0)
            to--;
        else
            to += snprintf(to, 8, "%d", (int)number);
    }
    *to = '\0';
}

static void convert(struct text *text, const struct conversion *conversion,
                    const unsigned char **arguments)
{
    union {
        uint64_t word;
        void *pointer;
        double real;
        long double long_real;
    } value = {0};
    char spec[64];
    enum argument_kind kind = conversion->kind;
    spell_out(spec, conversion, arguments);
    if (kind != ARGUMENT_NONE)
        take(arguments, &value,
             kind == ARGUMENT_LONG_DOUBLE ? sizeof value.long_real : sizeof value.word);

    if (kind == ARGUMENT_STRING) {
        append(text, spec, (const char *)*arguments);
        *arguments += round_up(value.word + 1, 8);
    } else if (kind == ARGUMENT_LONG) {
        append(text, spec, value.word);
    } else if (kind == ARGUMENT_POINTER) {
        append(text, spec, value.pointer);
    } else if (kind == ARGUMENT_DOUBLE) {
        append(text, spec, value.real);
    } else if (kind == ARGUMENT_LONG_DOUBLE) {
        append(text, spec, value.long_real);
    } else {
        append(text, spec, (int)value.word);
    }
}

static void format_record(struct text *text, const struct record *record)
{
    const char *at = __atomic_load_n(&record->site->format, __ATOMIC_RELAXED);
    if (__atomic_load_n(&record->site->state, __ATOMIC_RELAXED) & SITE_UNSUPPORTED) {
        append(text, "[a format that the log does not support] %s", at);
        return;
    }
    const unsigned char *arguments = (const unsigned char *)(record + 1);
    for (struct conversion found; hp_priv_log_find_conversion(at, &found); at = found.end) {
        append(text, "%.*s", (int)(found.start - at), at);
        convert(text, &found, &arguments);
    }
    append(text, "%s", at);
}

bool hp_log_read(struct hp_log *log, struct hp_log_entry *entry)
{
    size_t size_bytes;
    const struct record *record = hp_msgring_peek(&log->ring.consumer, &size_bytes);
    if (!record)
        return false;

    struct text text = {entry->text, 0};
    entry->ticks = record->ticks;
    entry->file = record->site->file;
    entry->line = record->site->line;
    format_record(&text, record);
    hp_msgring_release(&log->ring.consumer);
    if (text.wanted >= sizeof entry->text)
        memcpy(entry->text + sizeof entry->text - sizeof CUT_MARK, CUT_MARK, sizeof CUT_MARK);
    return true;
}

uint64_t hp_log_dropped(const struct hp_log *log)
{
    return __atomic_load_n(&log->ring.link.header->full_count, __ATOMIC_RELAXED);
}

static bool write_line(const struct hp_log *log, FILE *out, uint64_t ticks, const char *text)
{
    uint64_t wall_ns = hp_clock_to_wall_ns(log->clock, hp_clock_at_ns(log->clock, ticks));
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    size_t length = strlen(text);
    return fprintf(out, "%s.%09uZ %s%s", stamp, (unsigned)(wall_ns % NS_PER_S), text,
                   length && text[length - 1] == '\n' ? "" : "\n") >= 0;
}

int hp_log_drain(struct hp_log *log, FILE *out, struct hp_error *err)
{
    /* At most one ringful, so that a writer who never pauses cannot keep the caller here. */
    struct hp_log_entry entry;
    bool written = true;
    size_t left = log->ring.capacity_bytes / HP_CACHE_LINE_BYTES;
    for (; written && left && hp_log_read(log, &entry); left--)
        written = write_line(log, out, entry.ticks, entry.text);

    uint64_t dropped = hp_log_dropped(log);
    if (written && dropped != log->dropped_reported) {
        snprintf(entry.text, sizeof entry.text, "%llu log entries were dropped: the ring was full",
                 (unsigned long long)(dropped - log->dropped_reported));
        written = write_line(log, out, hp_clock_ticks(log->clock), entry.text);
        log->dropped_reported = dropped;
    }
    return written && !fflush(out) ? 0 : hp_priv_system(err, errno, "cannot write the log");
}
