#!/usr/bin/env bash
# Plants one trouble at a time, and scores `hotpath explain`, which knows nothing of the plant.
set -euo pipefail
# shellcheck source=bench/rounds.sh
source "$(dirname "${BASH_SOURCE[0]}")/rounds.sh"

usage="usage: bench/experiments.sh [OPTION...] [none|strategy|exchange|quota|paging|neighbour|overhead]...

As root. Runs the example with each plant, and counts how often explain names the right cause for the
request that the plant hit first. overhead is what the recorder costs. Without names, runs them all.

  --port xdp|socket|dpdk  (xdp)
  --seconds N             of each plant's run (4)
  --rounds N              for overhead, of one second with the recorder and one without (31)
  --out DIR               gets experiments.json and the runs; it must be on a disk (build/experiments)
  --bin DIR               use these programs, and build nothing"
seconds=4 rounds=31 port=xdp
read_options port "$@"
only_names "none strategy exchange quota paging neighbour overhead"
prepare hotpath-planted-{trader,exchange}

declare -A right_cause=([none]=- [strategy]=on_cpu [exchange]=outside [quota]=throttled [paging]=page_fault [neighbour]=preempted)
threshold_us=50
cgroup=''
trap 'rig_close; [[ ! $cgroup ]] || rmdir "$cgroup"; rm -rf "$work"' EXIT

# 60 ms in every 70, which drifts against the feed's blocks. The planted trader joins it by itself.
make_quota() {
    local mount=/sys/fs/cgroup
    [[ -e $mount/cgroup.controllers ]] || mount+=/cpu
    mkdir "$mount/hotpath-experiment-$$" || fail "cannot make a cgroup under $mount"
    cgroup=$mount/hotpath-experiment-$$
    if [[ -e $cgroup/cpu.max ]]; then
        echo 60000 70000 >"$cgroup/cpu.max"
    elif [[ -e $cgroup/cpu.cfs_quota_us ]]; then
        echo 70000 >"$cgroup/cpu.cfs_period_us"
        echo 60000 >"$cgroup/cpu.cfs_quota_us"
    else
        fail "$mount has no CPU controller"
    fi
    ln -s "$cgroup" "$1/cgroup"
}

# For each strike, the id of the earliest request that spent over the threshold within it. One that
# was already slow when the strike began was hit first by something else.
first_hits() {
    "$bin/hotpath" export "$1/wire_to_wire.trace" | tail -n +2 | sort -t, -k6,6n -k3,3n |
        awk -F'[, ]' -v least="${threshold_us}000" '
            FILENAME != "-" { from[++strikes] = $1; to[strikes] = $2; next }
            { while (at <= strikes && to[at] <= $6) at++
              for (i = at; i <= strikes && from[i] < $8; i++)
                  if (!hit[i] && ($8 < to[i] ? $8 : to[i]) - ($6 > from[i] ? $6 : from[i]) > least) {
                      hit[i] = 1
                      if (from[i] - $6 < least) print $3
                  } }' "$1/plants" - | uniq
}

experiment() {
    local folder=$out/$1 programs=(hotpath-planted-trader exchange)
    [[ $1 != exchange ]] || programs=(tick-to-trade hotpath-planted-exchange)
    mkdir -p "$folder"
    rm -f "$folder"/{plants,cgroup}
    touch "$folder/plants"
    [[ $1 != quota ]] || make_quota "$folder"
    HOTPATH_PLANT=$1 HOTPATH_PLANT_DIR=$folder run_once "$folder" "${programs[@]}" --port "$port"
    rm -f "$folder"/{pages,cgroup}
    first_hits "$folder" >"$work/hits"
    "$bin/hotpath" explain "$folder" --threshold-us "$threshold_us" --json |
        jq -c --arg plant "$1" --arg wanted "${right_cause[$1]}" --slurpfile hits "$work/hits" '
            (.slow | map({key: .id, value: .cause}) | from_entries) as $found
            | {plant: $plant, wanted: $wanted, hit_first: ($hits | length),
               right: ($hits | map(select($found[tostring] == $wanted)) | length), requests, outliers, causes}' |
        tee -a "$work/results" |
        jq -r '[.plant, .wanted, .hit_first, if .hit_first > 0 then "\(100 * .right / .hit_first | floor)%" else "-" end, .outliers,
            (.causes | to_entries | map(select(.value > 0) | "\(.key) \(.value)") | join(", "))] | @tsv' | print_row
}

print_row() {
    awk -F'\t' '{ printf "%-10s %-12s %9s %6s %11s  %s\n", $1, $2, $3, $4, $5, $6 }'
}

# Two runs can differ by half whatever they run, so the figure is the median of each round's difference.
overhead() {
    local round recorder order=(off on) seconds=1
    for ((round = 1; round <= rounds; round++)); do
        for recorder in "${order[@]}"; do
            run_once "$out/recorder-$recorder" tick-to-trade exchange --port dpdk --recorder "$recorder"
        done
        jq -s 'map(.tick_to_order.p50)' "$out"/recorder-{off,on}/run.json
        order=("${order[1]}" "${order[0]}")
    done >"$work/pairs"
    jq -cs 'def rank($share): sort | .[(length - 1) * $share | floor];
        {plant: "overhead", off_ns: (map(.[0]) | rank(0.5)), on_ns: (map(.[1]) | rank(0.5)),
         added_ns: (map(.[1] - .[0]) | [rank(0.25, 0.5, 0.75)])}' "$work/pairs" | tee -a "$work/results" |
        jq -r '"tick to order over DPDK, p50: \(.off_ns) ns without the recorder, \(.on_ns) ns with it; " +
            "it adds \(.added_ns[1]) ns in the median round (quartiles \(.added_ns[0]) and \(.added_ns[2]))"'
}

[[ ${names[*]} == overhead ]] ||
    printf 'plant\tright cause\thit first\tright\tover %s us\tall their causes\n' "$threshold_us" | print_row
for name in "${names[@]}"; do
    if [[ $name == overhead ]]; then overhead; else experiment "$name"; fi
done
jq -s '{format: "hotpath-experiments", version: 1, results: .}' "$work/results" >"$out/experiments.json"
