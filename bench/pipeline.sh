#!/usr/bin/env bash
# What the whole path costs beside its floor: ratios, the bare echo, rates, warming, and a ring hop.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
usage="usage: bench/pipeline.sh [ratios|floor|rate|warming|hop]...
As root, after a build. Without names, runs all five. ROUNDS (3), SECONDS_EACH (3) and BIN
(build/bin) may be set in the environment. Variants take turns, and each figure is the median round's."
bin=${BIN:-$root/build/bin} rounds=${ROUNDS:-3} seconds=${SECONDS_EACH:-3}

for name in "$@"; do
    [[ $name =~ ^(-h|--help)$ ]] && echo "$usage" && exit 0
    [[ $name =~ ^(ratios|floor|rate|warming|hop)$ ]] || { echo "$usage" >&2 && exit 2; }
done
[[ -x $bin/hotpath-echo ]] || { echo "pipeline.sh: build first; $bin has no hotpath-echo" >&2 && exit 1; }
"$root/cmake/install-packages.sh" pipeline

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# run LABEL PROGRAM RUN_OPTION...: one run, with that program as the trader. Keeps its run.json.
run() {
    local label=$1 program=$2
    shift 2
    mkdir -p "$work/$program"
    ln -sf "$bin/$program" "$work/$program/tick-to-trade"
    ln -sf "$bin/exchange" "$work/$program/exchange"
    rm -f "$work/out/run.json"
    # The echo program keeps no books, which run.sh calls a failure. A real one leaves no run.json.
    "$root/examples/run.sh" --bin "$work/$program" --out "$work/out" --seconds "$seconds" "$@" >"$work/said" 2>&1 || true
    jq -c . "$work/out/run.json" >>"$work/$label.json" 2>/dev/null || { cat "$work/said" >&2 && exit 1; }
}

# median LABEL JQ_EXPRESSION
median() {
    jq -s "map($2) | sort | .[(length - 1) / 2 | floor] * 100 | round / 100" "$work/$1.json"
}

ratios() {
    local round port rank
    for ((round = 0; round < rounds; round++)); do
        for port in dpdk xdp; do run "$port" tick-to-trade --port "$port"; done
    done
    for port in dpdk xdp; do
        for rank in p50 p99; do
            echo "$port $rank: wire to wire $(median "$port" ".wire_to_wire.$rank") ns," \
                "echo $(median "$port" ".echo.$rank") ns, ratio $(median "$port" ".wire_to_wire.$rank / .echo.$rank")"
        done
        echo "$port p50: decide $(median "$port" .stages.decide.p50) ns, tx $(median "$port" .stages.tx.p50) ns"
    done
}

floor() {
    local round program
    for ((round = 0; round < rounds; round++)); do
        for program in tick-to-trade hotpath-echo; do
            run "floor-$program" "$program" --port dpdk --exchange "--answer-every 10"
        done
    done
    echo "dpdk echo p50: the trader's loop $(median floor-tick-to-trade .echo.p50) ns," \
        "the bare program $(median floor-hotpath-echo .echo.p50) ns"
}

# A rate is held if no packet is lost and the exchange keeps to its schedule at p50.
rate() {
    local port tried held
    for port in dpdk xdp; do
        held=none
        for tried in 50000 100000 200000 400000 800000 1600000 3200000; do
            run "rate-$port-$tried" tick-to-trade --port "$port" --rate "$tried"
            jq -e '.packets_lost == 0 and .exchange.packets_unsent == 0 and .orders_sent == .orders_received
                and .lateness.p50 < 1e9 / .exchange.rate' "$work/out/run.json" >/dev/null || break
            held=$tried
        done
        echo "$port: held $held packets/s; at $tried: $(jq -r '"\(.packets_lost) lost, the exchange \(.lateness.p50) ns late at p50"' "$work/out/run.json")"
    done
}

# Ten ticks a second, each a trade, so that each leads to an order.
warming() {
    local round
    {
        printf '\0\x19H\0\1%08dQUIET   T     ' 0
        printf '\0\x24A\0\1%08d%08dB\0\0\0\x64QUIET   \0\1\0\0' 0 1
        printf '\0\x24A\0\1%08d%08dS\0\0\0\x64QUIET   \0\1\1\0' 0 2
        for round in {1..1000}; do printf '\0\x2CP\0\1%016dB\0\0\0\x64QUIET   \0\1\0\x80%08d' 0 0; done
    } >"$work/trades"
    for ((round = 0; round < rounds; round++)); do
        run warm tick-to-trade --port dpdk --rate 20 --feed "$work/trades"
        run cold tick-to-trade --port dpdk --rate 20 --feed "$work/trades" --trader --no-warming
    done
    echo "dpdk at ten ticks a second, p50 with warming and without:" \
        "tick to order $(median warm .tick_to_order.p50) and $(median cold .tick_to_order.p50) ns," \
        "wire to wire $(median warm .wire_to_wire.p50) and $(median cold .wire_to_wire.p50) ns"
}

hop() {
    local round third=$(($(nproc) - 3))
    if ((third < 0)); then
        echo "the ring hop needs a core for each of three hot threads; the ring's share of it is:"
        "$bin/hotpath-bench" --filter ring.round_trip | awk '$2 == "hotpath" { print $3 / 2, "ns one way" }'
        return
    fi
    for ((round = 0; round < rounds; round++)); do
        run one tick-to-trade --port xdp --orders tcp
        run two two-threads --port xdp --orders tcp --trader "--strategy-cpu $third --housekeeping 0"
    done
    echo "decide p50: one thread $(median one .stages.decide.p50) ns, two $(median two .stages.decide.p50) ns"
}

(($#)) || set -- ratios floor rate warming hop
for name in "$@"; do
    "$name"
done
