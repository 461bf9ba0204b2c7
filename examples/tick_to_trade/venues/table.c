#include "venues/table.h"
#include "venues/fix/fix.h"
#include "venues/iex/iex.h"
#include "venues/nasdaq/nasdaq.h"

const struct feed_format *const feed_formats[] = {&nasdaq_feed, &iex_feed, NULL};
const struct order_protocol *const order_protocols[] = {&ouch42_protocol, &ouch50_protocol,
                                                        &fix42_protocol, &fix44_protocol, NULL};

const char feed_format_names[] = "nasdaq|iex";
const char order_protocol_names[] = "ouch42|ouch50|fix42|fix44";
const char user_help[] = "to log in as; the password is $SOUP_PASSWORD or $FIX_PASSWORD";
