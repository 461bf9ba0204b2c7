#!/usr/bin/env bash
# tshark, an independent decoder, reads from the wire what the two programs meant to put there.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "capturing"
rig_open
tshark() {
    command tshark "$@" 2>>tshark.log
}

rig_start "${on_exchange[@]}" dumpcap -q -p -i exchange -B 32 -a duration:60 -w - >wire.pcapng 2>dumpcap.log
capture=$rig_pid
await test -s wire.pcapng
rig_finish_checksums
printf '[strategy]\ntime_in_force_s = 99998\n' >resting.ini
start_trader --port xdp --orders bypass --config resting.ini
start_exchange --seconds 2
finish_both
sleep 1 # dumpcap takes packets from the kernel in timed blocks
kill -TERM "$capture"
rig_wait "$capture"

# Mold: the numbers run on from 1, the session ends, and the blocks are the generator's messages
# with those about our orders among them.
mold=(-r wire.pcapng -d 'udp.port==26477,moldudp64' -Y 'moldudp64.session == "HOTPATH001"' -T fields)
tshark "${mold[@]}" -e moldudp64.sequence -e moldudp64.count -e moldudp64.msgdata >mold.txt
messages=$(jq .messages exchange.json)
"$bin/exchange" write sent --messages "$(jq .source_messages exchange.json)"
python3 - "$messages" <<'END'
import sys
wanted, stream, ends, most = 1, b"", 0, 0
ours = open("shown.txt", "w")

def is_ours(message):
    at = 36 if message[:1] == b"P" else 11
    number = int.from_bytes(message[at:at + 8], "big")
    if message[:1] not in b"AEXDUP" or number < 1 << 48:
        return False
    if message[:1] == b"A":
        print("reference", number, file=ours)
    if message[:1] in b"EP":
        print("match", int.from_bytes(message[-8:], "big"), file=ours)
    return True

for row in open("mold.txt"):
    sequence, count, blocks = row.rstrip("\n").split("\t")
    messages = [bytes.fromhex(block) for block in blocks.split(",") if block]
    assert int(sequence) == wanted, row
    assert int(count) in (len(messages), 0xFFFF), row
    ends += int(count) == 0xFFFF
    most = max(most, len(messages))
    wanted += len(messages)
    stream += b"".join(len(message).to_bytes(2, "big") + message for message in messages if not is_ours(message))
assert wanted == int(sys.argv[1]) + 1 and ends and most > 1
assert stream == open("sent", "rb").read()
END

# The headers that the AF_XDP port wrote.
checksums=$(tshark -r wire.pcapng -o ip.check_checksum:TRUE -o tcp.check_checksum:TRUE \
    -Y 'tcp.dstport == 26478' -T fields -e ip.checksum.status -e tcp.checksum.status | sort -u)
[[ $checksums == $'1\t1' ]] || fail "checksum statuses: $checksums"

# ouch FILTER FIELD...: one line for each message. A segment may hold several, so each Soup packet
# is first given a segment of its own.
ouch() {
    tshark -r wire.pcapng -Y "$1 && tcp.len > 0 && !tcp.analysis.retransmission && !tcp.analysis.spurious_retransmission" \
        -T fields -e tcp.payload | python3 -c '
import sys
stream = bytes.fromhex(sys.stdin.read())
while stream:
    size = 2 + int.from_bytes(stream[:2], "big")
    if stream[2:3] in b"US":
        print("I 0000", stream[:size].hex(" "))
    stream = stream[size:]' >soup.txt
    text2pcap -q -D -T 40000,9000 soup.txt soup.pcapng >/dev/null
    tshark -r soup.pcapng -d 'tcp.port==9000,soupbintcp' -T fields -E separator=, "${@:2}"
}

ouch 'tcp.dstport == 26478' -e soupbintcp.packet_length -e ouch.order_token -e ouch.stock -e ouch.buy_sell_indicator \
    -e ouch.shares -e ouch.price -e ouch.tif -e ouch.display -e ouch.capacity -e ouch.iso_eligible -e ouch.min_quantity \
    -e ouch.cross_type -e ouch.customer_type | grep ^50, >decoded.csv
"$bin/tick-to-trade" journal trader.journal >journal.csv
grep ,enter, journal.csv | while IFS=, read -r _ _ id _ _ symbol side shares price _; do
    printf "50,%014X,%-8s,'%s',%s,%s,99998,'Y','P','N',0,'N','N'\n" "$id" "$symbol" "$side" "$shares" "$price"
done >meant.csv
(($(wc -l <meant.csv) > 100)) || fail "too few orders"
same decoded.csv meant.csv

# The exchange's replies, likewise: as many of each kind as it counted, and the fills add up.
ouch 'tcp.srcport == 26478' -e ouch.packet_type -e ouch.executed_shares -e ouch.order_state -e ouch.execution_price \
    -e ouch.match_number -e ouch.liquidity_flag -e ouch.order_reference_number | tr -d "'" >replies.csv
read -r accepts fills cancels rejects shares < <(awk -F, '{ n[$1 $3]++; shares += $2 }
    END { print n["AL"] + 0, n["E"] + 0, n["C"] + 0, n["J"] + 0, shares }' replies.csv)
holds exchange.json ".orders | [.accepts, .fills, .cancels, .rejects, .shares_bought + .shares_sold] ==
    [$accepts, $fills, $cancels, $rejects, $shares]"

# The journal has each fill as the wire had it, and the feed names what the replies name.
awk -F, '$1 == "E" { print $2, $4, $5, $6 == "A" ? "maker" : "taker" }' replies.csv >decoded.txt
awk -F, '$2 == "fill" { print $8, $9, $12, $13 }' journal.csv >meant.txt
same decoded.txt meant.txt
awk -F, '$1 == "A" { print "reference", $7 } $1 == "E" { print "match", $5 }' replies.csv | sort >named.txt
[[ ! $(sort shown.txt | comm -23 - named.txt) ]] || fail "the feed shows what no reply names"
(($(grep -c ^reference shown.txt) > 20 && $(grep -c ^match shown.txt) > fills * 9 / 10)) || fail "the feed shows too little"

# FIX, in both directions: every sum is good, and each order of the journal is on the wire.
rig_start "${on_exchange[@]}" dumpcap -q -p -i exchange -B 32 -a duration:60 -w - >fix.pcapng 2>dumpcap.log
capture=$rig_pid
await test -s fix.pcapng
start_trader --port xdp --orders bypass --venue fix44 --strategy quote --journal fix.journal
start_exchange --seconds 2 --venue fix44 --rare-replies 5
finish_both
sleep 1
kill -TERM "$capture"
rig_wait "$capture"

# fix FILTER FIELD: its values, one to a line.
fix() {
    tshark -r fix.pcapng -d tcp.port==26478,fix -Y "fix && $1" -T fields -e "$2" | tr , '\n' | grep .
}
for end in src dst; do
    [[ $(fix "tcp.${end}port == 26478" fix.checksum_good | sort | uniq -c | xargs) =~ ^[0-9]{3,}\ 1$ ]] ||
        fail "a FIX message has a wrong sum, or there are too few"
done
fix 'tcp.dstport == 26478' fix.ClOrdID | grep -x '.\{14\}' >decoded.txt
"$bin/tick-to-trade" journal fix.journal | awk -F, '$2 == "enter" || $2 == "replace" { print $3 }' |
    xargs printf '%014X\n' >meant.txt
same decoded.txt meant.txt
