#!/usr/bin/env bash
# A run whose trader is killed or frozen fails, and says so wherever it gives percentiles.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

has_ordered() {
    (($(wc -l 2>/dev/null <out/decisions.csv || echo 0) > 20))
}

# spoiled_run WORDS COMMAND RUN_OPTION...: runs the command once the trader has sent some orders.
spoiled_run() {
    local status=0 run_pid
    rm -f out/decisions.csv
    rig_start run_example --out "$work/out" "${@:3}" >table 2>said
    run_pid=$rig_pid
    await has_ordered
    trader_pid=$(pgrep --full --newest "^$bin/tick-to-trade .* --report $work/out/trader.json")
    $2
    rig_wait "$run_pid" || status=$?
    cat table said
    ((status == 1)) || fail "the run exited with $status"
    holds out/run.json "(.incomplete | test(\"$1\")) and .wire_to_wire.count > 0"
    grep -q "^INCOMPLETE: .*$1" table || fail "the table does not say so"
    grep -q "figures: $(jq -r '"\(.packets_lost) packets lost, \(.ticks_refused)"' out/run.json) ticks refused" table ||
        fail "the table does not count what is missing"
    grep -q "is incomplete: .*$1.* leave out $(jq .packets_lost out/run.json) packets" out/report.html ||
        fail "the page does not say so"
    ! grep -q earlier out/trader.log || fail "the log is an earlier run's"
    echo earlier >>out/trader.log
}

kill_trader() {
    kill -KILL "$trader_pid"
}

freeze_trader() {
    kill -STOP "$trader_pid"
}

pause_trader() {
    freeze_trader
    sleep 0.4
    kill -CONT "$trader_pid"
}

spoiled_run "status 137" kill_trader --seconds 1.5
holds out/run.json '.packets_lost > 1000 and .orders_sent == null'
spoiled_run "did not see every packet" freeze_trader --seconds 1.5
holds out/run.json '.packets_lost > 1000'
spoiled_run "too old" pause_trader --seconds 2.5 --rate 6000 --port socket
holds out/run.json '.ticks_refused > 10'
