/* One network namespace: its interfaces, its protocols and its UDP sockets. */
#include "tool/use/use.h"

#include <arpa/inet.h>
#include <glob.h>
#include <stdlib.h>

/* An interface also counts as dropped each frame of a protocol that nobody wants, such as LLDP. */
#define STRAY_DROPS_PER_S 5

#define BUFFER_FIX "read it sooner, or raise SO_RCVBUF and net.core.rmem_max"

struct network {
    struct survey *survey;
    const char *folder;
    const char *where; /* follows each name; empty in our own namespace */
};

/* The words of /proc/net/dev, after the name. */
enum {
    RX_BYTES,
    RX_PACKETS,
    RX_ERRORS,
    RX_DROPS,
    RX_OVERRUNS,
    TX_BYTES = 8,
    TX_PACKETS,
    TX_ERRORS,
    TX_DROPS,
    DEV_WORDS
};

static void examine_nic(const struct network *network, const char *name, const char *numbers)
{
    struct survey *survey = network->survey;
    double gains[DEV_WORDS];
    for (int word = 0; word < DEV_WORDS; word++)
        gains[word] =
            survey_gain(survey, number_at(numbers, word), "%s %s %d", network->folder, name, word);
    if (!(number_at(numbers, RX_PACKETS) + number_at(numbers, TX_PACKETS) +
              number_at(numbers, RX_DROPS) + number_at(numbers, TX_DROPS) >
          0))
        return;

    /* sysfs shows only the interfaces of the namespace that mounted it. */
    double megabits =
        *network->where ? NAN : number_in(survey_read(survey, "/sys/class/net/%s/speed", name));
    double bits_per_s = 8 * fmax(gains[RX_BYTES], gains[TX_BYTES]) / survey->seconds;
    struct row *row = survey_add(survey, "nic", "%s%s", name, network->where);
    if (isfinite(bits_per_s))
        row_load(row, megabits > 0 ? bits_per_s / (megabits * 1e6) : NAN, "%.0f in, %.0f out/s",
                 gains[RX_PACKETS] / survey->seconds, gains[TX_PACKETS] / survey->seconds);
    row_queue(row, gains[RX_OVERRUNS], "overruns");
    row_fail(row, gains[RX_DROPS], "rx drops");
    row_fail(row, gains[RX_ERRORS], "rx errors");
    row_fail(row, gains[TX_DROPS], "tx drops");
    row_fail(row, gains[TX_ERRORS], "tx errors");

    bool stray = row->errors == gains[RX_DROPS] &&
                 row->errors <= STRAY_DROPS_PER_S * fmax(1, survey->seconds);
    if (row->utilisation >= 0.9)
        row_suspect(row, SUSPECT_LINK, 0, "use a faster link, or move other traffic off it",
                    "it ran at %.0f%% of its speed", 100 * row->utilisation);
    if (row->errors > 0 || gains[RX_OVERRUNS] > 0)
        row_suspect(row, stray && !(gains[RX_OVERRUNS] > 0) ? SUSPECT_STRAY_LOSS : SUSPECT_LINK,
                    fmax(0, row->errors),
                    "ethtool -S says where; for drops, enlarge its rings with ethtool -G",
                    "it lost packets (%s)", row->errors > 0 ? row->failures : row->waiting);
}

static void examine_nics(const struct network *network)
{
    struct survey *survey = network->survey;
    const char *line = survey_read(survey, "%s/dev", network->folder);
    if (!line)
        survey_note(survey, "The interfaces are unknown: %s/dev cannot be read.", network->folder);
    for (; line; line = next_line(line)) {
        const char *name = line + strspn(line, " ");
        size_t length = strcspn(name, ":\n");
        if (name[length] == ':')
            examine_nic(network, survey_text(survey, "%.*s", (int)length, name), name + length + 1);
    }
}

/* /proc/net/snmp has a line of names, and then a line of numbers, for each protocol. */
static double snmp_number(const char *snmp, const char *protocol, const char *name)
{
    while (snmp && strncmp(snmp, protocol, strlen(protocol)) != 0)
        snmp = next_line(snmp);
    const char *word;
    for (int index = 1; (word = word_at(snmp, index)); index++)
        if (strcspn(word, " \n") == strlen(name) && !strncmp(word, name, strlen(name)))
            return number_at(next_line(snmp), index);
    return NAN;
}

static double snmp_gain(const struct network *network, const char *snmp, const char *protocol,
                        const char *name)
{
    return survey_gain(network->survey, snmp_number(snmp, protocol, name), "%s %s%s",
                       network->folder, protocol, name);
}

