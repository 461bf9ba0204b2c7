/* What `hotpath top` and `hotpath use` show of a trader.
 *
 * A tick counts only in the trader's own fields. Each hot thread copies those that it owns to
 * the published counters: every 10 ms while idle, and every 250 ms while busy.
 */
#ifndef DASHBOARD_H
#define DASHBOARD_H

#include "measure/measured.h"
#include "measure/stages.h"

#include <hotpath/counters.h>

#define DASHBOARD_PANEL_COUNTERS 20

struct dashboard {
    struct panel {
        HP_ALIGNED(HP_APART_BYTES) uint64_t copied_ns;
        struct hp_counter *counters[DASHBOARD_PANEL_COUNTERS];
    } feed, orders;
    int64_t profit, exposure; /* for the housekeeper, which reads them atomically */
    struct hp_counters published;
    const struct measured *measured; /* NULL unless it is open */
};

/* Also makes the stages' histograms, which lie in the published memory. */
int dashboard_open(struct dashboard *dashboard, const struct measured *measured,
                   struct stages *stages, struct hp_error *err);

/* Hot, on the thread that owns the feed, the books and the port. */
void dashboard_show_feed(struct dashboard *dashboard, uint64_t now_ns, bool idle);

/* Hot, on the thread that owns the gateway. The second updates only profit and exposure, at once.
 */
void dashboard_show_orders(struct dashboard *dashboard, uint64_t now_ns, bool idle);
void dashboard_show_ledger(struct dashboard *dashboard);

/* Once the hot threads have ended, and before the port closes. Leaves the final totals. */
void dashboard_close(struct dashboard *dashboard);

#endif
