/* A tap as a housekeeper's task. */
#include <hotpath/housekeeper.h>
#include <hotpath/pcap.h>

static int drain(void *tap, struct hp_error *err)
{
    return hp_pcap_drain(tap, NULL, err);
}

int hp_housekeeper_add_tap(struct hp_housekeeper *keeper, struct hp_port *tap, struct hp_error *err)
{
    return hp_housekeeper_add(keeper, &(struct hp_task){"tap", tap, .run = drain}, err);
}
