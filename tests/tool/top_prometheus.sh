#!/usr/bin/env bash
# promtool accepts what top --prometheus prints, and the figures are the program's.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
# shellcheck source=tests/tool/planted.sh
source "$root/tests/tool/planted.sh"
rig_open || skip "this host refuses network namespaces"

# Two programs have one name, and the trader's histograms are empty.
plant
plant --trouble ring
start_trader --wait spin
look scrape top --prometheus
cp scrape running
[[ ! $(grep -v '^#' scrape | cut -d ' ' -f 1 | sort | uniq -d) ]] || fail "a series comes twice"

own="program=\"$planted_name\",pid=\"$planted_pid\""
while read -r family labels value; do
    grep -Fxq "hotpath_$family{$own,$labels} $value" scrape ||
        fail "no $family with $labels at $value: $(grep -F "hotpath_$family{$own" scrape)"
done <<'END'
level name="odd.Name-ms_count" -5
ring_depth name="queue" 16
pool_high_water name="objects" 1
port_errors_total name="link",event="rx_dropped" 0
duration_seconds_bucket name="wait_ns",le="7e-07" 0
duration_seconds_bucket name="wait_ns",le="1.5e-06" 1
duration_seconds_bucket name="wait_ns",le="0.0005" 499
duration_seconds_bucket name="wait_ns",le="+Inf" 1000
duration_seconds_count name="wait_ns" 1000
duration_percentile_seconds name="wait_ns",percentile="100" 0.001
value_bucket name="size",le="500" 500
value_sum name="size" 500500
value_percentile name="size",percentile="99" 990
END
says scrape "^hotpath_events_total.program=\"trader\",pid=\"$trader_pid\",name=\"messages\". 0$"

look scrape top --prometheus "$root/tests/release/golden/counters.v1"
cp scrape dead
says scrape '^hotpath_running.program="golden",pid="0". 0$'
look scrape top --prometheus "absent-$$"
[[ ! -s scrape ]] || fail "no program gave $(cat scrape)"

command -v promtool >/dev/null ||
    HOTPATH_NO_SKIP='' skip "the figures are right, but promtool is absent: cmake/install-packages.sh checkers fetches it"
promtool check metrics <running || fail "promtool refuses the metrics"
promtool check metrics <dead || fail "promtool refuses a dead program's metrics"
! sed 's/_total/_sum/' running | promtool check metrics 2>/dev/null || fail "promtool accepts anything"
