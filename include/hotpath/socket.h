/* The port back end on UDP sockets. It needs no privilege.
 *
 * Each line has a socket, so an empty receive costs one system call a line. All are plain libc
 * calls, which Onload and its kin can take over.
 *
 * hp_port_check() returns -ENOLINK if routes.iface, or the interface with a unicast line's address,
 * is down, has no carrier or has gone.
 */
#ifndef HP_SOCKET_H
#define HP_SOCKET_H

#include <hotpath/arena.h>
#include <hotpath/port.h>

HP_BEGIN_DECLS

enum hp_socket_stamps {
    HP_SOCKET_STAMPS_SOFTWARE, /* HP_STAMP_WALL; absent in the first moments after opening */
    HP_SOCKET_STAMPS_HARDWARE, /* HP_STAMP_NIC; the NIC must already stamp all packets */
    HP_SOCKET_STAMPS_OFF,
};

struct hp_socket_opts {
    enum hp_wait wait;
    enum hp_socket_stamps stamps;
    size_t max_payload_bytes;    /* either way, up to 65,507; 0 means 2,048 */
    size_t rx_packets;           /* how many may be unreleased, up to 65,536; 0 means 64 */
    size_t receive_buffer_bytes; /* the kernel's, for each line, up to 1 GiB; 0: its default */
    size_t send_buffer_bytes;
    unsigned busy_poll_us;      /* for HP_WAIT_BUSY_POLL; 0 means 50 */
    bool allow_smaller_buffers; /* accept the cap of net.core.rmem_max and wmem_max */
};

/* As read back from the kernel, in the units of the options. */
struct hp_socket_info {
    size_t receive_buffer_bytes;
    size_t send_buffer_bytes;
    unsigned busy_poll_us;
    struct hp_endpoint source; /* of sends; its ip is 0 if the route chooses it */
};

/* Cold. The arena bytes that hp_socket_open() needs at most, or 0 if it would refuse opts. */
size_t hp_socket_footprint(const struct hp_socket_opts *opts);

/* Cold. Binds the lines and joins their groups. opts and err may be NULL. Returns 0, or leaves
 * arena as it was and returns -errno, with err->cause one of HP_CAUSE_ARGUMENT, _NO_SPACE,
 * _INTERFACE, _ADDRESS, _BUSY, _PRIVILEGE or _UNSUPPORTED.
 */
HP_MUST_USE int hp_socket_open(struct hp_port **port, struct hp_arena *arena,
                               const struct hp_routes *routes, const struct hp_socket_opts *opts,
                               struct hp_error *err);

/* Cold. NULL if the port is of another kind. */
const struct hp_socket_info *hp_socket_get_info(const struct hp_port *port);

HP_END_DECLS

#endif
