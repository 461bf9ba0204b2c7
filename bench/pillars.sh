#!/usr/bin/env bash
# What each pillar buys on this host: none, then one more at a time, then all but one.
set -euo pipefail
# shellcheck source=bench/rounds.sh
source "$(dirname "${BASH_SOURCE[0]}")/rounds.sh"

usage="usage: bench/pillars.sh [OPTION...]

As root. Runs one strategy and feed untuned, adds bypass, pool, affinity, tsc and tuning one at a
time, then leaves each out, in interleaved rounds on one veth pair. DPDK over memif is shown apart.

  --seconds N   of each run (1.5)
  --rounds N    (5)
  --out DIR     gets pillars.json, report.html and the runs (build/pillars)
  --bin DIR     use these programs, and build nothing"
seconds=1.5 rounds=5
read_options "" "$@"
only_names ""
prepare hotpath-pillars-{pool,malloc}
rig_open || fail "this host refuses network namespaces or veth"
export HOTPATH_RIG

# A variant's label, and the pillars that are on. All but tuning is already among the first six.
labels=(untuned "+ bypass" "+ pool" "+ affinity" "+ tsc" "+ tuning (all five)"
    "all but bypass" "all but pool" "all but affinity" "all but tsc")
sets=("" bypass "bypass pool" "bypass pool affinity" "bypass pool affinity tsc" "bypass pool affinity tsc tuning"
    "pool affinity tsc tuning" "bypass affinity tsc tuning" "bypass pool tsc tuning" "bypass pool affinity tuning")
apart="DPDK over memif (another link)"

# The exchange is the same in every run. The recorder is off, since it would tax only those that sleep.
run_variant() {
    local on=${sets[$1]} port=socket orders=tcp wait=block memory=malloc
    [[ $on != *bypass* ]] || port=xdp orders=bypass
    [[ $on != *tuning* ]] || wait=spin
    [[ $on != *pool* ]] || memory=pool
    HOTPATH_PILLARS=$on run_once "$out/runs/${labels[$1]}/round-$2" "hotpath-pillars-$memory" exchange \
        --port xdp --recorder off --trader "--port $port --orders $orders --wait $wait"
}

folders=("${labels[@]/#/$out/runs/}" "$out/runs/$apart")
for folder in "${folders[@]}"; do rm -rf "$folder"/round-*; done
for ((round = 1; round <= rounds; round++)); do
    printf 'Round %d of %d ' "$round" "$rounds"
    for index in "${!labels[@]}"; do
        run_variant $(((index + 3 * round) % ${#labels[@]})) "$round"
        printf .
    done
    run_once "$out/runs/$apart/round-$round" tick-to-trade exchange --port dpdk --recorder off
    echo " done"
done

"$bin/hotpath" report "${folders[@]}" --json |
    jq --from-file "$root/bench/pillars/verdicts.jq" --args "${sets[@]}" >"$out/pillars.json"
jq -e 'all(.runs[]; .wire_to_wire.count > 0)' "$out/pillars.json" >/dev/null ||
    { rm "$out/pillars.json" && fail "a variant had no order to time; give more --seconds"; }
jq -r '.notes[]' "$out/pillars.json" >"$work/notes"
"$bin/hotpath" report "${folders[@]}" --title "What each pillar buys" --notes "$work/notes" --html "$out/report.html"
echo "results    ${out#"$PWD"/}/pillars.json"
echo "report     ${out#"$PWD"/}/report.html"
