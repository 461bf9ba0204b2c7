/* The venues that this program has. */
#ifndef VENUE_TABLE_H
#define VENUE_TABLE_H

#include "venues/venue.h"

/* Each ends with NULL, and its first entry is the default. */
extern const struct feed_format *const feed_formats[];
extern const struct order_protocol *const order_protocols[];

/* For the command line: their names in the same order, and where the protocols find a password. */
extern const char feed_format_names[], order_protocol_names[], user_help[];

#define MARKET_OPTION(index, help)                                                                 \
    {                                                                                              \
        "market", feed_format_names, help, .choice = (index)                                       \
    }

#endif
