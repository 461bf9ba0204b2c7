#include "net/drivers.h"

#include <string.h>

#define SINCE LINUX_VERSION

static const struct hp_priv_driver drivers[] = {
    {"bnxt_en", SINCE(4, 11), 0, false},
    {"bonding", 0, 0, false},
    {"bridge", 0, 0, false},
    {"e1000", 0, 0, false},
    {"e1000e", 0, 0, false},
    {"ena", SINCE(5, 6), 0, false},
    {"gve", SINCE(6, 4), SINCE(6, 4), false},
    {"i40e", SINCE(4, 13), SINCE(4, 20), false},
    {"iavf", 0, 0, false},
    {"ice", SINCE(5, 5), SINCE(5, 5), false},
    {"igb", SINCE(5, 10), SINCE(6, 14), true},
    {"igc", SINCE(5, 13), SINCE(5, 14), true},
    {"ixgbe", SINCE(4, 12), SINCE(4, 20), true},
    {"ixgbevf", SINCE(4, 17), 0, false},
    {"mlx4_en", SINCE(4, 8), 0, false},
    {"mlx5_core", SINCE(4, 9), SINCE(5, 3), false},
    {"nfp", SINCE(4, 10), SINCE(5, 18), false},
    {"qede", SINCE(4, 10), 0, false},
    {"r8169", 0, 0, false},
    {"sfc", SINCE(5, 5), 0, false},
    {"tg3", 0, 0, false},
    {"veth", SINCE(4, 19), 0, false},
    {"virtio_net", SINCE(4, 10), SINCE(6, 13), false},
    {"vmxnet3", SINCE(6, 6), 0, false},
};

const struct hp_priv_driver *hp_priv_find_driver(const char *name)
{
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
        if (!strcmp(drivers[i].name, name))
            return &drivers[i];
    return NULL;
}
