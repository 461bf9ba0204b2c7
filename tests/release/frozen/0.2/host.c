#include "../0.1/check.h"

#include <hotpath/placement.h>

int main(void)
{
    struct hp_placement placement = {.hot = {{0}}};
    OK(hp_placement_complete(&placement, NULL, &err));
    CHECK(hp_cpuset_count(&placement.housekeeping) > 0);
    return 0;
}
