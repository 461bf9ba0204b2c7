/* A record as text. */
#include "base/bits.h"
#include "runtime/log/record.h"

#include <stdarg.h>

#define MAX_ESCAPE_BYTES 4

struct text {
    char *bytes;
    size_t wanted; /* the length, were there room for all of it */
};

/* The arguments that have not been printed yet. */
struct arguments {
    const uint64_t *words;
    uint64_t types;
};

/* The format is a piece of one that matches its arguments. */
static void append(struct text *text, const char *format, ...)
{
    size_t used = min_u64(text->wanted, HP_LOG_MAX_TEXT_BYTES - 1);
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text->bytes + used, HP_LOG_MAX_TEXT_BYTES - used, format, args);
    va_end(args);
    text->wanted += length > 0 ? (size_t)length : 0;
}

static size_t escape(char *to, unsigned char byte)
{
    if (byte == '\n' || byte == '\r')
        return (size_t)snprintf(to, MAX_ESCAPE_BYTES + 1, "\\%c", byte == '\n' ? 'n' : 'r');
    return (size_t)snprintf(to, MAX_ESCAPE_BYTES + 1, "\\x%02x", byte);
}

static void append_literal(struct text *text, const char *at, const char *end, bool is_line)
{
    if (is_line && !*end && at < end && end[-1] == '\n')
        end--;
    while (at < end) {
        size_t plain = min_u64(is_line ? strcspn(at, "\n\r") : SIZE_MAX, (size_t)(end - at));
        append(text, "%.*s", (int)plain, at);
        at += plain;
        if (at < end) {
            char escaped[MAX_ESCAPE_BYTES + 1];
            escape(escaped, (unsigned char)*at++);
            append(text, "%s", escaped);
        }
    }
}

/* The precision has been applied already, to the bytes as they were. */
static void append_escaped(struct text *text, char *spec, const void *bytes, size_t length)
{
    char escaped[HP_LOG_MAX_STRING_BYTES * MAX_ESCAPE_BYTES + 1];
    size_t used = 0;
    for (const unsigned char *at = bytes; length; length--, at++) {
        if (is_control(*at))
            used += escape(escaped + used, *at);
        else
            escaped[used++] = (char)*at;
    }
    escaped[used] = '\0';
    memcpy(spec + strcspn(spec, ".cs"), "s", 2);
    append(text, spec, escaped);
}

static void take(struct arguments *arguments, void *value, size_t size_bytes)
{
    memcpy(value, arguments->words, size_bytes);
    arguments->words += size_bytes / sizeof(uint64_t);
    arguments->types >>= 4;
}

/* Copies a conversion with numbers for its stars, so that it takes exactly one argument. An integer
 * of 64 bits gets the modifier that C++ lets it go without.
 */
static void spell_out(char spec[64], const struct hp_priv_log_conversion *conversion,
                      struct arguments *arguments)
{
    char *to = spec;
    for (const char *at = conversion->start; at < conversion->letter; at++) {
        if (*at != '*') {
            *to++ = *at;
            continue;
        }
        int64_t number;
        bool is_int = (arguments->types & 15) == HP_PRIV_LOG_INT;
        take(arguments, &number, sizeof number);
        number = is_int ? (int32_t)number : number;
        number = number > HP_LOG_MAX_TEXT_BYTES    ? HP_LOG_MAX_TEXT_BYTES
                 : number < -HP_LOG_MAX_TEXT_BYTES ? -HP_LOG_MAX_TEXT_BYTES
                                                   : number;
        if (at[-1] == '.' && number < 0)
            to--;
        else
            to += snprintf(to, 8, "%d", (int)number);
    }
    if (strchr("diouxX", *conversion->modifiers) && (arguments->types & 15) == HP_PRIV_LOG_LONG)
        *to++ = 'l';
    *to++ = *conversion->letter;
    *to = '\0';
}

static void convert(struct text *text, const struct hp_priv_log_conversion *conversion,
                    struct arguments *arguments)
{
    union {
        uint64_t word;
        void *pointer;
        double real;
        long double long_real;
    } value = {0};
    char spec[64];
    char letter = *conversion->letter;
    spell_out(spec, conversion, arguments);
    if (letter == '%') {
        append(text, "%%");
        return;
    }
    uint64_t type = arguments->types & 15;
    take(arguments, &value,
         type == HP_PRIV_LOG_LONG_DOUBLE ? sizeof value.long_real : sizeof value.word);

    if (letter == 's') {
        append_escaped(text, spec, arguments->words, value.word);
        arguments->words += (value.word + 7) / 8;
    } else if (letter == 'c') {
        append_escaped(text, spec, &(unsigned char){(unsigned char)value.word}, 1);
    } else if (letter == 'p') {
        append(text, spec, value.pointer);
    } else if (type == HP_PRIV_LOG_DOUBLE) {
        append(text, spec, value.real);
    } else if (type == HP_PRIV_LOG_LONG_DOUBLE) {
        append(text, spec, value.long_real);
    } else if (strpbrk(spec, "ljztL")) {
        append(text, spec, value.word);
    } else {
        append(text, spec, (int)value.word);
    }
}

void hp_priv_log_format(struct hp_log_entry *entry, const struct record *record, bool is_line)
{
    const struct hp_priv_log_site *site = record->site;
    struct arguments arguments = {record->words, site->types};
    struct text text = {entry->text, 0};
    entry->ticks = record->ticks;
    entry->file = site->file;
    entry->line = site->line;
    entry->level = (enum hp_level)site->level;
    entry->text[0] = '\0';

    const char *at = site->format;
    if (hp_priv_log_match(at, site->types) == HP_PRIV_LOG_MATCHES) {
        for (struct hp_priv_log_conversion found; *(found = hp_priv_log_find(at)).start;
             at = found.letter + 1) {
            append_literal(&text, at, found.start, is_line);
            convert(&text, &found, &arguments);
        }
    } else {
        append(&text, "[a format that the log does not support] ");
    }
    append_literal(&text, at, at + strlen(at), is_line);
    if (text.wanted >= sizeof entry->text)
        memcpy(entry->text + sizeof entry->text - sizeof CUT_MARK, CUT_MARK, sizeof CUT_MARK);
}
