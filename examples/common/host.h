/* What a hot program needs from its host: a CPU, memory on that CPU's node, a clock and a port. */
#ifndef HOST_H
#define HOST_H

#include <hotpath/arena.h>
#include <hotpath/clock.h>
#include <hotpath/housekeeper.h>
#include <hotpath/port.h>
#include <hotpath/resident.h>

#include <jansson.h>

#define ANY_CPU UINT64_MAX

enum port_kind {
    PORT_SOCKET,
    PORT_XDP,
    PORT_DPDK,
};

struct host_options {
    uint64_t cpu;
    bool allow_unlocked;
    bool small_pages;
    bool allow_system_clock;
    int port;
    int wait;
    const char *iface;
    int xdp_mode;
    const char *queue;
    uint64_t vlan;
    const char *eal;
    const char *device;
    const char *router;
    const char *record;
};

/* clang-format off */
#define HOST_OPTIONS(o) \
    {"cpu", "N", "the hot thread's CPU", .number = &(o)->cpu, .max = 1e9}, \
    {"allow-unlocked", NULL, "go on where memory cannot be locked", .flag = &(o)->allow_unlocked}, \
    {"small-pages", NULL, "use no huge pages, which round up past a tight memlock limit", .flag = &(o)->small_pages}, \
    {"allow-system-clock", NULL, "go on without an invariant TSC", .flag = &(o)->allow_system_clock}, \
    {"port", "socket|xdp|dpdk", "what carries the packets (socket)", .choice = &(o)->port}, \
    {"wait", "spin|block|busy-poll", "how to wait for them (spin)", .choice = &(o)->wait}, \
    {"iface", "NAME", "the interface, for multicast or AF_XDP", .text = &(o)->iface}, \
    {"xdp-mode", "best|zero-copy|copy|generic", "require a mode (best)", .choice = &(o)->xdp_mode}, \
    {"queue", "N", "read only this queue of the NIC (all)", .text = &(o)->queue}, \
    {"vlan", "ID", "the VLAN of what bypasses the kernel", .number = &(o)->vlan, .max = 4094}, \
    {"eal", "'ARGUMENTS'", "for DPDK's EAL", .text = &(o)->eal}, \
    {"device", "NAME[,ARGUMENTS]", "DPDK's device (the only one)", .text = &(o)->device}, \
    {"router", "IP/PREFIX", "for a DPDK device of our own: the way to addresses outside that prefix", .text = &(o)->router}
/* clang-format on */

struct host {
    struct hp_clock clock;
    struct host_options options;
    int cpu;
    int node; /* -1 where there is no choice */
    struct hp_arena port_arena, record_arena;
    struct hp_port *port; /* the one to use: the tap, if there is one */
    struct hp_port *bare_port;
    json_t *went_without; /* sentences, for the report */
};

/* Chooses the hot CPU and calibrates the clock. Call host_close() even after a failure. */
int host_open(struct host *host, const struct host_options *options, struct hp_error *err);

/* For the report. */
void host_go_without(struct host *host, const char *what, const char *purpose);

/* Makes an arena on the hot CPU's node, of huge pages if it is large and they are to be had. */
int host_arena(struct host *host, struct hp_arena *arena, size_t size_bytes, const char *purpose,
               struct hp_error *err);

int host_open_port(struct host *host, struct hp_routes routes, struct hp_error *err);

/* On the hot thread, once it is pinned. */
int host_lock_thread(struct host *host, struct hp_error *err);

/* Has the housekeeper write what --record captures. */
int host_add_recording(struct host *host, struct hp_housekeeper *keeper, struct hp_error *err);

/* How many packets are missing from that recording. From any thread. */
uint64_t host_unrecorded(const struct host *host);

/* The port and its counters, the CPU, the clock and what was gone without. */
json_t *host_report(struct host *host);

void host_close(struct host *host);

#endif
