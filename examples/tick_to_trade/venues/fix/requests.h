/* Orders, replacements and cancels in FIX. All hot. */
#ifndef FIX_REQUESTS_H
#define FIX_REQUESTS_H

#include "common/hex.h"
#include "venues/fix/config.h"

HP_BEGIN_DECLS

/* An order's ClOrdID is its id in hexadecimal. A cancel needs one of its own, so it adds a C and
 * five digits of its message's number. Both fit the 20 characters that IEX allows.
 */
#define FIX_CANCEL_ID_BYTES 20

/* The id of an order that is not ours is this plus a hash of its ClOrdID. */
#define FIX_FIRST_FOREIGN_ID (UINT64_C(1) << 55)

struct fix_request {
    const struct order *order;
    uint64_t number, wall_ns;
    struct span foreign_id; /* the ClOrdID of the order to cancel, if that is not ours */
    struct span note;       /* it goes as Text */
};

/* Writes a whole message in a room of FIX_ROOM_BYTES, and returns its size. */
size_t fix_write_request(struct fix_writer *writer, const struct fix_config *config,
                         unsigned char *room, const struct fix_request *request);

HP_END_DECLS

#endif
