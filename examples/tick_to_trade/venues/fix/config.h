/* A broker's settings for FIX, as the fields that they put in our messages. */
#ifndef FIX_CONFIG_H
#define FIX_CONFIG_H

#include "venues/fix/write.h"

HP_BEGIN_DECLS

#define FIX_NAME_BYTES 65

struct fix_config {
    char sender[FIX_NAME_BYTES], target[FIX_NAME_BYTES];
    uint64_t heartbeat_s;
    uint64_t first_number; /* the least for our next message */
    bool resets_daily;
    struct fix_part header, logon;
    struct fix_part order, short_sale; /* of a new order and a replacement */
    struct fix_part cancel;
};

/* Cold. The sender is the user unless the settings name one. The password is $FIX_PASSWORD. */
int fix_config_read(struct fix_config *config, bool is_44, const char *user,
                    const struct venue_settings *settings, struct hp_error *err);

HP_END_DECLS

#endif
