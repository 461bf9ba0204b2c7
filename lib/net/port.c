#include <hotpath/port.h>

#include "os/os.h"

void hp_port_read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    _Static_assert(HP_COUNT_UNKNOWN == UINT64_MAX, "set below as bytes");
    memset(counters, 0xFF, sizeof *counters);
    counters->received = port->received;
    counters->sent = port->sends[HP_SEND_SENT] + port->sends[HP_SEND_QUEUED];
    counters->send_full = port->sends[HP_SEND_FULL];
    counters->send_failed = port->sends[HP_SEND_FAILED];
    if (port->ops->read_counters)
        port->ops->read_counters(port, counters);
}

int hp_port_check(struct hp_port *port, struct hp_error *err)
{
    return port->ops->check ? port->ops->check(port, err) : 0;
}

void hp_port_close(struct hp_port *port)
{
    if (port && hp_priv_is_mapped(port) && port->ops && port->ops->close)
        port->ops->close(port);
}
