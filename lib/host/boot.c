#include "host/boot.h"

#include <string.h>

#define SPACES " \t\n"

/* A space between quotes is part of the word. */
static const char *end_of_word(const char *at)
{
    for (bool quoted = false; *at && (quoted || !strchr(SPACES, *at)); at++)
        quoted ^= *at == '"';
    return at;
}

/* Returns what follows "parameter=", or NULL. In a name, a hyphen stands for an underscore. */
static const char *value_in(const char *word, const char *parameter)
{
    for (word += *word == '"'; *parameter; word++, parameter++)
        if ((*word == '-' ? '_' : *word) != *parameter)
            return NULL;
    return *word == '=' ? word + 1 + (word[1] == '"') : NULL;
}

const char *hp_priv_boot_value(const char *line, const char *parameter, int *length)
{
    const char *last = NULL;
    for (const char *end; *(line += strspn(line, SPACES)); line = end) {
        end = end_of_word(line);
        /* The rest is for init. */
        if (end - line == 2 && !strncmp(line, "--", 2))
            break;
        const char *value = value_in(line, parameter);
        if (value) {
            last = value;
            *length = (int)(end - value) - (end > value && end[-1] == '"');
        }
    }
    return last;
}
