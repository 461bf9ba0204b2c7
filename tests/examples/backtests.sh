#!/usr/bin/env bash
# The backtest as a command: its files agree with each other, and the manual's sweep runs.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

backtest() {
    "$bin/tick-to-trade" backtest "$@" "${small[@]}"
}

mkdir days
"$bin/exchange" write day --messages 300000
"$bin/exchange" write - --messages 100000 --seed 2 | gzip >days/day.monday
"$bin/exchange" write - --messages 100000 --seed 3 | gzip >days/day.tuesday

for strategy in follow quote; do
    backtest day --strategy $strategy --out first/run >first.txt
    gzip <day | backtest - --strategy $strategy --out again >again.txt
    for file in fills.csv series.csv; do same first/run/$file again/$file; done
    same first.txt again.txt
    backtest day --strategy $strategy --out again >/dev/null
    same first/run/run.json again/run.json

    read -r fills shares cash fees < <(awk -F, 'NR > 1 { shares += $4; cash += ($3 == "S" ? $4 : -$4) * $5; fees += $7 }
        END { printf "%d %d %.4f %.6f\n", NR - 1, shares, cash, fees }' again/fills.csv)
    holds again/run.json ".fills == $fills and .fills > 20 and .volume_shares == $shares and .ledger.cash == $cash and .fees == $fees"
    holds again/run.json "[.profit, .profit_after_fees, .ledger.exposure] == [$(tail -n 1 again/series.csv | cut -d, -f2-)]"
    holds again/run.json '.profit - (.ledger | .cash + ([.symbols[] | .position * .mark] | add)) | fabs < 0.01'
    holds again/run.json ".drawdown + 0.000001 >= $(awk -F, 'NR > 1 { if ($3 > peak) peak = $3; if (peak - $3 > worst) worst = peak - $3 }
        END { printf "%.6f", worst }' again/series.csv)"
    holds again/run.json '.orders_refused > 0 and .orders_refused == (.refused | add) and .refused.halted == 0 and .fill_rate > 0'
done

# The account's limits hold here too, and a halt fails the run.
backtest day --set limits.gross_dollars=50000 --out gross >/dev/null
holds gross/run.json '.refused.gross > 0 and .refused.short_sale > 0 and .peak_exposure < 51000 and .halted == null'
holds gross/run.json '[.ledger.symbols[].position] | min >= 0'
refuses 1 "trading was halted: the day's loss" backtest day --set limits.loss_dollars=1 --out lost
grep -q "^halted  *at 09:30:00: the day's loss" stdout || fail "the summary does not say so"
holds lost/run.json '.refused.halted > 0 and (.halted | test("loss"))'
"$bin/hotpath" report lost | grep -q "lost was halted.*the day's loss" || fail "the report does not say so"
symbol=$(sed -n 2p gross/fills.csv | cut -d, -f2)
printf 'symbol,shares,cost\n%s,-300,1\nELSE,7,2.5\n' "$symbol" >held.csv
backtest day --positions held.csv --set limits.order_shares=0 --set "limits.$symbol.order_shares=100" --out held >/dev/null
holds held/run.json ".ledger.symbols | keys == ([\"ELSE\", \"$symbol\"] | sort) and .ELSE.cost == 17.5 and .ELSE.profit == 0"
holds held/run.json ".ledger.symbols.$symbol.position == $(awk -F, 'NR > 1 { sum += ($3 == "B" ? $4 : -$4) } END { print sum - 300 }' held/fills.csv) and .fills > 0"

# What 0.3 stored.
cp "$root"/tests/release/golden/{inputs,replies,state}.v1 .
printf 'sequence,symbol,side,shares,price\n4,GOLD,B,100,100100\n6,GOLD,B,100,100100\n' >golden.csv
replays_exactly inputs.v1 golden.csv
"$bin/tick-to-trade" journal replies.v1 | grep -qx '1798698507888883719,fill,127375946,0,0,GOLD,B,30,100100,0,10.0100,281474976710658,taker' ||
    fail "the golden journal lacks its fill"
"$bin/tick-to-trade" journal state.v1 --positions | same - <(printf 'symbol,shares,cost\nGOLD,-480,99.250000\nHELD,100,\n')

# --set overrides a file, wherever it stands on the line.
printf '[strategy]\norder_shares = 7\n[limits]\norders_per_second = 20\n' >desk.ini
backtest day --set Strategy.order_shares=3 --config desk.ini --fee 0.01 --out set >/dev/null
holds set/run.json '.orders_sent == 20 and .volume_shares <= 60 and (.fees - .volume_shares / 100 | fabs < 1e-9)'
refuses 1 'there is no key "shares" in [limits]' backtest day --set limits.shares=1
refuses 1 'order_shares takes plain digits' backtest day --set limits.order_shares=1k --out set
[[ ! $(ls set) ]] || fail "a backtest that failed left an earlier one's results"
refuses 1 'takes SECTION.NAME=VALUE' backtest day --set order_shares=1
refuses 2 '--latency-us takes a whole number' backtest day --latency-us -1
refuses 1 'cannot make the folder day/out' backtest day --out day/out

# The decisions overwrite no other file of the run, may lie in its new folder, and fail it if they are lost.
refuses 1 'which is the input' backtest day --config desk.ini --decisions desk.ini
refuses 1 'which is the input' backtest day --positions held.csv --decisions ./held.csv
refuses 1 'which is a result of --out' backtest day --out set --decisions set/fills.csv
refuses 1 'cannot write /dev/full' backtest day --out set --decisions /dev/full
holds set/run.json '.incomplete | test("/dev/full")'
ln -s day $'d\xffy'
backtest $'d\xffy' --latency-us 1000000 --out new --decisions new/orders.csv | head -n 1 | same - <(head -n 1 first.txt)
holds new/run.json '.conditions.feed == "d?y"'

# A day that is cut gives no result that could pass for the whole day's.
head -c 5000001 day >part
refuses 1 "part is cut short" backtest part --out set
grep -q INCOMPLETE stdout || fail "the summary does not say so"
"$bin/hotpath" report set | grep -q "set is incomplete: part is cut short" || fail "the report does not say so"

"$bin/exchange" write - --messages 1100000 | cat - day >joined
refuses 1 "goes back by 1.110 s at message 1100001" backtest joined

mkfifo slow
rig_start "$bin/tick-to-trade" backtest slow --out stopped "${small[@]}" &>/dev/null
{ cat day && kill -TERM "$rig_pid" && cat day; } >slow || true
! rig_wait "$rig_pid" || fail "a stopped backtest gave exit status 0"
holds stopped/run.json ".incomplete and .fills == $(grep -c 'aker,.*,[0-9]*$' stopped/fills.csv)"

script -qec "$bin/tick-to-trade backtest day ${small[*]}" /dev/null >terminal
grep -q '09:30:00  [0-9]* messages  [0-9]* fills  [0-9]*%' terminal || fail "a terminal got no progress"

mkdir -p build && ln -s "$bin" build/bin
awk '/^```/ { if (block ~ /parallel /) printf "%s", block; block = ""; inside = /^```sh/; next } inside { block = block $0 "\n" }' \
    "$root/docs/trading/backtest.md" >sweep.sh
HOME=$work bash -e sweep.sh >table
(($(grep -c 'day.*[0-9]\.[0-9]' table) >= 6)) || fail "the sweep printed: $(cat table)"
(($(jq -s 'map(.profit) | unique | length' sweep/*/run.json) == 6)) || fail "the six backtests are not all different"
(($(grep -o "<title>sweep/" sweep/report.html | wc -l) == 18)) || fail "the page does not plot three columns of six runs"
