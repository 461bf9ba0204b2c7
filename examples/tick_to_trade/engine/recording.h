/* The records of --inputs, which is a journal: see docs/reference/formats.md.
 *
 * Besides its inputs, the engine hears two things from its driver: the time of each order, and
 * whether a request left. These answers are recorded too. Each comes before the input that led to
 * it, since an input is recorded only after its orders have left.
 */
#ifndef RECORDING_H
#define RECORDING_H

#include "engine/input.h"

#include <string.h>

#define RECORDING_MAGIC "HPIN"
#define RECORDING_VERSION 1

/* The kinds of record that are not inputs. */
enum {
    RECORD_RUN = 128, /* begins a run, and describes it in JSON */
    RECORD_ANSWER,    /* detail is an enum sending, or ANSWER_REFUSED */
    RECORD_END,
    RECORD_LOST,    /* the buffer was full, and the rest of the run is missing */
    RECORD_SECTION, /* a symbol's limits, which belong to the next settings */
};
#define ANSWER_REFUSED 255

struct record_head {
    char magic[4];
    uint8_t version;
    uint8_t kind, detail, reserved;
    uint64_t now_ns, fresh_ns;
};

/* The request that an answer is to, so that a replay can tell if it has decided otherwise. */
struct answered_request {
    uint64_t id, cause;
    char symbol[SYMBOL_BYTES];
    uint32_t shares, price, time_in_force_s;
    uint8_t request, side, is_short, reserved;
};

static inline struct answered_request answered_request_of(const struct order *order)
{
    struct answered_request request = {order->id,
                                       order->cause,
                                       "",
                                       order->shares,
                                       order->price,
                                       order->time_in_force_s,
                                       order->request,
                                       order->side,
                                       order->is_short,
                                       0};
    memcpy(request.symbol, order->symbol, SYMBOL_BYTES);
    return request;
}

#endif
