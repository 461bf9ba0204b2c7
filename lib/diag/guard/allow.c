/* Apart from the rest, so that a plugin which only allows calls links no allocator hooks. */
#include <hotpath/guard.h>

#include "os/guard_calls.h"

void hp_guard_allow_begin(void)
{
    const struct hp_priv_guard_calls *calls = working_guard();
    if (calls)
        ++*calls->allowances();
}

void hp_guard_allow_end(void)
{
    const struct hp_priv_guard_calls *calls = working_guard();
    unsigned *allowances = calls ? calls->allowances() : NULL;
    if (allowances && *allowances)
        --*allowances;
}
