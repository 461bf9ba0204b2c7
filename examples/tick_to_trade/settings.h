/* What can change while the trader runs, and its INI file. settings.ini describes each key. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "orders/risk.h"
#include "strategies/strategy.h"

struct settings {
    struct limits limits;
    struct strategy strategy;
    uint64_t silence_ms;
    uint64_t version; /* of the file */
};

/* Wide enough to refuse nothing that the demo does. */
extern const struct settings demo_settings;

/* Changes the keys that the file has, or on any error nothing; err then names the line. */
int settings_load(struct settings *settings, const char *path, struct hp_error *err);

#endif
