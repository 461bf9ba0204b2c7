#include "relay.h"
#include "test.h"

#include "base/bits.h"
#include "base/units.h"
#include "net/tcp/segment.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_HELD 1024
#define FRAMES_PER_TURN 16

struct relay_faults relay_faults;
struct relay_counts relay_counts;

/* By the side that a frame comes from. */
static int fds[2];
static unsigned char flags_lost[2];

static struct held {
    uint64_t due_ns;
    int to_fd;
    size_t size_bytes;
    unsigned char bytes[1600];
} frames[MAX_HELD], *held[MAX_HELD];
static size_t held_count;

static void close_tap(void *unused)
{
    (void)unused;
    close(fds[FAR]);
}

void relay_open(void)
{
    struct ifreq request = {.ifr_name = "venue", .ifr_flags = IFF_TAP | IFF_NO_PI};
    net_enter(FAR);
    fds[FAR] = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    int rc = fds[FAR] < 0 ? -1 : ioctl(fds[FAR], TUNSETIFF, &request);
    net_enter(NEAR);
    if (rc)
        skip_because("the relay needs /dev/net/tun");
    at_test_end(close_tap, NULL);

    /* Linux's least timeout of 200 ms would make the lossy tests take minutes. */
    net_run(
        FAR,
        "ip address flush dev far; ip link set far arp off address 02:00:00:00:00:03; "
        "ip link set venue up address 02:00:00:00:00:01; ip address add 10.77.0.1/24 dev venue; "
        "ip route replace 10.77.0.0/24 dev venue rto_min 2ms");
    net_run(
        NEAR,
        "ethtool -K near tx off >/dev/null; ip route replace 10.77.0.0/24 dev near rto_min 2ms");
    /* Under heavy loss its timeout can also double for minutes. Older kernels have no such limit.
     */
    net_run(FAR, "sysctl -qe net.ipv4.tcp_rto_max_ms=1000");
    net_run(NEAR, "sysctl -qe net.ipv4.tcp_rto_max_ms=1000");
    fds[NEAR] = net_tap();
    assert_int_equal(fcntl(fds[NEAR], F_SETFL, O_NONBLOCK), 0);
    relay_faults = (struct relay_faults){0};
    relay_counts = (struct relay_counts){0};
    held_count = flags_lost[NEAR] = flags_lost[FAR] = 0;
    for (size_t i = 0; i < MAX_HELD; i++)
        held[i] = &frames[i];
}

static bool happens(unsigned percent)
{
    return percent && random_under(100) < percent;
}

static bool is_lost(enum link_side from, const unsigned char *ip)
{
    unsigned char flags = ip[9] == IPPROTO_TCP ? ip[IP_BYTES + 13] : 0;
    unsigned char chosen = flags & relay_faults.lose_flags & (unsigned char)~flags_lost[from];
    flags_lost[from] |= chosen;
    if (from == NEAR) {
        relay_counts.resets_from_near += !!(flags & RST);
        relay_counts.largest_from_near = max_u64(relay_counts.largest_from_near, load16(ip + 2));
    }
    return chosen || happens(relay_faults.loss_percent);
}

/* The frame is the one just past those held. */
static void take(enum link_side from, uint64_t now_ns)
{
    struct held *frame = held[held_count];
    frame->to_fd = fds[!from];
    frame->due_ns = now_ns;
    if (load16(frame->bytes + 12) != TYPE_IPV4) {
        held_count++;
        return;
    }
    if (is_lost(from, frame->bytes + ETHERNET_BYTES)) {
        relay_counts.lost++;
        return;
    }
    held_count++;
    frame->due_ns += relay_faults.delay_ns;
    if (happens(relay_faults.duplicate_percent))
        *held[held_count++] = *frame;
    if (happens(relay_faults.reorder_percent))
        frame->due_ns += NS_PER_MS;
    if (happens(relay_faults.corrupt_percent)) {
        frame->bytes[ETHERNET_BYTES + random_under(load16(frame->bytes + ETHERNET_BYTES + 2))] ^=
            (unsigned char)(1 << random_under(8));
        relay_counts.corrupted++;
    }
}

void relay_turn(uint64_t now_ns)
{
    for (int from = NEAR; from <= FAR; from++) {
        for (int i = 0; i < FRAMES_PER_TURN && held_count + 2 <= MAX_HELD; i++) {
            ssize_t got = read(fds[from], held[held_count]->bytes, sizeof frames->bytes);
            if (got <= 0)
                break;
            held[held_count]->size_bytes = (size_t)got;
            take((enum link_side)from, now_ns);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < held_count; i++) {
        struct held *frame = held[i];
        if (frame->due_ns <= now_ns) {
            (void)!write(frame->to_fd, frame->bytes, frame->size_bytes);
        } else {
            held[i] = held[kept];
            held[kept++] = frame;
        }
    }
    held_count = kept;
}