static void examine_protocols(const struct network *network, bool matters)
{
    struct survey *survey = network->survey;
    const char *snmp = survey_read(survey, "%s/snmp", network->folder);
    double received = snmp_gain(network, snmp, "Udp:", "InDatagrams");
    double sent = snmp_gain(network, snmp, "Udp:", "OutDatagrams");
    double overflows = snmp_gain(network, snmp, "Udp:", "RcvbufErrors");
    struct row *row = survey_add(survey, "net", "udp%s", network->where);
    if (isfinite(received + sent))
        row_load(row, NAN, "%.0f in, %.0f out/s", received / survey->seconds,
                 sent / survey->seconds);
    row_fail(row, overflows, "overflows");
    row_fail(row, snmp_gain(network, snmp, "Udp:", "InErrors") - overflows, "bad datagrams");
    row_fail(row, snmp_gain(network, snmp, "Udp:", "SndbufErrors"), "sends refused");
    if (row->errors > 0)
        row_suspect(row, matters ? SUSPECT_UDP : SUSPECT_STRAY_LOSS, row->errors,
                    overflows > 0 ? BUFFER_FIX : "nstat -a has the details", "%s (%s)",
                    overflows > 0 ? "a receive buffer overflowed" : "datagrams were lost",
                    row->failures);

    double resent = snmp_gain(network, snmp, "Tcp:", "RetransSegs");
    if (!(resent > 0))
        return;
    row = survey_add(survey, "net", "tcp%s", network->where);
    row_fail(row, resent, "segments resent");
    row_suspect(row, SUSPECT_STRAY_LOSS, resent, "ss -ti names the connection",
                "%.0f segments were sent again", resent);
}

/* Which of the examined processes has this socket, or 0. Few sockets are asked about. */
static int owner_of(struct survey *survey, double inode)
{
    const char *wanted = survey_text(survey, "socket:[%.0f]", inode);
    int owner = 0;
    for (size_t i = 0; !owner && i < survey->pid_count; i++) {
        glob_t found;
        if (glob(survey_text(survey, "%s/proc/%d/fd/*", survey->root, survey->pids[i]), GLOB_NOSORT,
                 NULL, &found))
            continue;
        for (size_t fd = 0; !owner && fd < found.gl_pathc; fd++)
            if (!strcmp(survey_link(survey, "%s", found.gl_pathv[fd] + strlen(survey->root)),
                        wanted))
                owner = survey->pids[i];
        globfree(&found);
    }
    return owner;
}

/* The kernel prints an address as one or four words, each as it lies in memory. */
static const char *address_of(struct survey *survey, const char *hex)
{
    uint32_t words[4] = {0};
    char text[INET6_ADDRSTRLEN];
    size_t digits = strcspn(hex, ": \n");
    for (size_t i = 0; i < 4 && 8 * i < digits; i++)
        words[i] = (uint32_t)hex_at(survey_text(survey, "%.8s", hex + 8 * i), 0);
    inet_ntop(digits > 8 ? AF_INET6 : AF_INET, words, text, sizeof text);
    return survey_text(survey, digits > 8 ? "[%s]:%.0f" : "%s:%.0f", text,
                       hex[digits] == ':' ? hex_at(hex + digits + 1, 0) : 0);
}

static void examine_sockets(const struct network *network, const char *table)
{
    struct survey *survey = network->survey;
    const char *line = survey_read(survey, "%s/%s", network->folder, table);
    while ((line = next_line(line)) && word_at(line, 12)) {
        double inode = number_at(line, 9);
        double drops = survey_gain(survey, number_at(line, 12), "socket %.0f", inode);
        const char *queues = word_at(line, 4);
        double unread_bytes = hex_at(queues + strcspn(queues, ": ") + 1, 0);
        if (!(drops > 0) && !(survey->second_look && unread_bytes > 0))
            continue;
        struct row *row = survey_add(survey, "socket", "%s", address_of(survey, word_at(line, 1)));
        snprintf(row->waiting, sizeof row->waiting, "%s unread", size_text(unread_bytes).text);
        row_fail(row, drops, "drops");
        if (!(drops > 0))
            continue;
        int owner = owner_of(survey, inode);
        row_suspect(row, owner || !survey->pid ? SUSPECT_RECEIVE_BUFFER : SUSPECT_STRAY_LOSS, drops,
                    BUFFER_FIX, "its receive buffer overflowed, and dropped %.0f datagrams%s",
                    drops, owner ? survey_text(survey, " for pid %d", owner) : network->where);
    }
}

void examine_network(struct survey *survey, int pid)
{
    const char *own = survey_link(survey, "/proc/self/ns/net");
    const char *space = pid ? survey_link(survey, "/proc/%d/ns/net", pid) : own;
    if (!survey_is_new(survey, "network %s",
                       *space || !pid ? space : survey_text(survey, "%d", pid)))
        return;
    const struct network network = {survey,
                                    pid ? survey_text(survey, "/proc/%d/net", pid) : "/proc/net",
                                    pid ? survey_text(survey, " (pid %d)", pid) : ""};
    /* With --pid, that process's sockets count, and not the namespace's totals. */
    examine_nics(&network);
    examine_protocols(&network, pid || !survey->pid);
    examine_sockets(&network, "udp");
    examine_sockets(&network, "udp6");
}
