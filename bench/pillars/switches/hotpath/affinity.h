/* Without the pillar "affinity", threads run where the scheduler likes. */
#ifndef PILLAR_AFFINITY_H
#define PILLAR_AFFINITY_H

#include_next <hotpath/affinity.h>

__typeof__(hp_thread_start) pillar_thread_start;
__typeof__(hp_thread_confine) pillar_thread_confine;
__typeof__(hp_thread_verify) pillar_thread_verify;
#define hp_thread_start pillar_thread_start
#define hp_thread_confine pillar_thread_confine
#define hp_thread_verify pillar_thread_verify

#endif
