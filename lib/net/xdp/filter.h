/* What the XDP program and the port agree on. */
#ifndef HP_LIB_XDP_FILTER_H
#define HP_LIB_XDP_FILTER_H

#include <linux/types.h>

#define FILTER_MAX_LINES 256
#define FILTER_MAX_CONNECTIONS 64
#define FILTER_MAX_QUEUES 512

/* Addresses and ports are in network byte order. */
struct filter_key {
    __u32 ip;
    __u16 port;
    __u16 protocol;
};

/* For a TCP connection, only the VLAN is set. */
struct filter_line {
    __u32 source_ip;
    __u16 index;
    __u16 vlan_id; /* 0 takes any; a frame whose tag the NIC has stripped always matches */
};

/* Written over the MAC addresses of a datagram that we take: not every driver has room for
 * metadata.
 */
struct __attribute__((packed)) filter_note {
    __u64 arrival_ns;
    __u32 line;
};

/* For each queue. */
struct filter_counts {
    __u64 wrong_queue;
    __u64 fragments;
};

#endif
