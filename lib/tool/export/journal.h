#ifndef EXPORT_JOURNAL_H
#define EXPORT_JOURNAL_H

#include <hotpath/error.h>

/* By its magic, whatever its name or state. */
bool is_journal(const char *path);

/* Prints it as CSV. Returns 0, or an error having printed the records before it. */
int export_journal(const char *path, struct hp_error *err);

#endif
