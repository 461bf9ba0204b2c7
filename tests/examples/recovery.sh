#!/usr/bin/env bash
# The real programs through a kill, a late start, a gap that stays, and outputs that nobody reads.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
rig_open || skip "this host refuses network namespaces"

has_orders() {
    (($(wc -l <decisions.csv) > 30))
}

stop() {
    kill -TERM "$1"
    rig_wait "$1"
}

# The second trader joins late, by a snapshot. It learns the first one's fills and resting orders.
printf '[strategy]\ntime_in_force_s = 99998\n' >desk.ini
export SOUP_PASSWORD=orders SNAPSHOT_PASSWORD=books
for venue in ouch42 ouch50; do
    session=(--orders tcp --venue "$venue" --snapshot 10.77.0.1:26480)
    start_trader "${session[@]}" --config desk.ini --journal "$venue.journal" --inputs "$venue.inputs"
    start_exchange "${session[@]}" --seconds 60 --rate 2000
    await has_orders
    kill -KILL "$trader_pid"
    rig_wait "$trader_pid" 2>/dev/null || true
    start_trader "${session[@]}" --config desk.ini --journal "$venue.journal" --inputs "$venue.inputs"
    await has_orders
    stop "$trader_pid"
    stop "$exchange_pid"
    holds trader.json '.snapshots == 1 and .unknown_references == 0 and .orders.recovered > 0 and .orders.open == 0'
    holds exchange.json '.orders.open == 0 and .orders.repeats == 0'
    holds exchange.json "(.orders | [.shares_bought, .shares_sold]) == $(jq -c '.orders | [.shares_bought, .shares_sold]' trader.json)"
    holds exchange.json ".orders.cash == $(jq .ledger.cash trader.json)"
    "$bin/tick-to-trade" journal "$venue.journal" >journal.csv
    holds exchange.json ".orders.fills == $(grep -c ,fill, journal.csv) and .orders.fills > 0"
    "$bin/tick-to-trade" replay "$venue.inputs" --decisions replayed.csv 2>counts
    grep -q "^runs=2 runs_cut_short=1 " counts || fail "the replay said: $(cat counts)"
    tail -n $(($(wc -l <decisions.csv) - 1)) replayed.csv | cmp - <(tail -n +2 decisions.csv) || fail "the replay differs"
    grep ,enter, journal.csv | cut -d, -f3 >ids
    sort --check --unique --numeric-sort ids || fail "an id was used again"
    holds exchange.json ".orders.accepts + .orders.rejects <= $(wc -l <ids)"
done

# A loss halts trading and fails the run. So does the next run, however the market has moved.
rm -f trader.journal
start_trader --set limits.loss_dollars=1 2>said
start_exchange --seconds 60 --rate 2000
await grep -q "ERROR.*trading is halted: the day's loss" trader.log
! stop "$trader_pid" || fail "a run that reached its loss gave exit status 0"
grep -q "trading was halted: the day's loss" said || fail "it said: $(cat said)"
start_trader 2>said
await grep -q "halted; more such" trader.log
! stop "$trader_pid" || fail "a restart forgot the loss"
holds trader.json '.orders_sent == 0 and (.orders.positions | length > 0)'
stop "$exchange_pid"

# The next day has the positions and not the halt, whether the journal carries them or a file does.
positions=$(jq -cS .orders.positions trader.json)
"$bin/tick-to-trade" journal trader.journal --positions >held.csv
for carrier in --journal=trader.journal "--no-journal --positions=held.csv"; do
    # shellcheck disable=SC2086 # it may be two options
    start_trader $carrier --set limits.order_shares=0
    start_exchange --seconds 0.3
    rig_wait "$exchange_pid" && rig_wait "$trader_pid"
    holds trader.json ".orders | .positions == $positions and .halted == null"
done

start_trader 2>said
start_exchange --seconds 0.5 --drop-both 1 --drop-replies 100 2>/dev/null
! rig_wait "$trader_pid" || fail "wrong books gave exit status 0"
grep -q "the books are wrong: messages from [0-9]* on are missing" said || fail "it said: $(cat said)"
rig_wait "$exchange_pid" || true

start_exchange --seconds 60 2>/dev/null # for the logins; it gives up after 5 s without an answer to its probes
"${on_trader[@]}" "$bin/tick-to-trade" "${link[@]}" --iface trader --local 10.77.0.2:26479 --seconds 0.5 >/dev/null 2>said
grep -q "limits: order_shares 1000, order_dollars 100000, collar_bps 500" said || fail "it said: $(cat said)"

# After a power cut the outputs go on, but a journal that may lack orders needs a person's decision.
briefly=("${on_trader[@]}" "$bin/tick-to-trade" "${link[@]}" --iface trader --local 10.77.0.2:26479 --seconds 0.5
    --journal zeroes.journal --trace zeroes.trace --events zeroes.events --record zeroes.pcap --log zeroes.log)
truncate -s 8192 zeroes.{journal,trace,events,pcap,log}
for _ in 1 2; do
    ! "${briefly[@]}" >/dev/null 2>said || fail "it traded on an incomplete journal"
    grep -q "zeroes.journal may lack committed records.*--allow-incomplete-journal" said || fail "it said: $(cat said)"
done
"${briefly[@]}" --allow-incomplete-journal >/dev/null
grep -q "ERROR.*zeroes.journal may lack committed records" zeroes.log || fail "it logged: $(cat zeroes.log)"
"${briefly[@]}" >/dev/null
stop "$exchange_pid" || true

# Both pipes are full before the trader starts, and stay so.
has_stopped() {
    ! kill -0 "$trader_pid" 2>/dev/null
}
is_halted() {
    "$bin/hotpath" top --json --once --interval 0.05 --pid "$trader_pid" | jq -e '.programs[0].counters.orders_refused.total > 0' >/dev/null
}
mkfifo log orders
exec 3<>log 4<>orders
for pipe in log orders; do dd if=/dev/zero of=$pipe oflag=nonblock 2>/dev/null || true; done
start_trader --log log --decisions orders --kill-file halt 2>said
start_exchange --seconds 60
touch halt
await is_halted
kill -TERM "$trader_pid"
await has_stopped
! rig_wait "$trader_pid" || fail "lost output gave exit status 0"
holds trader.json '.orders | .halted == "the kill switch was set" and .open == 0'
stop "$exchange_pid"
