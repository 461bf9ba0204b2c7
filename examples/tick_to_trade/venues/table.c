#include "venues/table.h"
#include "venues/nasdaq/nasdaq.h"

const struct feed_format *const feed_formats[] = {&nasdaq_feed, NULL};
const struct order_protocol *const order_protocols[] = {&ouch42_protocol, &ouch50_protocol, NULL};

const char feed_format_names[] = "nasdaq";
const char order_protocol_names[] = "ouch42|ouch50";
const char user_help[] = "to log in as; the password is $SOUP_PASSWORD";
