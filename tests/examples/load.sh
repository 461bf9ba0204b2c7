#!/usr/bin/env bash
# The exchange's schedules, as its own trace shows them, and what each makes of a paused trader.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
rig_open || skip "this host refuses network namespaces"

# paused_run PROGRAM EXCHANGE_OPTION...: 2,000 packets in 2 s, with every probe answered.
paused_run() {
    local pid
    rm -f echo.trace
    start_trader --wait spin
    start_exchange --rate 1000 --seconds 2 --answer-every 1 --echo-trace echo.trace "${@:2}"
    pid=$trader_pid
    [[ $1 == trader ]] || pid=$exchange_pid
    await has_samples
    kill -STOP "$pid" && sleep 0.5 && kill -CONT "$pid"
    finish_both 2>/dev/null
    "$bin/hotpath" export echo.trace | tail -n +2 >echo.csv
}

has_samples() {
    (($(stat -c %s echo.trace 2>/dev/null || echo 0) > 272))
}

slow() {
    awk -F, '$NF > 250e6' echo.csv | wc -l
}

paused_run trader --pace poisson
holds run.json '(.conditions.load | test("open loop with Poisson")) and .exchange.packets == 2000 and .window_wait == null'
(($(slow) > 50)) || fail "an open loop saw only $(slow) slow probes"

paused_run trader --window 1
holds run.json '(.conditions.load | test("closed loop")) and .window_wait.max > 400e6 and .exchange.packets < 1700'
holds run.json '.packets_lost == 0 and .exchange.packets_unsent == 0 and .exchange.packets > 300'
(($(slow) <= 2)) || fail "a closed loop saw $(slow) slow probes"

paused_run exchange --pace bursty --burst 10 --max-behind-ms 100
holds run.json '.exchange | .sends_dropped > 300 and .sends_late > 80 and .sends_dropped + .packets == 2000'
holds run.json '.lateness.max <= 100e6'
(($(cut -d, -f6 echo.csv | sort -u | wc -l) * 8 < $(wc -l <echo.csv))) || fail "the packets came in no bursts"
