/* The orders of a run or a replay, as CSV. */
#ifndef DECISIONS_H
#define DECISIONS_H

#include "nasdaq/ouch.h"

#include <hotpath/error.h>

#include <stdio.h>

/* Opens the file and writes its header, unless path is NULL. */
int decisions_open(FILE **file, const char *path, struct hp_error *err);
void decisions_write(FILE *file, const struct order *order);

#endif
