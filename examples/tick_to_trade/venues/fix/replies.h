/* Turns FIX's reports and rejects into replies. All hot.
 *
 * A message may leave out what an earlier one said, so the reader remembers a little. Each table
 * keeps the latest entries only. What it has forgotten makes an order look like somebody else's, or
 * a fill unknown, and either halts trading.
 */
#ifndef FIX_REPLIES_H
#define FIX_REPLIES_H

#include "venues/fix/requests.h"

HP_BEGIN_DECLS

#define FIX_KEPT_REQUESTS 4096
#define FIX_KEPT_ORDER_IDS 4096
#define FIX_KEPT_REPORTS 1024
#define FIX_KEPT_CORRECTIONS 256
#define FIX_KEPT_FOREIGN 256
#define FIX_KEPT_REASONS 32

struct fix_reader {
    /* A session's or a business reject names only the number of the message that it refuses. */
    struct fix_sent {
        uint64_t id;
        uint32_t number;
        bool is_cancel;
    } sent[FIX_KEPT_REQUESTS];

    /* By their hashes: our id for an OrderID, and the fill that a correction's ExecID stands for.
     */
    struct fix_pair {
        uint64_t key, value;
    } order_ids[FIX_KEPT_ORDER_IDS], corrections[FIX_KEPT_CORRECTIONS];

    uint64_t filled[FIX_KEPT_ORDER_IDS]; /* twice an order's id, plus 1 once it is filled in full */
    uint64_t reports[FIX_KEPT_REPORTS];  /* to know one that comes again under another number */

    /* The ClOrdIDs of open orders that are not ours, to cancel them by. */
    size_t foreign_count;
    struct fix_foreign {
        uint64_t id;
        uint8_t size;
        unsigned char text[55];
    } foreign[FIX_KEPT_FOREIGN];

    size_t reason_count;
    struct fix_reason {
        uint64_t reason;
        char text[72];
    } reasons[FIX_KEPT_REASONS];
};

static inline void fix_note_sent(struct fix_reader *reader, uint64_t number,
                                 const struct order *order)
{
    struct fix_sent *sent = &reader->sent[number % FIX_KEPT_REQUESTS];
    sent->id = order->id;
    sent->number = (uint32_t)number;
    sent->is_cancel = order->request == REQUEST_CANCEL;
}

/* For any message that is not the session layer's own. One that is not about an order is a notice,
 * and one that lacks a field that it needs is unreadable. The caller sets session and number.
 */
void fix_read_reply(struct fix_reader *reader, const struct fix_message *message,
                    struct reply *reply);

/* Learns what there is to learn from a reply, which an earlier run may have read. */
void fix_recall(struct fix_reader *reader, const struct reply *reply);

/* For a new day, on which the venue may use its ids again. */
void fix_forget(struct fix_reader *reader);

/* It has no bytes if the reader does not know that order. */
struct span fix_foreign_id(const struct fix_reader *reader, uint64_t id);

void fix_explain(const struct fix_reader *reader, uint64_t reason, char text[MAX_REASON_BYTES]);

HP_END_DECLS

#endif
