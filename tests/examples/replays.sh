#!/usr/bin/env bash
# A replay gives the books of a live run, or says why not.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_shared

replay() {
    "$bin/tick-to-trade" replay "$@" --books --decisions decisions.csv "${small[@]}"
}

# like_the_day FILE [OPTION...]
like_the_day() {
    replay "$@" >books
    same books day.csv
    same decisions.csv day_decisions.csv
}

# incomplete FILE WORDS: it fails, and gives the books that jumping the gaps gives.
incomplete() {
    local status=0
    replay "$1" >books 2>said || status=$?
    ((status == 1)) || fail "$1 gave the exit status $status"
    grep -q "$2" said || fail "$1 should say \"$2\", and said: $(cat said)"
    reference "$1" >wanted
    same books wanted
}

make_captures() {
    python3 "$root/tests/examples/make_captures.py" "$@"
}

"$bin/exchange" write day --messages 30000
"$bin/exchange" write other --messages 30000 --seed 2
make_captures day other
replay day >day.csv
cp decisions.csv day_decisions.csv
(($(wc -l <decisions.csv) > 50)) || fail "the day has too few decisions to compare"

for name in clean late_b rerequested shuffled; do
    like_the_day $name.pcap
done

incomplete late_start.pcap "starts late.* 10 messages are missing, in 1 gap from message 1$"
same decisions.csv day_decisions.csv
incomplete gaps.pcap "has a gap that nothing fills.* 15 messages are missing, in 2 gaps from message 20001$"
incomplete lost_tail.pcap " 5 messages are missing, in 1 gap from message 29996$"

# Memory is bounded: a gap is given up at the limit, unless replies are still filling it.
make_captures --long silent | { ! replay - >books 2>said; } || fail "it waited for a gap without limit"
grep -q "messages_missing=100 .* skipped=5000 " said || fail "wrong counts at the limit: $(cat said)"
make_captures --long asking | replay - >books 2>said || fail "it gave up on a gap that was being filled: $(cat said)"

refuses 1 'more than one Mold session: "VENUE1" and "VENUE2"' replay venues.pcap
grep -q -- --session stderr || fail "the refusal names no option"
[[ ! -s stdout ]] || fail "a refused capture gave books"
like_the_day venues.pcap --session VENUE1
replay other >wanted
replay venues.pcap --session VENUE2 >books
same books wanted
refuses 1 'has no Mold session "VENUE3", but has "VENUE2"' replay venues.pcap --session VENUE3
refuses 1 "no sessions to pick from" replay day --session VENUE1
for name in one_name restart; do
    refuses 1 'two feeds, or a damaged copy, of the session "VENUE1"' replay $name.pcap
done

# Interfaces of other link types and snap lengths, one of them unreadable; and files joined.
editcap -r clean.pcap first.pcap 1-3000
editcap -F pcap -s 2000 clean.pcap second.pcap 1-3000
editcap -r -T ieee-802-11 clean.pcap radio.pcapng 1-5
mergecap -w merged.pcapng radio.pcapng first.pcap second.pcap "$shared/data/captures/any_sll2.pcap"
like_the_day merged.pcapng --session VENUE1
replay merged.pcapng --session SAMPLE0001 >books
same books "$shared/data/captures/books.csv"
cat "$shared/data/captures/big_endian_ns.pcap" clean.pcap | like_the_day - --session VENUE1
cat "$shared/data/captures/clean.pcapng" merged.pcapng | like_the_day - --session VENUE1

# Damage never passes for the end, even between two messages or after the last.
{ cat day && printf '\0\0'; } >ended
for file in day ended clean.pcap; do
    gzip -1 <$file >whole.gz
    { head -c 100000 $file | gzip -1 && tail -c +100001 $file | gzip -1 && head -c 100 /dev/zero; } | like_the_day -
    head -c -1 whole.gz >cut.gz
    { head -c -8 whole.gz && printf 'CRC!' && tail -c 4 whole.gz; } >checksum.gz
    { cat whole.gz && tail -c +2 whole.gz; } >second_header.gz
    { cat whole.gz && head -c 100 /dev/zero && cat whole.gz; } >hole.gz
    refuses 1 "cut short" replay cut.gz
    for name in checksum second_header hole; do
        refuses 1 "damaged" replay $name.gz
    done
done
cat ended other >joined
refuses 1 "two files joined: it goes on after a length of 0 at byte $(($(stat -c %s ended) - 2))" replay joined
same stdout day.csv
{ cat clean.pcap && head -c 4096 /dev/zero; } >zeroed.pcap
refuses 1 "a frame has a length of 0" replay zeroed.pcap
