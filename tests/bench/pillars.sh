#!/usr/bin/env bash
# Each variant of pillars.sh really lacks what it is said to lack, and all decide alike.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "AF_XDP"

"$root/bench/pillars.sh" --bin "$bin" --seconds 0.5 --rounds 1 --out out
holds out/pillars.json '[.runs[].pillars | length] == [0, 1, 2, 3, 4, 5, 4, 4, 4, 4] and ([.runs[].pillars] | unique | length) == 10'
holds out/pillars.json '(.runs | all(.wire_to_wire.count > 50 and .conditions.link == "a veth pair")) and .apart[0].conditions.port == "dpdk"'
holds out/pillars.json '[.verdicts[].name] == ["bypass", "pool", "affinity", "tsc", "tuning"]'
grep -q "<li>tsc " out/report.html || fail "the page gives no verdict"

while IFS=$'\t' read -r name on; do
    run=out/runs/$name/round-1
    holds "$run/run.json" "$on as \$on | def on(\$name): \$on | index(\$name) != null;
        (.port == \"xdp\") == on(\"bypass\") and
        (.trader.went_without | any(test(\"locked memory for the books\")) | not) == on(\"pool\") and
        (.trader.clock_hz - 1e9 | fabs > 1e6) == on(\"tsc\") and
        (.hot_thread.voluntary_switches < 50) == on(\"tuning\")"
    same "$run/books.csv" out/runs/untuned/round-1/books.csv
done < <(jq -r '.runs[] | [.name, (.pillars | tojson)] | @tsv' out/pillars.json)

# A pillar that wins only some rounds buys nothing.
jq -n '{series: [[20, 20, 20], [10, 10, 10], [8, 11, 8], [1]] | map({rounds: map({p50: ., p99: .})})} | .series |= .[:3] + .[1:2] + .[3:]' |
    jq --from-file "$root/bench/pillars/verdicts.jq" --args "" a "a b" b >verdicts.json
holds verdicts.json '[.verdicts[].buys] == [true, false] and (.notes[2] | test("^b buys nothing"))'
refuses 2 "--rounds takes" "$root/bench/pillars.sh" --rounds 0
