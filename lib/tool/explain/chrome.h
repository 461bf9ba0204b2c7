/* The findings and the events, as Chrome's trace JSON. */
#ifndef CHROME_H
#define CHROME_H

#include "tool/common/causes.h"

void write_chrome_trace(FILE *out, const struct explanation *explanation, const struct run *run);

#endif
