/* The driver's settings, from what ethtool prints. It has "n/a" for what a driver lacks. */
#include "diag/doctor/exam.h"

static const char *answer_to(struct exam *exam, char option)
{
    return exam_read(exam, SAMPLED "/ethtool/%s/%c", exam->port, option);
}

static const char *current_part(const char *answer)
{
    return answer ? strstr(answer, "Current hardware settings") : NULL;
}

static bool read_switch(struct exam *exam, const char *answer, const char *key, bool *on)
{
    const char *value = exam_field(exam, answer, key);
    const char *word = value ? exam_text(exam, "%.*s", (int)strcspn(value, " \t"), value) : "";
    *on = is(word, "on");
    return has_word("on off n/a", word) || exam_garbled(exam);
}

static bool read_count(struct exam *exam, const char *answer, const char *key, long *count)
{
    const char *value = exam_field(exam, answer, key);
    return exam_first_number(exam, is(value, "n/a") ? "0" : value, count);
}

static void coalescing(struct exam *exam)
{
    const char *answer = answer_to(exam, 'c');
    bool adaptive;
    long delay_us;
    if (!read_switch(exam, answer, "Adaptive RX", &adaptive) ||
        !read_count(exam, answer, "rx-usecs", &delay_us))
        return;
    exam_found(exam, "adaptive-rx %s, rx-usecs %ld", adaptive ? "on" : "off", delay_us);
    if (adaptive || delay_us)
        exam_warn(exam, "ethtool -C %s%s rx-usecs 0", exam->port,
                  adaptive ? " adaptive-rx off" : "");
}

static void lro(struct exam *exam)
{
    bool on;
    if (!read_switch(exam, answer_to(exam, 'k'), "large-receive-offload", &on))
        return;
    exam_found(exam, on ? "on" : "off");
    if (on)
        exam_warn(exam, "ethtool -K %s lro off", exam->port);
    exam->verdict.bounces_link = on;
}

static void pause_frames(struct exam *exam)
{
    const char *answer = answer_to(exam, 'a');
    bool rx, tx;
    if (!read_switch(exam, answer, "RX", &rx) || !read_switch(exam, answer, "TX", &tx))
        return;
    exam_found(exam, "rx %s, tx %s", rx ? "on" : "off", tx ? "on" : "off");
    if (rx || tx)
        exam_warn(exam, "ethtool -A %s autoneg off rx off tx off", exam->port);
    exam->verdict.bounces_link = rx || tx;
}

static void rx_ring(struct exam *exam)
{
    const char *answer = answer_to(exam, 'g');
    long most, now;
    if (read_count(exam, answer, "RX", &most) && read_count(exam, current_part(answer), "RX", &now))
        exam_found(exam, "%ld descriptors, of at most %ld", now, most);
    exam_ungraded(exam);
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

static void steering(struct exam *exam)
{
    const char *channels = current_part(answer_to(exam, 'l'));
    long rx, combined, rules;
    if (!read_count(exam, channels, "RX", &rx) ||
        !read_count(exam, channels, "Combined", &combined))
        return;
    exam_found(exam, "receive queues: %ld", rx + combined);
    if (rx + combined == 1)
        return;

    /* Many drivers answer only one of these, or the first only once ntuple is on. */
    if (!read_count(exam, answer_to(exam, 'n'), "Total", &rules))
        rules = 0;
    long queue = sole_queue(answer_to(exam, 'x'));
    exam->verdict.gap = NULL;
    if (rules > 0) {
        exam_found(exam, "steering rules: %ld", rules);
    } else if (queue >= 0) {
        exam_found(exam, "RSS sends all to queue %ld", queue);
    } else {
        exam_found(exam, "no steering rule seen");
        exam_warn(exam,
                  "ethtool -K %s ntuple on; ethtool -N %s flow-type udp4 dst-ip GROUP action QUEUE "
                  "# for each of the feed's groups, to the port's queue",
                  exam->port, exam->port);
        exam->verdict.bounces_link = true;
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
     "A hash picks the feed's queue, which a port that is bound to another never sees.", physical},
    {0},
};
