/* What can change while the trader runs. settings.ini describes each key. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "orders/risk.h"
#include "strategies/strategy.h"

struct settings {
    struct limits limits;
    uint64_t strategy[MAX_STRATEGY_SETTINGS];
    uint64_t silence_ms;
    uint64_t version; /* of the file */
    struct sections sections;
};

_Static_assert(!offsetof(struct settings, limits.usual), "a recorded section relies on it");

/* All that comes before the sections is numbers of 64 bits. */
#define SETTINGS_WORDS (offsetof(struct settings, sections) / sizeof(uint64_t))

#endif
