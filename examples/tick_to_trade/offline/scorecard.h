/* How a backtest went: its fees, its drawdown, its summary and its files. */
#ifndef SCORECARD_H
#define SCORECARD_H

#include "offline/backtest.h"
#include "offline/playback.h"

#define MAX_SERIES_ROWS 4096

/* Fees are finer than prices, so money here is in millionths of a dollar. */
__extension__ typedef __int128 micros;

struct scorecard {
    const struct playback *playback;
    const struct backtest_options *options;
    const struct ledger *ledger;
    FILE *fills; /* or NULL */
    int64_t fee, rebate;
    micros fees, traded;
    micros peak, drawdown; /* of the profit after fees */
    int64_t peak_exposure;
    uint64_t orders_entered, orders_filled;
    uint64_t shares[2];   /* taken, and made */
    uint64_t feed_end_ns; /* the requests that are then on their way arrive later */

    /* Rows are evenly spaced. When there are too many, every second one is dropped. */
    uint64_t next_row_ns, row_spacing_ns;
    size_t row_count;
    struct series_row {
        uint64_t time_ns;
        int64_t profit, exposure;
        micros fees;
    } rows[MAX_SERIES_ROWS + 1];
};

/* Makes the folder, and removes an earlier backtest's results, so that they cannot pass for those
 * of one that fails.
 */
int scorecard_prepare_folder(const struct backtest_options *options, struct hp_error *err);

/* Once the file of decisions has been made, refuses it if it has the place of a result. */
int scorecard_check_decisions(const struct backtest_options *options, const char *decisions,
                              struct hp_error *err);

int scorecard_open(struct scorecard *card, const struct playback *playback,
                   const struct backtest_options *options, struct hp_error *err);

/* is_first says whether it is the first fill of its order. */
void scorecard_on_fill(struct scorecard *card, const struct reply *fill, bool is_first);

/* Before each thing that happens and after each fill, with the venue's time. */
void scorecard_on_time(struct scorecard *card, uint64_t now_ns);

void scorecard_end(struct scorecard *card, uint64_t now_ns);

/* Prints the summary and writes the files, which say so if rc is an error. Returns rc if it is one,
 * or else any error in writing.
 */
int scorecard_close(struct scorecard *card, FILE *out, int rc, struct hp_error *err);

#endif
