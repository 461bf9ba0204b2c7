#!/usr/bin/env bash
# tshark, an independent decoder, reads from the wire what the two programs meant to put there.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "capturing"
rig_open
tshark() {
    command tshark "$@" 2>>tshark.log
}

rig_start "${on_exchange[@]}" dumpcap -q -p -i exchange -f udp -B 32 -a duration:60 -w - >wire.pcapng 2>dumpcap.log
capture=$rig_pid
await test -s wire.pcapng
start_trader --port xdp --journal requests
start_exchange --seconds 2
finish_both
sleep 1 # dumpcap takes packets from the kernel in timed blocks
kill -TERM "$capture"
rig_wait "$capture"

# Mold: the numbers run on from 1, the blocks are the generator's messages, and the session ends.
mold=(-r wire.pcapng -d 'udp.port==26477,moldudp64' -Y 'moldudp64.session == "HOTPATH001"' -T fields)
tshark "${mold[@]}" -e moldudp64.sequence -e moldudp64.count -e moldudp64.msgdata >mold.txt
messages=$(jq .messages exchange.json)
"$bin/exchange" write sent --messages "$messages"
python3 - "$messages" <<'END'
import sys
wanted, stream, ends, most = 1, b"", 0, 0
for row in open("mold.txt"):
    sequence, count, blocks = row.rstrip("\n").split("\t")
    messages = [bytes.fromhex(block) for block in blocks.split(",") if block]
    assert int(sequence) == wanted, row
    assert int(count) in (len(messages), 0xFFFF), row
    ends += int(count) == 0xFFFF
    most = max(most, len(messages))
    wanted += len(messages)
    stream += b"".join(len(message).to_bytes(2, "big") + message for message in messages)
assert wanted == int(sys.argv[1]) + 1 and ends and most > 1
assert stream == open("sent", "rb").read()
END

# The headers that the AF_XDP port wrote.
checksums=$(tshark -r wire.pcapng -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE \
    -Y 'udp.dstport == 26478' -T fields -e ip.checksum.status -e udp.checksum.status | sort -u)
[[ $checksums == $'1\t1' ]] || fail "checksum statuses: $checksums"

# OUCH: tshark knows Soup only over TCP, so the datagrams are laid end to end in a stream.
tshark -r wire.pcapng -Y 'udp.dstport == 26478 && udp.payload[19:2] == "UO"' -T fields -e udp.payload |
    sed 's/^.\{34\}//; s/../ &/g; s/^/I 0000/' >orders.txt
text2pcap -q -D -T 40000,9000 orders.txt orders.pcapng >/dev/null
tshark -r orders.pcapng -d 'tcp.port==9000,soupbintcp' -T fields -E separator=, \
    -e soupbintcp.packet_length -e ouch.order_token -e ouch.stock -e ouch.buy_sell_indicator -e ouch.shares \
    -e ouch.price -e ouch.tif -e ouch.display -e ouch.capacity -e ouch.iso_eligible -e ouch.min_quantity \
    -e ouch.cross_type -e ouch.customer_type >decoded.csv
"$bin/tick-to-trade" journal requests | grep ,enter, | while IFS=, read -r _ _ id _ _ symbol side shares price _; do
    printf "50,%014X,%-8s,'%s',%s,%s,0,'Y','P','N',0,'N','N'\n" "$id" "$symbol" "$side" "$shares" "$price"
done >meant.csv
(($(wc -l <meant.csv) > 100)) || fail "too few orders"
same decoded.csv meant.csv

# The exchange's replies, likewise: as many of each kind as it counted, and the fills add up.
tshark -r wire.pcapng -Y 'udp.dstport == 26479' -T fields -e udp.payload | sed 's/../ &/g; s/^/O 0000/' >replies.txt
text2pcap -q -D -T 40000,9000 replies.txt replies.pcapng >/dev/null
tshark -r replies.pcapng -d 'tcp.port==9000,soupbintcp' -T fields -E separator=, -e ouch.packet_type \
    -e ouch.executed_shares -e ouch.order_state >replies.csv
read -r accepts fills cancels rejects shares < <(awk -F, '{ gsub("\047", ""); n[$1 $3]++; shares += $2 }
    END { print n["AL"] + 0, n["E"] + 0, n["C"] + 0, n["J"] + 0, shares }' replies.csv)
holds exchange.json ".orders | [.accepts, .fills, .cancels, .rejects, .shares_bought + .shares_sold] ==
    [$accepts, $fills, $cancels, $rejects, $shares]"
