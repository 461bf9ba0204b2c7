#!/usr/bin/env bash
# The six-thread example accounts for every tick and order, and resumes after a kill.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

# What the journal's orders add up to, as the program prints it. Shares are 1 or -1.
journal_positions() {
    "$bin/hotpath" export orders | awk -F, 'NR > 1 { sum[substr($3, 3, 2) + 0] += substr($3, 35, 2) == "01" ? 1 : -1 }
        END { printf "positions"; for (i = 0; i < 8; i++) printf " %d", sum[i]; print "" }'
}

taskset -c 0,1 "$bin/six-threads" orders >first 2>log
[[ $(awk '$1 == "strategy" && $3 + $5 == 50000 && $3 > 0' first | wc -l) == 3 ]] || fail "ticks are missing: $(cat first)"
awk '$1 == "orders" && $2 > 100 && $2 == $4' first | grep -q . || fail "orders are missing: $(cat first)"
grep -qxF "$(journal_positions)" first || fail "the positions are not the journal's: $(cat first)"
grep -q "symbol 7: buy 1, sell 1" log || fail "the risk thread's log is missing"

has_grown() {
    (($(stat -c %s orders) > size))
}
size=$(stat -c %s orders)
"$bin/six-threads" orders --ticks 3000000 >/dev/null 2>&1 &
await has_grown
refuses 1 "already being written" "$bin/six-threads" orders
kill -KILL $!
wait $! || true
"$bin/six-threads" orders --ticks 0 >second
grep -qxF "$(journal_positions)" second || fail "the positions were not restored: $(cat second)"

# A log that nobody reads costs neither the trading nor the stop.
mkfifo stuck
exec 3<>stuck
dd if=/dev/zero of=stuck oflag=nonblock bs=4096 2>/dev/null || true
status=0
timeout 60 "$bin/six-threads" other --ticks 20000 >third 2>stuck || status=$?
((status != 0 && status != 124)) || fail "with a stuck log, the exit status is $status"
grep -qx "ticks 20000" third || fail "a stuck log held up the run"

refuses 2 "six CPUs" "$bin/six-threads" orders --cpus 0
