/* For one_way.h. Every subject has room for SLOTS items in all. */
#include "ring_item.h"

#define PACED_CASE "fanin.paced"
#define STREAM_CASE "fanin.stream"
#define LANES 4
