#!/usr/bin/env bash
# explain finds each plant. The bar is below the benchmark's 90%, since the host adds troubles too.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "a CPU quota"

# Pages can go out only from a disk, which the temporary folder may not be on.
out=$bin/../experiments
"$root/bench/experiments.sh" --bin "$bin" --seconds 3 --out "$out" none strategy exchange quota paging neighbour
holds "$out/experiments.json" '.results[1:] | length == 5 and all(.hit_first >= 5 and .right >= 0.7 * .hit_first)'
holds "$out/experiments.json" '.results[0].causes | .throttled == 0 and .blocked == 0'
"$bin/hotpath" explain "$out/neighbour" --threshold-us 50 --json >neighbour.json
holds neighbour.json '.slow | map(select(.task == "neighbour" and .cause_ns > 0)) | length > 5'
