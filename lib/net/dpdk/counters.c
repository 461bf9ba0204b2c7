/* A driver reports 0 for what it does not count, which must not read as "none lost". */
#include "net/dpdk/dpdk.h"

/* Those that count the packets that found the ring full, or whose sender is told instead. Virtio's
 * and most virtual functions' do neither.
 */
static bool counts_misses(const char *driver)
{
    static const char *const drivers[] = {
        "mlx5_pci",  "net_bnxt", "net_cxgbe", "net_e1000_em", "net_e1000_igb", "net_ena",
        "net_enic",  "net_i40e", "net_iavf",  "net_ice",      "net_igc",       "net_ixgbe",
        "net_memif", "net_qede", "net_ring",  "net_sfc_efx",  "net_vmxnet3"};
    for (size_t i = 0; i < RTE_DIM(drivers); i++)
        if (!strcmp(driver, drivers[i]))
            return true;
    return false;
}

void hp_priv_dpdk_read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    const struct dpdk_port *self = (struct dpdk_port *)port;
    const char *driver = hp_priv_dpdk_driver(self);
    struct rte_eth_stats stats;
    counters->rx_malformed = self->malformed;
    counters->rx_other = self->other;
    if (!strstr(driver, "net_af_") && strcmp(driver, "net_tap") != 0)
        counters->send_kicks = 0;
    if (rte_eth_stats_get(self->id, &stats) || !strcmp(driver, "net_af_packet"))
        return;

    uint64_t id;
    uint64_t at_the_wire = 0;
    if (!rte_eth_xstats_get_id_by_name(self->id, "rx_phy_discard_packets", &id))
        rte_eth_xstats_get_by_id(self->id, &id, &at_the_wire, 1);
    counters->rx_no_buffer = stats.rx_nombuf;
    counters->send_dropped = stats.oerrors;
    if (counts_misses(driver) || stats.imissed)
        counters->rx_ring_full = stats.imissed;
    if (counts_misses(driver) || stats.ierrors)
        counters->rx_dropped = stats.ierrors + at_the_wire;
}
