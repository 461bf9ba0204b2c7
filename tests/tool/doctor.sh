#!/usr/bin/env bash
# `hotpath doctor` on saved hosts: its JSON, exit statuses, colours and refusals.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

doctor=("$bin/hotpath" doctor)
"$root/tests/support/unpack_host.sh" tuned tuned
"$root/tests/support/unpack_host.sh" untuned untuned
mkdir empty

"${doctor[@]}" --root tuned --iface eth0 --json >tuned.json
holds tuned.json '.checks | length >= 35 and all(.status == "ok" or .status == "n/a")'
holds tuned.json '.checks | all(keys == ["bounces_link", "fix", "found", "id", "needs_reboot", "status", "why"])'
for id in $(jq -r '.checks[].id' tuned.json); do
    grep -q "\`$id\`" "$root/docs/diagnosis/host-tuning.md" || fail "the manual lacks $id"
done

refuses 1 "failed: invariant_tsc cgroup_cpuset" "${doctor[@]}" --root untuned --cpus 3,7 --iface eth0 --json
holds stdout '.checks[] | select(.id == "isolation") | .status == "warn" and .needs_reboot'
"${doctor[@]}" --root tuned --cpus 2 --json >warned.json || fail "warnings alone made it fail"
holds warned.json 'any(.checks[]; .status == "warn")'
"${doctor[@]}" --root empty --iface eth0 --cpus 1 --json >empty.json
holds empty.json '.checks | length >= 35 and all(.status == "unknown")'

refuses 1 "failed" "${doctor[@]}" --root untuned --cpus 3,7 --iface eth0
for line in '^warn    ksm  *run is 1$' '^warn tickless (the fix needs a reboot)$' \
    '^warn mtu (the fix bounces the link)$' '^  why: A merged page' '^  fix: dmesg -n 4$'; do
    grep -q "$line" stdout || fail "no line is $line: $(cat stdout)"
done
! grep -q $'\e' stdout || fail "it coloured a pipe"
on_terminal() {
    env -u NO_COLOR TERM=xterm "$@" script -qec "${doctor[*]@Q} --root tuned" /dev/null </dev/null >screen
}
on_terminal
grep -qF $'\e[32mok' screen || fail "it did not colour a terminal"
on_terminal NO_COLOR=1
! grep -q $'\e' screen || fail "it ignored NO_COLOR"

refuses 2 "bad CPU list" "${doctor[@]}" --cpus 3-
refuses 2 "names no CPU" "${doctor[@]}" --cpus ''
refuses 2 "cannot go with --root" "${doctor[@]}" --measure --root tuned
refuses 1 "cannot open the saved host" "${doctor[@]}" --root absent
refuses 1 "no network interface is named" "${doctor[@]}" --iface nosuch0

# A saved host is all that it opens, and it neither asks a driver nor waits.
strace -f -o calls -e trace=%file,ioctl,socket,clock_nanosleep,sched_setaffinity \
    "${doctor[@]}" --root "$work/tuned" --iface eth0 --json >traced.json || true
same traced.json tuned.json
sed -n "\|$work/tuned/sampled/format|,\$p" calls >after_start
[[ -s after_start ]] || fail "strace saw nothing"
[[ $(ldd "$bin/hotpath") == *san* ]] ||
    ! grep -E '"/(proc|sys|etc|dev/cpu)|SIOC|socket\(|sleep\(|affinity\(|O_WRONLY|O_RDWR' after_start ||
    fail "it reached beyond the saved host"
