/* Applying a struct hp_socket_opts to open sockets, and reading back what the kernel made of it. */
#ifndef HP_LIB_PORT_SOCKET_OPTIONS_H
#define HP_LIB_PORT_SOCKET_OPTIONS_H

#include <hotpath/socket.h>

#include "net/udp.h"

/* Fills in the defaults. Returns 0 or -EINVAL. */
int hp_priv_socket_choose(struct hp_socket_opts *chosen, const struct hp_socket_opts *opts,
                          struct hp_error *err);

int hp_priv_socket_apply(const struct hp_priv_udp_sockets *sockets, const struct hp_routes *routes,
                         const struct hp_socket_opts *opts, struct hp_socket_info *info,
                         struct hp_error *err);

#endif
