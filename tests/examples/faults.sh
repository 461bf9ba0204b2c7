#!/usr/bin/env bash
# Through loss and disorder on both lines the books end right, and no order leaves while stale.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_shared

run_example --lines 2 --seconds 4 --rate 10000 --out out --exchange "--repack --drop-last --drop-both 1" \
    --exchange "--drop-replies 10 $(echo --{drop,duplicate,reorder,delay}-{a,b}=2)" | tee table
holds out/run.json '.exchange.lines | .dropped_on_both >= 100 and .replies_dropped >= 1'
holds out/run.json '.trader.feed | .recovered >= 100 and .messages_missing == 0 and
    ([.wins_a, .losses_a, .wins_b, .losses_b] | min) > 0'
holds out/run.json '.exchange.orders_while_stale == 0 and .trader.orders.refused.stale > 0'
holds out/run.json '.orders_sent > 500 and .orders_received == .orders_sent'
never_faulted out/run.json .hot_thread.page_faults

"$bin/exchange" write sent --messages "$(jq .exchange.messages out/run.json)"
reference sent >wanted
same wanted out/books.csv

# Each order that left is one that a clean replay makes too, and the rest were refused as stale.
"$bin/tick-to-trade" replay sent --decisions all.csv "${small[@]}"
[[ ! $(comm -23 <(sort out/decisions.csv) <(sort all.csv)) ]] || fail "an order came from a wrong book"
holds out/run.json ".orders_sent + .trader.orders.refused.stale == $(($(wc -l <all.csv) - 1))"
