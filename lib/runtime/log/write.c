/* The log's hot half. */
#include "base/bits.h"
#include "base/fail.h"
#include "runtime/log/format.h"

#include <stdarg.h>

/* A site's note on an argument: its kind in the low bits, and above them a string's limit. */
#define KIND_BITS 3
#define LIMIT_FROM_STAR (UINT16_MAX >> KIND_BITS)

/* One above the longest string kept, so that a longer one can be told from it. */
#define NO_LIMIT (HP_LOG_MAX_STRING_BYTES + 1)

static size_t capacity_of(const struct hp_log_opts *opts)
{
    return opts && opts->capacity_bytes ? opts->capacity_bytes : (size_t)1 << 20;
}

size_t hp_log_footprint(const struct hp_log_opts *opts)
{
    return hp_msgring_footprint(MAX_RECORD_BYTES, capacity_of(opts));
}

int hp_log_init(struct hp_log *log, struct hp_arena *arena, const struct hp_clock *clock,
                const struct hp_log_opts *opts, struct hp_error *err)
{
    if (!clock)
        return hp_priv_invalid(err, "a log needs a clock");
    log->clock = clock;
    log->dropped_reported = 0;
    return hp_msgring_init(&log->ring, arena, MAX_RECORD_BYTES, capacity_of(opts), err);
}

static void note_argument(struct hp_priv_log_site *site, uint32_t *count, unsigned note)
{
    if (*count < HP_LOG_MAX_ARGUMENTS)
        __atomic_store_n(&site->arguments[*count], (uint16_t)note, __ATOMIC_RELAXED);
    ++*count;
}

/* Threads that get here together store the same values. */
HP_COLD __attribute__((noinline)) static uint32_t learn_site(struct hp_priv_log_site *site,
                                                             const char *format)
{
    uint32_t count = 0;
    uint32_t flags = SITE_READY | SITE_FIXED_SIZE;
    struct conversion found;
    for (const char *at = format; hp_priv_log_find_conversion(at, &found); at = found.end) {
        bool star_precision = found.precision == STAR_PRECISION;
        unsigned limit = star_precision ? LIMIT_FROM_STAR
                                        : (unsigned)min_u64((unsigned)found.precision, NO_LIMIT);
        for (int stars = found.star_width + star_precision; stars; stars--)
            note_argument(site, &count, ARGUMENT_INT);
        if (found.kind != ARGUMENT_NONE)
            note_argument(site, &count,
                          found.kind | (found.kind == ARGUMENT_STRING ? limit << KIND_BITS : 0));
        if (found.kind == ARGUMENT_STRING || found.kind == ARGUMENT_LONG_DOUBLE)
            flags &= ~SITE_FIXED_SIZE;
        if (found.kind == ARGUMENT_UNSUPPORTED)
            flags |= SITE_UNSUPPORTED;
    }
    bool supported = !(flags & SITE_UNSUPPORTED) && count <= HP_LOG_MAX_ARGUMENTS;
    uint32_t state = supported ? flags | count : SITE_READY | SITE_FIXED_SIZE | SITE_UNSUPPORTED;
    __atomic_store_n(&site->format, format, __ATOMIC_RELAXED);
    __atomic_store_n(&site->state, state, __ATOMIC_SEQ_CST);
    return state;
}

static inline uint64_t take_word(unsigned kind, va_list *args)
{
    uint64_t word;
    if (kind == ARGUMENT_INT) {
        word = (uint64_t)va_arg(*args, int);
    } else if (kind == ARGUMENT_DOUBLE) {
        double real = va_arg(*args, double);
        memcpy(&word, &real, sizeof word);
    } else {
        word = va_arg(*args, uint64_t);
    }
    return word;
}

/* Returns the bytes that the string takes, and copies it unless to is NULL. */
static size_t copy_string(unsigned char *to, const char *text, size_t limit)
{
    text = text ? text : "(null)";
    uint64_t found = strnlen(text, limit);
    uint64_t length = min_u64(found, HP_LOG_MAX_STRING_BYTES);
    if (to) {
        char *copy = (char *)to + sizeof length;
        memcpy(to, &length, sizeof length);
        memcpy(copy, text, length);
        copy[length] = '\0';
        if (found > length)
            memcpy(copy + length - CUT_MARK_BYTES, CUT_MARK, sizeof CUT_MARK);
    }
    return sizeof length + round_up(length + 1, 8);
}

/* Returns the bytes that the arguments take, and copies them unless to is NULL. */
static size_t copy_any(unsigned char *to, const struct hp_priv_log_site *site, uint32_t count,
                       va_list *args)
{
    size_t used = 0;
    uint64_t word = 0;
    for (uint32_t i = 0; i < count; i++) {
        unsigned note = __atomic_load_n(&site->arguments[i], __ATOMIC_RELAXED);
        unsigned kind = note & ((1u << KIND_BITS) - 1);
        if (kind == ARGUMENT_STRING) {
            /* A negative star, which means no precision, is a huge number here. */
            size_t limit =
                note >> KIND_BITS == LIMIT_FROM_STAR ? min_u64(word, NO_LIMIT) : note >> KIND_BITS;
            used += copy_string(to ? to + used : NULL, va_arg(*args, const char *), limit);
        } else if (kind == ARGUMENT_LONG_DOUBLE) {
            long double real = va_arg(*args, long double);
            if (to)
                memcpy(to + used, &real, sizeof real);
            used += sizeof real;
        } else {
            word = take_word(kind, args);
            if (to)
                memcpy(to + used, &word, sizeof word);
            used += sizeof word;
        }
    }
    return used;
}

void hp_priv_log_write(struct hp_log *log, struct hp_priv_log_site *site, const char *format, ...)
{
    uint64_t ticks = hp_clock_ticks(log->clock);
    uint32_t state = __atomic_load_n(&site->state, __ATOMIC_SEQ_CST);
    if (HP_UNLIKELY(!state))
        state = learn_site(site, format);

    uint32_t count = state & SITE_COUNT_MASK;
    size_t size_bytes = sizeof(struct record) + count * sizeof(uint64_t);
    va_list args;
    if (!(state & SITE_FIXED_SIZE)) {
        va_start(args, format);
        size_bytes = sizeof(struct record) + copy_any(NULL, site, count, &args);
        va_end(args);
    }

    void *room;
    if (HP_UNLIKELY(hp_msgring_reserve(&log->ring.producer, size_bytes, &room) != HP_ROOM_OK))
        return;
    struct record *record = room;
    uint64_t *words = (uint64_t *)(record + 1);
    *record = (struct record){ticks, site};
    va_start(args, format);
    if (state & SITE_FIXED_SIZE)
        for (uint32_t i = 0; i < count; i++)
            words[i] = take_word(__atomic_load_n(&site->arguments[i], __ATOMIC_RELAXED), &args);
    else
        copy_any((unsigned char *)words, site, count, &args);
    va_end(args);
    hp_msgring_commit(&log->ring.producer, size_bytes);
}
