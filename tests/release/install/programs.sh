#!/usr/bin/env bash
# The installed programs run the main job, for an ordinary user too, and change nothing installed.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"
install_build "$built"
prepare_nobody
chmod -R go-w "$prefix"
find "$prefix" -printf '%p %T@\n' | sort >before

programs=(hotpath hotpath-bench hotpath-exchange hotpath-run tick-to-trade)
[[ $(LC_ALL=C ls "$prefix/bin") == "$(printf '%s\n' "${programs[@]}")" ]] || fail "bin has $(ls "$prefix/bin")"
PATH=$prefix/bin:$PATH
for program in "${programs[@]}"; do
    [[ $("$program" --version) == *" $version"* ]] || fail "$program has no version"
    [[ $("$program" --help) == usage:* ]] || fail "$program has no help"
done
refuses 2 "hotpath-run: there is no option --fast" hotpath-run --fast
refuses 1 "lacks tick-to-trade or the exchange" hotpath-run --port socket --bin "$prefix"

quietly "${as_nobody[@]}" hotpath-run "${short_run[@]}"
traded hotpath-results socket
holds hotpath-results/run.json ".conditions.commit == \"$(<"$built/to-install/installed/commit")\""
quietly "$root/examples/run.sh" --bin "$prefix/bin" --port socket --out checkout "${short_run[@]}"
traded checkout socket

quietly hotpath-bench --filter pool.get_put --json bench.json
holds bench.json 'any(.results[]; .subject == "hotpath" and .ns > 0)'
diff -r "$root/docs" "$prefix/share/doc/hotpath/docs" || fail "the installed manual differs"
for script in save-host.sh syscall_latency.bt; do
    same "$root/bench/$script" "$prefix/share/hotpath/bench/$script"
done

need_root "AF_XDP"
quietly hotpath-run --out default "${short_run[@]}"
traded default xdp
find "$prefix" -printf '%p %T@\n' | sort >after
same before after
