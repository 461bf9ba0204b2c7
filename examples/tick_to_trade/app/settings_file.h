/* The settings' built-in values, and their INI file. */
#ifndef SETTINGS_FILE_H
#define SETTINGS_FILE_H

#include "common/cli.h"
#include "settings.h"

struct settings settings_initial(const struct strategy *strategy);

/* Reads the files in turn. Changes the keys that they have, or on any error nothing; err then names
 * the line.
 */
int settings_load(struct settings *settings, const struct strategy *strategy,
                  const struct cli_list *paths, struct hp_error *err);

#endif
