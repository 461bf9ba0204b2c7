#include "runtime/log/format.h"

#include <string.h>

#define DIGITS "0123456789"
#define MAX_CONVERSION_BYTES 31

static int take_precision(const char **at)
{
    if (**at != '.')
        return NO_PRECISION;
    if (*++*at == '*') {
        ++*at;
        return STAR_PRECISION;
    }
    int precision = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        if (precision <= HP_LOG_MAX_TEXT_BYTES)
            precision = precision * 10 + (**at - '0');
    return precision;
}

static enum argument_kind kind_of(char letter, char modifier)
{
    if (!letter)
        return ARGUMENT_UNSUPPORTED;
    if (strchr("diouxX", letter))
        return !modifier || modifier == 'h' ? ARGUMENT_INT : ARGUMENT_LONG;
    if (strchr("aAeEfFgG", letter))
        return modifier == 'L' ? ARGUMENT_LONG_DOUBLE : ARGUMENT_DOUBLE;
    switch (modifier ? 0 : letter) {
    case '%':
        return ARGUMENT_NONE;
    case 'c':
        return ARGUMENT_INT;
    case 'p':
        return ARGUMENT_POINTER;
    case 's':
        return ARGUMENT_STRING;
    default:
        return ARGUMENT_UNSUPPORTED;
    }
}

bool hp_priv_log_find_conversion(const char *text, struct conversion *conversion)
{
    const char *at = conversion->start = strchr(text, '%');
    if (!at)
        return false;
    at += 1 + strspn(at + 1, "-+ #0'");
    conversion->star_width = *at == '*';
    at += conversion->star_width ? 1 : strspn(at, DIGITS);
    conversion->precision = take_precision(&at);

    size_t modifiers = strspn(at, "hljztL");
    conversion->kind = kind_of(at[modifiers], (char)(modifiers ? at[0] : 0));
    conversion->end = at + modifiers + (at[modifiers] != '\0');
    if (conversion->end - conversion->start > MAX_CONVERSION_BYTES)
        conversion->kind = ARGUMENT_UNSUPPORTED;
    return true;
}
