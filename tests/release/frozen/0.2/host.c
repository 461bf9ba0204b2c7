#include "../0.1/check.h"

#include <hotpath/counters.h>
#include <hotpath/placement.h>

int main(void)
{
    struct hp_placement placement = {.hot = {{0}}};
    OK(hp_placement_complete(&placement, NULL, &err));
    CHECK(hp_cpuset_count(&placement.housekeeping) > 0);

    struct hp_counters counters;
    struct hp_counter *table;
    OK(hp_counters_create(&counters, "frozen", NULL, &err));
    OK(hp_counters_add(&counters, "table", HP_COUNTER_POOL, &table, &err));
    hp_counter_set_usage(table, 1, 3, 2);
    hp_counters_destroy(&counters);
    return 0;
}
