#!/usr/bin/env bash
# Through loss and disorder on both lines the books end right, and no order leaves while stale.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_shared

run_example --lines 2 --seconds 4 --rate 10000 --out out --trader "--inputs inputs" --exchange "--repack --drop-last --drop-both 1" \
    --exchange "--drop-replies 10 $(echo --{drop,duplicate,reorder,delay}-{a,b}=2)" | tee table
holds out/run.json '.exchange.lines | .dropped_on_both >= 100 and .replies_dropped >= 1'
holds out/run.json '.trader.feed | .recovered >= 100 and .messages_missing == 0 and
    ([.wins_a, .losses_a, .wins_b, .losses_b] | min) > 0'
holds out/run.json '.exchange.orders_while_stale == 0 and .trader.orders.refused.stale > 0'
holds out/run.json '.orders_sent > 500 and .orders_received == .orders_sent'
never_faulted out/run.json .hot_thread.page_faults

"$bin/exchange" write sent --messages "$(jq .exchange.source_messages out/run.json)"
reference sent >wanted
same wanted out/books.csv
replays_exactly inputs out/decisions.csv

# The orders that a clean replay makes and the run did not were refused as stale.
"$bin/tick-to-trade" replay sent --decisions all.csv "${small[@]}"
holds out/run.json "(.orders_sent + .trader.orders.refused.stale) / $(wc -l <all.csv) | . > 0.98 and . < 1.02"
