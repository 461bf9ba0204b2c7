/* FIX messages as text, with | for the separator. */
#ifndef FIX_TEXTS_H
#define FIX_TEXTS_H

#include "test.h"

#include "venues/fix/parse.h"

static inline void swap_bytes(char *text, size_t size, char from, char to)
{
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(text[i] == from ? to : text[i]);
}

/* Puts a length and a sum round a body such as "35=0|", with none of the code under test. */
static inline struct span framed(const char *body)
{
    static char text[2048];
    unsigned sum = 0;
    size_t size = (size_t)snprintf(text, sizeof text - 8, "8=FIX.4.2|9=%zu|%s", strlen(body), body);
    swap_bytes(text, size, '|', SOH);
    for (size_t i = 0; i < size; i++)
        sum += (unsigned char)text[i];
    snprintf(text + size, 8, "10=%03u\001", sum % 256);
    return (struct span){(unsigned char *)text, size + 7};
}

#endif
