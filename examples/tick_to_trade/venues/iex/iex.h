/* IEX: DEEP 1.0x over IEX-TP. */
#ifndef IEX_H
#define IEX_H

#include "venues/venue.h"

extern const struct feed_format iex_feed;

#endif
