/* Nasdaq: ITCH 5.0 over MoldUDP64 with GLIMPSE snapshots, and OUCH over SoupBinTCP. */
#ifndef NASDAQ_H
#define NASDAQ_H

#include "venues/venue.h"

extern const struct feed_format nasdaq_feed;
extern const struct order_protocol ouch42_protocol, ouch50_protocol;

/* Parts of nasdaq_feed. */
extern const struct snapshot_protocol glimpse_protocol;
extern const struct file_format binary_file_format;

#endif
