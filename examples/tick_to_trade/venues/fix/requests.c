#include "venues/fix/requests.h"
#include "common/units.h"

static unsigned char *put_id(unsigned char *at, uint64_t id)
{
    hex_write(at, id);
    return at + HEX_BYTES;
}

/* A quantity includes what the order has filled already. */
static unsigned char *put_order(unsigned char *at, const struct fix_writer *writer,
                                const struct order *order)
{
    at = fix_put_symbol(FIX_PUT(at, "55="), order->symbol);
    at = fix_put_char(FIX_PUT(at, "54="), order->side == BID ? '1' : order->is_short ? '5' : '2');
    at = fix_put_now(FIX_PUT(at, "60="), writer);
    return fix_put_number(FIX_PUT(at, "38="), (uint64_t)order->shares + order->filled);
}

static unsigned char *put_terms(unsigned char *at, const struct fix_config *config,
                                const struct fix_request *request)
{
    const struct order *order = request->order;
    uint32_t seconds = order->time_in_force_s;
    bool expires = seconds != IMMEDIATE_OR_CANCEL && seconds < MARKET_HOURS;
    at = fix_put_price(FIX_PUT(at, "40=2\00144="), order->price);
    at = fix_put_char(FIX_PUT(at, "59="), expires                   ? '6'
                                          : !seconds                ? '3'
                                          : seconds == MARKET_HOURS ? '0'
                                                                    : '5');
    if (expires)
        at = fix_put_time(FIX_PUT(at, "126="), request->wall_ns + seconds * NS_PER_S);
    at = fix_put_part(at, &config->order);
    return order->is_short ? fix_put_part(at, &config->short_sale) : at;
}

static unsigned char *put_cancel_ids(unsigned char *at, const struct fix_request *request)
{
    const size_t digits = FIX_CANCEL_ID_BYTES - HEX_BYTES - 1;
    unsigned char number[HEX_BYTES];
    hex_write(number, request->number);
    at = FIX_PUT(fix_put_bytes(fix_put_char(at, 'C'), number + HEX_BYTES - digits, digits), "41=");
    return request->foreign_id.size
               ? fix_put_bytes(at, request->foreign_id.data, request->foreign_id.size)
               : put_id(at, request->order->id);
}

size_t fix_write_request(struct fix_writer *writer, const struct fix_config *config,
                         unsigned char *room, const struct fix_request *request)
{
    static const char types[] = {
        [REQUEST_ENTER] = 'D', [REQUEST_REPLACE] = 'G', [REQUEST_CANCEL] = 'F'};
    const struct order *order = request->order;
    unsigned char *at =
        fix_begin(writer, room, types[order->request], request->number, request->wall_ns);
    at = put_id(FIX_PUT(at, "11="), order->id);
    if (order->request == REQUEST_CANCEL) {
        at = put_order(put_cancel_ids(at, request), writer, order);
        return fix_finish(room, fix_put_part(at, &config->cancel));
    }
    if (order->request == REQUEST_REPLACE)
        at = put_id(FIX_PUT(at, "41="), order->old_id);
    at = put_terms(put_order(at, writer, order), config, request);
    if (request->note.size)
        at = fix_put_bytes(FIX_PUT(at, "58="), request->note.data, request->note.size);
    return fix_finish(room, at);
}
