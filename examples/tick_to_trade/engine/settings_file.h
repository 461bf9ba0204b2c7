/* The settings' built-in values, and their INI file. */
#ifndef SETTINGS_FILE_H
#define SETTINGS_FILE_H

#include "common/cli.h"
#include "engine/sections.h"
#include "engine/settings.h"
#include "venues/venue.h"

struct settings settings_initial(const struct strategy *strategy);

/* Reads the files in turn. Changes the keys that they have, or on any error nothing; err then names
 * the line. Then it applies the assignments, each of which is SECTION.NAME=VALUE.
 *
 * The symbols' sections are made afresh, so that a locate which is taken out of a file is gone.
 * The caller must free both the old ones and the new, with sections_free(). The venue's
 * keys are added to venue, or passed over if that is NULL.
 */
int settings_load(struct settings *settings, const struct strategy *strategy,
                  const struct cli_list *paths, const struct cli_list *assignments,
                  struct venue_settings *venue, struct hp_error *err);

#define SETTING_NAME_BYTES 256

/* Writes the SECTION.NAME of that word of the settings. False if the strategy leaves it unused. */
bool settings_name(const struct strategy *strategy, size_t word, char name[SETTING_NAME_BYTES]);

/* The key for that word of a struct symbol_limits. */
#define SYMBOL_LIMIT_WORDS (sizeof(struct symbol_limits) / sizeof(uint64_t))
const char *symbol_limit_name(size_t word);

#endif
