#!/usr/bin/env bash
# usage: live.sh BIN PORT [generated|sample] [RUN_OPTION...]
# A run loses nothing, keeps the hot thread clean, leaves its own trades out, and replays exactly.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
port=$2
[[ $port == socket ]] || need_root "--port $port"
feed=()
if [[ $3 == sample ]]; then
    need_shared
    feed=(--feed "$shared/data/itch/ritch.itch")
fi

# A rate low enough that even a long stall of the host overflows no queue.
run_example --port "$port" --seconds 4 --rate 8000 --out out --trader "--inputs inputs" "${feed[@]}" "${@:4}" | tee table
grep -q "] reading the feed over $port" out/trader.log || fail "no log"
grep -q '^wire to wire' table || fail "no table"
holds out/run.json ".port == \"$port\" and .packets_lost == 0"
holds out/run.json '.orders_sent > 500 and .orders_received == .orders_sent'
holds out/run.json '[.trader, .exchange | .orders | {accepts, fills, cancels, rejects, shares_bought, shares_sold}] | .[0] == .[1]'
holds out/run.json '.trader.orders | .fills > 0 and .rejects > 0 and .open == 0 and .rehearsals > 0 and (.refused | add) == 0'
never_faulted out/run.json .hot_thread.{page_faults,voluntary_switches}
holds out/run.json '[.wire_to_wire, .tick_to_order, .stages.decide, .stages.tx] | map(.count) | unique | length == 1'
holds out/run.json '.wire_to_wire | .p50 > 0 and .p50 <= .p95 and .p95 <= .p99 and .p99 <= .["p99.9"] and .["p99.9"] <= .max'
holds out/run.json '.echo.count == .exchange.answers_wanted and .echo.count > .orders_sent * 0.8'
holds out/run.json '.port == "dpdk" or .stages.rx.count == .orders_sent'
[[ $port == socket || $# -gt 3 ]] || holds out/run.json '.trader.orders | .over == "bypass" and .connection.bad_segments == 0'

holds out/run.json '.ledger.cash == .exchange.orders.cash and .ledger.exposure > 0 and .trader.feed.own_prints > 0'
replays_exactly inputs out/decisions.csv
(($(wc -l <replayed.csv) - 1 == $(jq .orders_sent out/run.json))) || fail "not every decision was sent"
(($("$bin/tick-to-trade" journal out/trader.journal | grep -c ,fill,) == $(jq .exchange.orders.fills out/run.json))) ||
    fail "the journal lacks fills"
grep -q 'aria-label=.exposure' out/report.html || fail "the report has no plot of the exposure"

# The books are those of the feed without us. So are the orders, but for those whose print had to
# wait for a reply, and then met another book.
"$bin/exchange" write sent --messages "$(jq .exchange.source_messages out/run.json)" "${feed[@]}" "${small[@]}"
"$bin/tick-to-trade" replay sent --books --decisions decisions.csv "${small[@]}" >books.csv
same books.csv out/books.csv
holds out/run.json ".orders_sent / $(wc -l <decisions.csv) | . > 0.98 and . < 1.02"
