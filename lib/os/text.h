/* Finding lines, words and fields in the text of a file of /proc or /sys. Each takes NULL for the
 * text, so that a failed read needs no check of its own. None copies: a result points into the
 * text.
 */
#ifndef HP_LIB_OS_TEXT_H
#define HP_LIB_OS_TEXT_H

#include <stdbool.h>
#include <string.h>

/* NULL after the last. */
static inline const char *next_line(const char *text)
{
    const char *end = text ? strchr(text, '\n') : NULL;
    return end && end[1] ? end + 1 : NULL;
}

/* The word with this index, from 0, within the line; or NULL. */
static inline const char *word_at(const char *text, int index)
{
    if (!text)
        return NULL;
    for (text += strspn(text, " \t"); index > 0; index--) {
        text += strcspn(text, " \t\n");
        text += strspn(text, " \t");
    }
    return *text && *text != '\n' ? text : NULL;
}

/* The value in the first line of the form "key value", "key: value" or "key=value"; or NULL. */
static inline const char *field_value(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (; text; text = next_line(text))
        if (!strncmp(text, key, length) && text[length] && strchr(" \t:=", text[length]))
            return text + length + strspn(text + length, " \t:=");
    return NULL;
}

/* Words are separated by blanks or commas. */
static inline bool has_word(const char *text, const char *word)
{
    while (text && *text) {
        size_t length = strcspn(text, " \t,");
        if (length == strlen(word) && !strncmp(text, word, length))
            return true;
        text += length + !!text[length];
    }
    return false;
}

#endif
