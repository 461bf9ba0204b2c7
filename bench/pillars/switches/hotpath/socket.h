/* Without the pillar "tuning", sockets keep the kernel's default buffers. */
#ifndef PILLAR_SOCKET_H
#define PILLAR_SOCKET_H

#include_next <hotpath/socket.h>

__typeof__(hp_socket_open) pillar_socket_open;
#define hp_socket_open pillar_socket_open

#endif
