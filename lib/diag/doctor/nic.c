/* The driver's settings, from what ethtool prints. It has "n/a" for what a driver lacks. */
#include "diag/doctor/scan.h"

static const char *answer_to(struct scan *scan, char option)
{
    return scan_read(scan, SAMPLED "/ethtool/%s/%c", scan->port, option);
}

static const char *current_part(const char *answer)
{
    return answer ? strstr(answer, "Current hardware settings") : NULL;
}

static bool read_switch(struct scan *scan, const char *answer, const char *key, bool *on)
{
    const char *value = scan_field(scan, answer, key);
    const char *word = value ? scan_text(scan, "%.*s", (int)strcspn(value, " \t"), value) : "";
    *on = is(word, "on");
    return has_word("on off n/a", word) || scan_garbled(scan);
}

static bool read_count(struct scan *scan, const char *answer, const char *key, long *count)
{
    const char *value = scan_field(scan, answer, key);
    return scan_first_number(scan, is(value, "n/a") ? "0" : value, count);
}

static void coalescing(struct scan *scan)
{
    const char *answer = answer_to(scan, 'c');
    bool adaptive;
    long delay_us;
    if (!read_switch(scan, answer, "Adaptive RX", &adaptive) ||
        !read_count(scan, answer, "rx-usecs", &delay_us))
        return;
    scan_found(scan, "adaptive-rx %s, rx-usecs %ld", adaptive ? "on" : "off", delay_us);
    if (adaptive || delay_us)
        scan_warn(scan, "ethtool -C %s%s rx-usecs 0", scan->port,
                  adaptive ? " adaptive-rx off" : "");
}

static void lro(struct scan *scan)
{
    bool on;
    if (!read_switch(scan, answer_to(scan, 'k'), "large-receive-offload", &on))
        return;
    scan_found(scan, on ? "on" : "off");
    if (on)
        scan_warn(scan, "ethtool -K %s lro off", scan->port);
    scan->verdict.bounces_link = on;
}

static void pause_frames(struct scan *scan)
{
    const char *answer = answer_to(scan, 'a');
    bool rx, tx;
    if (!read_switch(scan, answer, "RX", &rx) || !read_switch(scan, answer, "TX", &tx))
        return;
    scan_found(scan, "rx %s, tx %s", rx ? "on" : "off", tx ? "on" : "off");
    if (rx || tx)
        scan_warn(scan, "ethtool -A %s autoneg off rx off tx off", scan->port);
    scan->verdict.bounces_link = rx || tx;
}

static void rx_ring(struct scan *scan)
{
    const char *answer = answer_to(scan, 'g');
    long most, now;
    if (read_count(scan, answer, "RX", &most) && read_count(scan, current_part(answer), "RX", &now))
        scan_found(scan, "%ld descriptors, of at most %ld", now, most);
    scan_ungraded(scan);
}

/* The queue that every row of the RSS table names, or -1. A row is "8:  0  1  2  3". */
static long sole_queue(const char *answer)
{
    long sole = -1;
    for (const char *line = answer; line; line = next_line(line)) {
        const char *at = line + strspn(line, " 0123456789");
        if (at == line || strncmp(at, ": ", 2) != 0)
            continue;
        for (at++; *(at += strspn(at, " ")) && *at != '\n';) {
            char *end;
            long queue = strtol(at, &end, 10);
            if (end == at || queue < 0 || (sole >= 0 && queue != sole))
                return -1;
            sole = queue;
            at = end;
        }
    }
    return sole;
}

static void steering(struct scan *scan)
{
    const char *channels = current_part(answer_to(scan, 'l'));
    long rx, combined, rules;
    if (!read_count(scan, channels, "RX", &rx) ||
        !read_count(scan, channels, "Combined", &combined))
        return;
    scan_found(scan, "receive queues: %ld", rx + combined);
    if (rx + combined == 1)
        return;

    /* Many drivers answer only one of these, or the first only once ntuple is on. */
    if (!read_count(scan, answer_to(scan, 'n'), "Total", &rules))
        rules = 0;
    long queue = sole_queue(answer_to(scan, 'x'));
    scan->verdict.gap = NULL;
    if (rules > 0) {
        scan_found(scan, "steering rules: %ld", rules);
    } else if (queue >= 0) {
        scan_found(scan, "RSS sends all to queue %ld", queue);
    } else {
        scan_found(scan, "no steering rule seen");
        scan_warn(scan,
                  "ethtool -K %s ntuple on; ethtool -N %s flow-type udp4 dst-ip GROUP action QUEUE "
                  "# for each of the feed's groups, to the port's queue",
                  scan->port, scan->port);
        scan->verdict.bounces_link = true;
    }
}

static const char physical[] = "name a physical interface; not every driver tells";

const struct probe hp_priv_probes_nic[] = {
    {"coalescing", coalescing, ON_IFACE, "The NIC holds a packet back, hoping for more.", physical},
    {"lro", lro, ON_IFACE, "It holds packets to merge them, and rules out XDP.", physical},
    {"pause_frames", pause_frames, ON_IFACE,
     "One full buffer can stop the whole link, orders and all.", physical},
    {"rx_ring", rx_ring, ON_IFACE, "A long ring outlasts a burst, and a short one stays in cache.",
     physical},
    {"steering", steering, ON_IFACE,
     "A hash picks the feed's queue, and with it the CPU that takes its interrupts.", physical},
    {"xdp_mode", hp_priv_check_xdp_mode, ON_DEVICE,
     "Copy mode adds a system call to each send, and generic mode a socket buffer to each packet.",
     "open a port, whose mode says what it got"},
    {0},
};
