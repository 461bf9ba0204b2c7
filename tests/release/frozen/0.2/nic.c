#include "../0.1/check.h"

#include <hotpath/socket.h>

int main(void)
{
    const struct hp_line line = {{0x7F000001, 26510}, 0};
    struct hp_port *port;
    set_up(hp_socket_footprint(NULL));
    OK(hp_socket_open(&port, &arena, &(struct hp_routes){.lines = &line, .line_count = 1}, NULL,
                      &err));
    OK(hp_port_check(port, &err));
    hp_port_close(port);
    return 0;
}
