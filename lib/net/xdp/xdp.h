/* What the AF_XDP port's files share. */
#ifndef HP_LIB_XDP_H
#define HP_LIB_XDP_H

#include <hotpath/xdp.h>

#include "net/device.h"
#include "net/tcp/link.h"
#include "net/udp.h"

#include <pthread.h>
#include <xdp/xsk.h>

struct xdp_program {
    struct bpf_object *object;
    int fd, lines_fd, sockets_fd, counts_fd;
    int link_fd; /* -1 while detached */
    unsigned id;
};

struct xdp_port {
    struct hp_port port;
    unsigned char *frames; /* those for receiving, then those for sending */
    uint64_t *free_tx;     /* a stack of offsets into frames */
    uint32_t free_tx_count;
    uint32_t header_bytes;
    unsigned verify;
    int fd;
    struct xsk_ring_cons rx, completions;
    struct xsk_ring_prod tx, fill;
    struct hp_xdp_opts opts;
    uint64_t kicks, send_dropped, malformed;
    struct hp_priv_link link;
    struct hp_priv_frame_template templates[HP_MAX_DESTINATIONS];

    struct xsk_umem *umem;
    struct xsk_socket *socket;
    struct hp_priv_device device;
    struct xdp_program program;
    struct hp_priv_udp_sockets held;
    struct hp_endpoint destinations[HP_MAX_DESTINATIONS];
    pthread_mutex_t peers_lock;             /* between hp_xdp_check() and opening a connection */
    uint32_t peer_ips[HP_TCP_MAX_PER_PORT]; /* 0 for a free slot */
    struct hp_xdp_info info;
    char mode[48];
    uint64_t wrong_queue_reported; /* belongs to the thread that calls hp_xdp_check() */
};

/* io.c: the hot calls. */

size_t hp_priv_xdp_receive(struct hp_port *port, struct hp_packet *packets, size_t max_count);
void hp_priv_xdp_release(struct hp_port *port, const struct hp_packet *packets, size_t count);
void *hp_priv_xdp_reserve(struct hp_port *port);
enum hp_send hp_priv_xdp_commit(struct hp_port *port, size_t destination, size_t size_bytes);
void hp_priv_xdp_abort(struct hp_port *port);
void hp_priv_xdp_idle(struct hp_port *port);
unsigned char *hp_priv_xdp_reserve_frame(struct hp_port *port);
enum hp_send hp_priv_xdp_commit_frame(struct hp_port *port, size_t size_bytes);

/* tcp.c: steering for connections, and their next hops. */

void hp_priv_xdp_init_link(struct xdp_port *self);
struct hp_priv_link *hp_priv_xdp_link(struct hp_port *port);
int hp_priv_xdp_refresh_peers(struct xdp_port *self, struct hp_error *err);

/* program.c: the XDP program. */

int hp_priv_xdp_load(struct xdp_program *program, struct hp_error *err);
int hp_priv_xdp_attach(struct xdp_program *program, const struct hp_priv_device *device,
                       bool native, struct hp_error *err);
void hp_priv_xdp_detach(struct xdp_program *program);
void hp_priv_xdp_unload(struct xdp_program *program);
int hp_priv_xdp_steer(const struct xdp_program *program, const struct hp_routes *routes,
                      unsigned vlan_id, unsigned queue, int socket_fd, struct hp_error *err);

struct xdp_program_counts {
    uint64_t wrong_queue, fragments;
    unsigned busiest_wrong_queue;
};
struct xdp_program_counts hp_priv_xdp_read_counts(const struct xdp_program *program);

/* bind.c: the AF_XDP socket, in the best mode to be had. */

int hp_priv_xdp_bind(struct xdp_port *self, struct hp_error *err);
void hp_priv_xdp_unbind(struct xdp_port *self);

/* Half a busy-poll set-up is accepted by the kernel, and is useless or harmful. */
int hp_priv_xdp_check_deferral(const struct xdp_port *self, struct hp_error *err);

/* Fills err for a refusal by EPERM, naming the capabilities that are missing. */
int hp_priv_xdp_refused(const char *doing, struct hp_error *err);

/* A socket or a program that has just been closed goes in the background, within this time. */
#define XDP_BUSY_RETRIES 200
#define XDP_BUSY_PAUSE_NS 10000000

#endif
