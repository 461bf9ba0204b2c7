/* The XDP program: hands our lines' datagrams and our connections' segments to the AF_XDP socket,
 * and all else to the kernel.
 */
#include "filter.h"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define MORE_FRAGMENTS 0x2000
#define FRAGMENT_OFFSET 0x1FFF
#define MAX_VLAN_TAGS 2

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, FILTER_MAX_LINES + FILTER_MAX_CONNECTIONS);
    __uint(key_size, sizeof(struct filter_key));
    __uint(value_size, sizeof(struct filter_line));
} lines SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_XSKMAP);
    __uint(max_entries, FILTER_MAX_QUEUES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} sockets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, FILTER_MAX_QUEUES);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct filter_counts));
} counts SEC(".maps");

int hotpath_filter(struct xdp_md *context);

SEC("xdp")
int hotpath_filter(struct xdp_md *context)
{
    char *frame = (char *)(long)context->data;
    char *end = (char *)(long)context->data_end;
    char *network = frame + ETH_HLEN;
    if (network > end)
        return XDP_PASS;

    __be16 type = *(__be16 *)(network - 2);
    __u16 vlan_id = 0;
    for (int tag = 0; tag < MAX_VLAN_TAGS; tag++) {
        if (type != bpf_htons(ETH_P_8021Q) && type != bpf_htons(ETH_P_8021AD))
            break;
        network += 4;
        if (network > end)
            return XDP_PASS;
        vlan_id = bpf_ntohs(*(__be16 *)(network - 4)) & 0xFFF;
        type = *(__be16 *)(network - 2);
    }

    struct iphdr *ip = (struct iphdr *)network;
    if (type != bpf_htons(ETH_P_IP) || (char *)(ip + 1) > end ||
        (ip->protocol != IPPROTO_UDP && ip->protocol != IPPROTO_TCP) ||
        ip->frag_off & bpf_htons(FRAGMENT_OFFSET))
        return XDP_PASS;
    /* TCP has its ports in the same place. */
    struct udphdr *udp = (struct udphdr *)(network + (long)ip->ihl * 4);
    if ((char *)(udp + 1) > end)
        return XDP_PASS;

    struct filter_key key = {ip->daddr, udp->dest, ip->protocol};
    const struct filter_line *line = bpf_map_lookup_elem(&lines, &key);
    if (!line || (line->source_ip && line->source_ip != ip->saddr) ||
        (line->vlan_id && vlan_id && vlan_id != line->vlan_id))
        return XDP_PASS;

    __u32 queue = context->rx_queue_index;
    int fragment = ip->frag_off & bpf_htons(MORE_FRAGMENTS);
    if (fragment || !bpf_map_lookup_elem(&sockets, &queue)) {
        struct filter_counts *count = bpf_map_lookup_elem(&counts, &queue);
        if (count)
            __sync_fetch_and_add(fragment ? &count->fragments : &count->wrong_queue, 1);
        return key.protocol == IPPROTO_TCP ? XDP_DROP : XDP_PASS;
    }

    /* A datagram loses its addresses now, so it must never go on to the kernel. */
    if (key.protocol == IPPROTO_UDP)
        *(struct filter_note *)frame = (struct filter_note){bpf_ktime_get_ns(), line->index};
    return (int)bpf_redirect_map(&sockets, queue, XDP_DROP);
}

char program_license[] SEC("license") = "Dual MIT/GPL";
