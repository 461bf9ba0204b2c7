/* `exchange write`: a day as a file. Nasdaq's is a BinaryFILE, and IEX's a capture. */
#ifndef DAY_FILE_H
#define DAY_FILE_H

#include "feed/source.h"

/* Takes up to count messages from the source. A path of "-" is standard output. */
int day_file_write(const struct source_options *options, const char *path, uint64_t count,
                   struct hp_error *err);

#endif
