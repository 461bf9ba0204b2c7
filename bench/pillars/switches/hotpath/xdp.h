/* Without the pillar "tuning", AF_XDP has half the frames. */
#ifndef PILLAR_XDP_H
#define PILLAR_XDP_H

#include_next <hotpath/xdp.h>

__typeof__(hp_xdp_open) pillar_xdp_open;
#define hp_xdp_open pillar_xdp_open

#endif
