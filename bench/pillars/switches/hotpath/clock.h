/* Without the pillar "tsc", every stamp is a call of clock_gettime(). */
#ifndef PILLAR_CLOCK_H
#define PILLAR_CLOCK_H

#include_next <hotpath/clock.h>

__typeof__(hp_clock_init) pillar_clock_init;
#define hp_clock_init pillar_clock_init

#endif
