/* Order entry over FIX 4.2 and 4.4, as the initiator. */
#ifndef FIX_H
#define FIX_H

#include "venues/venue.h"

extern const struct order_protocol fix42_protocol, fix44_protocol;

#endif
