#!/usr/bin/env bash
# The exchange's schedules, as its own trace shows them, and what each makes of a paused trader.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
rig_open || skip "this host refuses network namespaces"

has_samples() {
    (($(stat -c %s echo.trace 2>/dev/null || echo 0) > 272))
}

packets_sent() {
    awk '$1 == "exchange:" { print $11 }' "/proc/$exchange_pid/net/dev"
}

# await_packets COUNT: until the exchange has sent so many more.
await_packets() {
    await has_sent $(($(packets_sent) + $1))
}

has_sent() {
    (($(packets_sent) >= $1))
}

# It may have ended with the session.
stop_trader() {
    kill -TERM "$trader_pid" 2>/dev/null || true
    rig_wait "$trader_pid"
}

# paused_run PROGRAM PAUSE EXCHANGE_OPTION...: stops the program while the command PAUSE runs. Every
# probe is answered. The run is planned for longer than the test lets it go on.
paused_run() {
    local pid=$1_pid
    rm -f echo.trace
    start_trader --wait spin
    start_exchange --rate 1000 --seconds 90 --answer-every 1 --echo-trace echo.trace "${@:3}"
    await has_samples
    kill -STOP "${!pid}"
    $2
    kill -CONT "${!pid}"
    await_packets 700
    kill -TERM "$exchange_pid"
    rig_wait "$exchange_pid"
    stop_trader
    "$bin/hotpath" export echo.trace | grep ,completed, >echo.csv
}

# The most probes that had been sent and not yet answered.
most_in_flight() {
    awk -F, '{ print $7, 1; print $8, -1 }' echo.csv | sort -k1,1n -k2,2n |
        awk '(now += $2) > most { most = now } END { print most }'
}

paused_run trader "await_packets 200" --pace poisson
holds exchange.json '(.load | test("open loop with Poisson")) and .window_wait == null'
(($(most_in_flight) > 50)) || fail "an open loop had only $(most_in_flight) probes in flight"

# A pause can only be longer than asked, so these bounds hold on any host.
paused_run trader "sleep 0.5" --window 1
holds exchange.json '(.load | test("closed loop")) and .window_wait.max > 250e6 and .packets_unsent == 0'
(($(most_in_flight) == 1)) || fail "a closed loop had $(most_in_flight) probes in flight"

paused_run exchange "sleep 0.5" --pace bursty --burst 10 --max-behind-ms 100
holds exchange.json '.sends_dropped > 300 and .sends_late > 0 and .lateness.max <= 100e6'
(($(cut -d, -f6 echo.csv | sort -u | wc -l) * 8 < $(wc -l <echo.csv))) || fail "the packets came in no bursts"

# No socket sends ten million packets a second. Each is sent or dropped, and the run fails.
start_trader --wait spin
start_exchange --rate 10000000 --seconds 0.01 --max-behind-ms 1
rig_wait "$exchange_pid"
stop_trader
holds exchange.json '.sends_dropped > 0 and .sends_dropped + .packets >= 100000 and .packets + .packets_unsent == 100000'
refuses 1 "the run failed" "$bin/exchange" summarize .
