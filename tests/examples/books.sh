#!/usr/bin/env bash
# The books equal the reference's, however the messages come.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_shared

replay() {
    "$bin/tick-to-trade" replay "$@" --books
}

for file in ritch.itch ritch_zero_prefix.itch.gz; do
    replay "$shared/data/itch/$file" >books
    same books "$shared/data/itch/books.csv"
done
replay - "${small[@]}" <"$shared/data/itch/ritch_zero_prefix.itch.gz" >books
same books "$shared/data/itch/books.csv"

for seed in 1 2; do
    "$bin/exchange" write day --seed $seed --messages 200000 --live-orders $((seed * 15000))
    reference day >wanted
    gzip -1 <day | replay - "${small[@]}" >books
    same books wanted

    python3 "$root/tests/examples/wild_itch.py" $seed 60000 >wild
    reference wild >wanted
    replay wild "${small[@]}" >books
    same books wanted
done

# A length of 0 ends the session.
{ cat wild && printf '\0\0'; } >ended
replay ended "${small[@]}" >books
same books wanted

# A cut file gives the books so far, and the offset.
head -c 1000001 day >part
reference part >wanted || true
refuses 1 "part is cut short at byte 9999" replay part "${small[@]}"
same stdout wanted

# At a capacity, the books are those of the messages before the stop.
for limit in --max-orders=3000 --max-pages=100 --max-symbols=8000; do
    "$bin/exchange" write day --messages 60000
    [[ $limit == *symbols* ]] && printf '\0\x13D\xff\xff%016d' 0 >>day
    refuses 1 "stopped at ${limit%=*} after" replay day "${small[@]}" "$limit"
    "$bin/exchange" write before --messages "$(sed 's/.* after \([0-9]*\) .*/\1/' stderr)"
    reference before >wanted
    same stdout wanted
done
