/* The frames at one address of a program: its function, and those inlined there. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include "tool/common/stacks.h"

#include <elfutils/libdwfl.h>

struct frames {
    struct frame *items; /* innermost first; the caller frees them */
    size_t count;
};

/* The frames' strings are kept in *names, a tree for tsearch() that holds each once. */
struct frames symbols_find(Dwfl_Module *module, uint64_t address, void **names);

#endif
