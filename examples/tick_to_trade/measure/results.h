/* All that a trader counted, as JSON. */
#ifndef RESULTS_H
#define RESULTS_H

#include "measure/measured.h"
#include "measure/stages.h"

#include <hotpath/affinity.h>

/* usage is the hot thread's, from before and after its loop. */
json_t *results_collect(const struct measured *measured, const struct stages *stages,
                        const struct hp_thread_usage usage[2]);

#endif
