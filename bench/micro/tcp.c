/* An order's send by TCP, beside the same bytes by UDP, through a DPDK port on net_null, which
 * discards them. The peer is played here: it answers the SYN, and acknowledges between bursts.
 */
#include "bench.h"

#include <hotpath/dpdk.h>
#include <hotpath/tcp.h>

#include <rte_ethdev.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#define ORDER_BYTES 52
#define BURST 96 /* within the first congestion window */

static const struct hp_endpoint peer = {0x7F000001, 9000};
static struct hp_port *port;
static struct hp_tcp *tcp;

/* The peer's next segment, with the headers of our SYN turned round. */
static struct __attribute__((packed, aligned(2))) segment {
    struct rte_ether_hdr ethernet;
    struct rte_ipv4_hdr ip;
    struct rte_tcp_hdr tcp;
} answer;
static uint32_t first_seq;
static bool has_answer;

static uint16_t see_syn(uint16_t id, uint16_t queue, struct rte_mbuf **sent, uint16_t count,
                        void *unused)
{
    (void)id, (void)queue, (void)unused;
    const struct segment *syn = rte_pktmbuf_mtod(sent[0], const struct segment *);
    answer = *syn;
    answer.ip.src_addr = syn->ip.dst_addr;
    answer.ip.dst_addr = syn->ip.src_addr;
    answer.ip.total_length = rte_cpu_to_be_16(sizeof answer - sizeof answer.ethernet);
    answer.ip.hdr_checksum = 0;
    answer.ip.hdr_checksum = rte_ipv4_cksum(&answer.ip);
    answer.tcp = (struct rte_tcp_hdr){.src_port = syn->tcp.dst_port,
                                      .dst_port = syn->tcp.src_port,
                                      .data_off = 5 << 4,
                                      .rx_win = UINT16_MAX};
    first_seq = rte_be_to_cpu_32(syn->tcp.sent_seq) + 1;
    return count;
}

/* net_null makes a burst of empty frames for every receive. The first becomes the answer. */
static uint16_t give_answer(uint16_t id, uint16_t queue, struct rte_mbuf **arrived, uint16_t count,
                            uint16_t room, void *unused)
{
    (void)id, (void)queue, (void)room, (void)unused;
    uint16_t kept = has_answer && count;
    if (kept)
        memcpy(rte_pktmbuf_mtod(arrived[0], void *), &answer, sizeof answer);
    rte_pktmbuf_free_bulk(arrived + kept, (unsigned)(count - kept));
    has_answer = false;
    return kept;
}

static bool acknowledge(uint8_t flags, const struct hp_clock *clock)
{
    struct hp_tcp_counters counts;
    struct hp_packet none;
    hp_tcp_read_counters(tcp, &counts);
    answer.tcp.sent_seq = rte_cpu_to_be_32(flags & RTE_TCP_SYN_FLAG ? 0u : 1u);
    answer.tcp.recv_ack = rte_cpu_to_be_32(first_seq + (uint32_t)counts.bytes_sent);
    answer.tcp.tcp_flags = flags;
    answer.tcp.cksum = 0;
    answer.tcp.cksum = rte_ipv4_udptcp_cksum(&answer.ip, &answer.tcp);
    has_answer = true;
    hp_port_receive(port, &none, 1);
    hp_tcp_poll(tcp, hp_clock_now_ns(clock));
    hp_tcp_read_counters(tcp, &counts);
    return tcp->state == HP_TCP_OPEN && !counts.unacked_bytes && !counts.resends;
}

/* Both subjects share the port, which lasts until the program ends. */
static void *open_port(const struct bench_round *round)
{
    static const char *const arguments[] = {"--no-huge", "-m",          "64",
                                            "--no-pci",  "--no-shconf", NULL};
    static struct hp_arena arena;
    const struct hp_dpdk_opts opts = {
        .device = "net_null0", .ip = 0x7F000002, .next_hop_mac = {2}, .allow = HP_ALLOW_UNLOCKED};
    const struct hp_routes routes = {.destinations = &peer, .destination_count = 1};
    if (port)
        return NULL;
    bench_require(hp_dpdk_start(arguments, NULL, &bench_error));
    bench_require(hp_dpdk_register_thread(&bench_error));
    bench_require(hp_arena_create(&arena, hp_dpdk_footprint(&opts) + hp_tcp_footprint(NULL),
                                  &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED},
                                  &bench_error));
    bench_require(hp_dpdk_open(&port, &arena, &routes, &opts, &bench_error));
    bench_require(
        hp_tcp_open(&tcp, &arena, peer, &(struct hp_tcp_opts){.port = port}, &bench_error));

    uint16_t id = (uint16_t)hp_dpdk_get_info(port)->port_id;
    const struct rte_eth_rxtx_callback *watcher = rte_eth_add_tx_callback(id, 0, see_syn, NULL);
    rte_eth_add_rx_callback(id, 0, give_answer, NULL);
    hp_tcp_connect(tcp);
    hp_tcp_poll(tcp, hp_clock_now_ns(round->clock));
    rte_eth_remove_tx_callback(id, 0, watcher);
    acknowledge(RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG, round->clock);
    return NULL;
}

static inline bool send_bursts(struct bench_round *round, bool by_tcp)
{
    unsigned char order[ORDER_BYTES] = "an order";
    bool all_sent = true;
    for (uint64_t done = 0; done < round->operations; done += BURST) {
        uint64_t count = round->operations - done < BURST ? round->operations - done : BURST;
        bench_resume();
        while (count--) {
            BENCH_KEEP(order);
            all_sent &= (by_tcp ? hp_tcp_send(tcp, order, sizeof order)
                                : hp_port_send(port, 0, order, sizeof order)) == HP_SEND_SENT;
        }
        bench_pause();
        all_sent &= acknowledge(RTE_TCP_ACK_FLAG, round->clock);
    }
    return all_sent;
}

static bool run_tcp(struct bench_round *round)
{
    return send_bursts(round, true);
}

static bool run_udp(struct bench_round *round)
{
    return send_bursts(round, false);
}

BENCH_SUBJECTS
{
    bench_add((struct bench_subject){"tcp.send", "hotpath", .operations = 200000, .open = open_port,
                                     .run = run_tcp});
    bench_add((struct bench_subject){"tcp.send", "floor", .operations = 200000, .open = open_port,
                                     .run = run_udp});
}
