/* The live trader's command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "common/host.h"
#include "engine/options.h"
#include "venues/table.h"

struct options {
    struct engine_options engine;
    struct host_options host;
    const char *housekeeping;
    const char *line, *line_b, *local, *gateway, *rerequest, *snapshot;
    int orders, venue;
    const char *order_device, *order_ip;
    const char *user, *snapshot_user, *kill_file, *journal, *inputs;
    bool no_journal, allow_incomplete_journal, no_warming, linger, probes, stacks;
    double seconds;
    const char *report, *log, *trace, *events, *series, *ready;
};

/* clang-format off */
#define DEFAULT_OPTIONS ((struct options){ \
    .engine = DEFAULT_ENGINE_OPTIONS, .host = {.cpu = ANY_CPU}, .user = "TRADER", .snapshot_user = "TRADER", .journal = "trader.journal", \
    .line = DEFAULT_LINE, .gateway = DEFAULT_GATEWAY, .local = DEFAULT_TRADER})

#define LIVE_OPTIONS(o) \
    {"line", "[SOURCE@]IP:PORT", "where the feed arrives", .text = &(o)->line}, \
    {"line-b", "[SOURCE@]IP:PORT", "where its second copy arrives", .text = &(o)->line_b}, \
    {"local", "IP:PORT", "where re-requests leave, and their answers arrive", .text = &(o)->local}, \
    {"rerequest", "IP:PORT", "the request server, to fill gaps", .text = &(o)->rerequest}, \
    {"gateway", "IP:PORT", "where orders go", .text = &(o)->gateway}, \
    {"snapshot", "IP:PORT", "a snapshot server, for a late start or a gap that is not filled", .text = &(o)->snapshot}, \
    {"snapshot-user", "NAME", "to log in there as; the password is $SNAPSHOT_PASSWORD", .text = &(o)->snapshot_user}, \
    MARKET_OPTION(&(o)->engine.market, "the feed's format (the first)"), \
    ORDER_OPTIONS(&(o)->orders, &(o)->venue, order_protocol_names), \
    {"order-device", "NAME[,ARGUMENTS]", "a second DPDK device, for --orders bypass", .text = &(o)->order_device}, \
    {"order-ip", "IP", "our address on it", .text = &(o)->order_ip}, \
    {"journal", "FILE", "add each request and reply to it", .text = &(o)->journal}, \
    {"no-journal", NULL, "keep none", .flag = &(o)->no_journal}, \
    {"allow-incomplete-journal", NULL, "start even if it may lack requests, as after a power cut", .flag = &(o)->allow_incomplete_journal}, \
    {"inputs", "FILE", "add the engine's inputs to it, for an exact replay", .text = &(o)->inputs}, \
    {"probes", NULL, "for the test rig: answer its probes, and name each order's tick", .flag = &(o)->probes}, \
    {"user", "NAME", user_help, .text = &(o)->user}, \
    {"kill-file", "FILE", "halt trading once it exists, as on SIGUSR1", .text = &(o)->kill_file}, \
    {"no-warming", NULL, "do not rehearse orders while idle", .flag = &(o)->no_warming}, \
    {"linger", NULL, "at the end, keep the port open until a signal, for up to 60 s", .flag = &(o)->linger}, \
    {"seconds", "N", "stop by then, if the session has not ended", .real = &(o)->seconds, \
     .min = 0.001, .max = 1e7}, \
    {"housekeeping", "LIST", "the other thread's CPUs (all but the hot core)", .text = &(o)->housekeeping}, \
    HOST_OPTIONS(&(o)->host), \
    {"record", "FILE", "write what the port carries as a pcap", .text = &(o)->host.record}, \
    {"report", "FILE", "write the results there, not to standard output", .text = &(o)->report}, \
    {"log", "FILE", "write the log there, not to standard error", .text = &(o)->log}, \
    {"trace", "FILE", "add each order's stamps to it", .text = &(o)->trace}, \
    {"series", "FILE", "add profit and exposure to it as CSV, four times a second", .text = &(o)->series}, \
    {"events", "FILE", "add what the kernel does to the hot thread to it", .text = &(o)->events}, \
    {"stacks", NULL, "and its stack when it is slow; sampling interrupts it", .flag = &(o)->stacks}, \
    {"ready", "FILE", "create it once the feed is being read", .text = &(o)->ready}, \
    ENGINE_OPTIONS(&(o)->engine)
/* clang-format on */

#endif
