#!/usr/bin/env bash
# Live runs of quote, through loss on the feed and rare replies, replay to the very same decisions.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
rig_open || skip "this host refuses network namespaces"

# The generated day's opening takes a third of each run.
runs=${HOTPATH_RUNS:-100} orders=0 gaps=0
for ((run = 1; run <= runs; run++)); do
    venue=(--venue "ouch$((run % 2 ? 42 : 50))")
    rm -f inputs trader.journal
    start_trader --strategy quote --inputs inputs "${venue[@]}" --set "limits.orders_per_second=$((run * 500))"
    start_exchange --seed "$run" --seconds 0.5 --rate 30000 --drop-a 0.5 --reorder-a 0.5 --rare-replies 2 "${venue[@]}"
    rig_wait "$exchange_pid"
    rig_wait "$trader_pid"
    replays_exactly inputs decisions.csv 2>counts
    grep -q " fills=$(jq .orders.fills trader.json) refusals=$(jq '.orders.refused | add' trader.json) " counts ||
        fail "run $run: the replay said $(cat counts)"
    holds trader.json '.orders_sent > 100 and .feed.gaps > 5'
    ((orders += $(jq .orders_sent trader.json), gaps += $(jq .feed.gaps trader.json)))
done
echo "$runs runs with $orders orders and $gaps gaps were replayed exactly"

refuses 2 "has the settings of its run" "$bin/tick-to-trade" replay inputs --set limits.order_shares=1
refuses 1 "is a run of the strategy quote" "$bin/tick-to-trade" replay inputs --strategy follow
refuses 1 "not one that --inputs recorded" "$bin/tick-to-trade" replay trader.journal
refuses 1 "not a trader's journal" "$bin/tick-to-trade" journal inputs
refuses 1 "is a journal, and not a recorded feed" "$bin/tick-to-trade" backtest inputs
refuses 1 "something other than inputs" "$bin/tick-to-trade" --allow-unlocked --allow-system-clock "${small[@]}" \
    --no-journal --inputs trader.journal --{line,local,gateway}=127.78.0.1:1 --local 127.78.0.1:2 --seconds 1
refuses 1 "will not write to inputs, which is a journal" "$bin/tick-to-trade" replay inputs --decisions inputs
refuses 1 "which is a journal" "$bin/tick-to-trade" replay inputs --decisions trader.journal
head -c 100000 inputs >short
refuses 1 "short is cut" "$bin/tick-to-trade" replay short
