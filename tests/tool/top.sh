#!/usr/bin/env bash
# top's totals are the run's own, no fate of top's reaches the writer, and it tells a writer's apart.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
# shellcheck source=tests/tool/planted.sh
source "$root/tests/tool/planted.sh"
rig_open || skip "this host refuses network namespaces"
trap 'rig_close; rm -rf "$work" "/dev/shm/hotpath.$planted_name"' EXIT

# start_top FILE OPTION...: sets top_pid, once it has printed.
start_top() {
    rig_start "$hotpath" top --json --count 2000 "${@:2}" >"$1"
    top_pid=$rig_pid
    await test -s "$1"
}

# One top watches to the end, one is stopped throughout, and one is killed on the way.
start_trader --wait spin
start_top stopped --pid "$trader_pid" --interval 0.01
stopped_pid=$top_pid
kill -STOP "$stopped_pid"
start_top killed --pid "$trader_pid" --interval 0.01
killed_pid=$top_pid
start_top watched --pid "$trader_pid" --interval 0.2
start_exchange --seconds 3 --drop-both 1
await grep -q '"orders_sent":{"total":[1-9]' killed
kill -KILL "$killed_pid"
finish_both
holds run.json '.orders_sent > 100 and .orders_received == .orders_sent and .messages == .exchange.messages'
holds run.json '.trader.feed.gaps > 0'
never_faulted run.json .hot_thread.page_faults
kill -CONT "$stopped_pid"
rig_wait "$stopped_pid"
rig_wait "$top_pid"

for samples in watched stopped; do
    jq -s --slurpfile run run.json 'map(.programs[0]) | {all: ., last: last, run: $run[0]}' "$samples" >both
    holds both '.last.state == "ended" and .last.counters.messages.total == .run.messages'
    holds both '.last.counters.packets.total == .run.trader.packets'
    holds both '.last.counters.orders_sent.total == .run.orders_sent'
    holds both '.last.counters.orders_refused.total == (.run.trader.orders.refused | add)'
    holds both '.last.errors.gaps.total == .run.trader.feed.gaps'
    holds both '.last.pools.resting_orders.high_water == .run.trader.peak_orders'
    holds both '(.last.ports.port | map_values(.total)) == (.run.trader.port_counters | del(.unrecorded))'
    holds both '.last.histograms.tick_to_order_ns.total == .run.tick_to_order'
    holds both '(.last.histograms | {rx: .rx_ns.total, decide: .decide_ns.total, tx: .tx_ns.total}) == .run.stages'
    holds both '([.all[].histograms.tick_to_order_ns.interval.count] | add) == .run.tick_to_order.count'
    holds both '([.all[] | .seconds * .counters.messages.per_second] | add | round) == .run.messages'
done
jq -s '[.[].programs[0] | select(.state == "running" and .counters.messages.per_second > 0)] | length' watched >live
holds live '. >= 5'

plant --trouble errors
look screen top --once --interval 0.1
says screen "^$planted_name, pid $planted_pid, running"
says screen '^mistakes +[1-9][0-9.]* +[1-9]'
says screen '^odd.Name-ms_count \(now\) +-5$'
says screen '^wait +0 +- +- +- +- +- +1000 +1.00 ms$'
! grep -q $'\033' screen || fail "a pipe got escape sequences"

# A small terminal keeps the start of each sample, and gets the last one whole.
look_in_window 18 60 screen top "$planted_name" --count 2 --interval 0.1
sed '/taller window/q' screen >first
fits 18 60 first
says first $'^\033.H\033.J.*'"$planted_name"
says first $'^\033.31mmistakes'
says first '^wait .* >$'
[[ $(grep -c '^objects ' screen) == 1 ]] || fail "only the last sample should have the pool: $(cat screen)"
stop_planted

# A writer is killed, and another takes its place and ends. Only a file outlasts the first.
for place in --trouble=none --file; do
    start_top fates "$planted_name" --follow --interval 0.05
    plant "$place"
    await grep -q '"running"' fates
    kill -KILL "$planted_pid"
    await grep -q '"died"' fates
    if [[ $place == --file ]]; then
        look screen top "$planted_name" --interval 0.01
        says screen "pid $planted_pid, died"
    else
        refuses 1 "found no program" "$hotpath" top "$planted_name"
    fi
    plant "$place"
    await grep -q '"running","restarted":true' fates
    stop_planted
    await grep -q '"ended"' fates
    kill -TERM "$top_pid"
    grep '"ended"' fates >ended
    holds ended ".programs[0].counters.turns.total == $(tail -n 1 planted)"
    [[ $(grep -c '"died"' fates) == 1 ]] || fail "one death was shown more than once"
    [[ ! -e /dev/shm/hotpath.$planted_name ]] || fail "the file was left behind"
    rm fates
done

head -c 1000 "$root/tests/release/golden/counters.v1" >short
refuses 1 "cut short" "$hotpath" top ./short
refuses 1 "not a counters file" "$hotpath" top "$root/README.md"
refuses 1 "No such file" "$hotpath" top ./absent
refuses 1 "no counters of process $$" "$hotpath" top --pid $$
refuses 2 "--prometheus prints once" "$hotpath" top --prometheus --json
refuses 2 "--interval takes" "$hotpath" top --interval 0
