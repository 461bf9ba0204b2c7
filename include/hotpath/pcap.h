/* Ports on capture files: one replays a file, and a tap records another port. Link hotpath::pcap.
 *
 * tcpdump sees nothing of what AF_XDP or DPDK carries, which is what the tap is for.
 */
#ifndef HP_PCAP_H
#define HP_PCAP_H

#include <hotpath/arena.h>
#include <hotpath/clock.h>
#include <hotpath/port.h>

#include <stdio.h>

HP_BEGIN_DECLS

struct hp_pcap_opts {
    double speed;             /* 1: at the recorded pace, 2: twice that; 0: flat out */
    size_t max_payload_bytes; /* up to 65,507; 0 means 9,000. Longer ones count as malformed */
    size_t rx_packets;        /* how many may be unreleased, up to 65,536; 0 means 64 */
    FILE *stream; /* read this, already unpacked, and close it; path then only names it in errors */
};

/* Cold. The arena bytes that hp_pcap_open() needs at most, or 0 if it would refuse opts. */
size_t hp_pcap_footprint(const struct hp_pcap_opts *opts);

/* Cold. Opens a pcap or pcapng file, plain or gzip, of Ethernet, raw IP or Linux cooked frames. Its
 * receive reads the file, and stamps are HP_STAMP_CAPTURE. It touches no network: sends are counted
 * and go nowhere. If routes is NULL or has no lines, every UDP datagram arrives on line 0.
 * A pcapng may have up to 4,096 interfaces of any link types; frames of others count as rx_other.
 * Returns 0, -ENOENT and the like, or -EPROTO for a file that is empty or of another kind.
 */
HP_MUST_USE int hp_pcap_open(struct hp_port **port, struct hp_arena *arena, const char *path,
                             const struct hp_routes *routes, const struct hp_pcap_opts *opts,
                             struct hp_error *err);

/* Cold. Why a receive found nothing: returns 1 if there may be more, 0 at the end of the file, or
 * -EPROTO, with the offset, if the file is cut or damaged there.
 */
HP_MUST_USE int hp_pcap_status(const struct hp_port *port, struct hp_error *err);

struct hp_pcap_tap_opts {
    size_t capacity_bytes; /* of the ring to the draining thread; 0 means 4 MiB */
};

/* Cold. The arena bytes that hp_pcap_tap() needs at most, or 0 if it would refuse opts. */
size_t hp_pcap_tap_footprint(const struct hp_pcap_tap_opts *opts);

/* Cold. Makes a port that works as `inner` does, and copies what it receives and sends into a ring.
 * routes are the inner port's. Closing it drains the ring, but leaves the inner port open. The file
 * is a pcap in wall-clock ns, with the headers rebuilt from the addresses. One that an earlier tap
 * left is continued, in time that grows with its size. Returns 0, -errno, or leaves the file alone
 * and returns -EPROTO if it is foreign or damaged, or -EBUSY if it is being written.
 */
HP_MUST_USE int hp_pcap_tap(struct hp_port **port, struct hp_arena *arena,
                            const struct hp_clock *clock, struct hp_port *inner, const char *path,
                            const struct hp_routes *routes, const struct hp_pcap_tap_opts *opts,
                            struct hp_error *err);

/* Cold, from one thread beside the port's own. Writes what is in the ring to the file. Sets
 * *dropped, unless it is NULL, to how many packets have gone unrecorded, for a full ring or disk.
 * Returns 0, or -errno while the file cannot be written: 256 KiB then wait for a later call.
 */
HP_MUST_USE int hp_pcap_drain(struct hp_port *port, uint64_t *dropped, struct hp_error *err);

/* Cold, from any thread, even while a drain is stuck. That count, or 0 for a port of another kind.
 */
uint64_t hp_pcap_dropped(const struct hp_port *port);

HP_END_DECLS

#endif
