#!/usr/bin/env bash
# IEX's feed as captures and live, and the books beside those of the reference.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

"$bin/exchange" write day.pcap --market iex --messages 200000
"$bin/tick-to-trade" replay day.pcap --books "${small[@]}" >books.csv 2>/dev/null
editcap -F pcapng day.pcap - | gzip | "$bin/tick-to-trade" replay - --books "${small[@]}" 2>/dev/null | same - books.csv
"$bin/tick-to-trade" backtest day.pcap --strategy quote --out result "${small[@]}" >/dev/null
holds result/run.json '.fills > 20 and .maker_shares > 0'
[[ $(tshark -r day.pcap -c 100 -o ip.check_checksum:TRUE -T fields -e ip.checksum.status 2>/dev/null | sort -u) == 1 ]] ||
    fail "the capture's headers are wrong"

refuses 1 "holds no ITCH 5.0 message" "$bin/tick-to-trade" replay day.pcap --market nasdaq "${small[@]}"
refuses 1 "give both programs --market iex" "$bin/exchange" write /dev/null --feed day.pcap "${small[@]}"
refuses 1 "takes no snapshots" "$bin/tick-to-trade" --market iex --snapshot 127.0.0.1:26480
editcap day.pcap gap.pcap 100
refuses 1 "has a gap that nothing fills" "$bin/tick-to-trade" backtest gap.pcap "${small[@]}"
editcap -F nsecpcap -r day.pcap again.pcap 1
printf x | dd of=again.pcap bs=1 seek=$((24 + 16 + 42 + 40 + 4)) conv=notrunc status=none # the first message's time
mergecap -a -F nsecpcap -w restarted.pcap day.pcap again.pcap
refuses 1 "starts again after message" "$bin/tick-to-trade" replay restarted.pcap "${small[@]}"

# Through lost packets on both lines, the live books are those of a replay of the same inputs.
run_example --port socket --out out --seconds 2 --market iex --venue fix44 --strategy quote --lines 2 --trader '--inputs inputs' \
    --exchange '--drop-a 2 --drop-b 2 --drop-both 0.5 --repack --rare-replies 5' >/dev/null
holds out/run.json '.trader | .feed.recovered > 0 and .feed.wins_b > 0 and .feed.own_orders > 100 and .orders.replaces > 100'
holds out/run.json '.trader.ledger.cash == .exchange.orders.cash and .trader.orders.changed_fills > 0'
replays_exactly inputs out/decisions.csv

# A capture goes to a live trader as it is, pass after pass.
editcap -r day.pcap short.pcap 1-4000
run_example --port socket --out out --seconds 3 --market iex --feed short.pcap >/dev/null
holds out/run.json '.exchange.passes > 0 and .orders_received > 10 and .trader.feed.own_prints == .exchange.orders.fills'

need_shared
python3 "$shared/tools/deep_reference.py" day.pcap | same - books.csv
