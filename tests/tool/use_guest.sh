#!/usr/bin/env bash
# use on a real cgroup of version 2, whose parent has the quota, and on a kernel with PSI off.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
# shellcheck source=tests/support/guest.sh
source "$root/tests/support/guest.sh"
need_kernel

carry "$bin/hotpath" "$bin/../tests/planted"
boot psi=0 -m 256 -smp 2 <<'END'
cd /sys/fs/cgroup
echo +cpu +memory >cgroup.subtree_control
mkdir -p desk/trader
planted spinner --trouble spin >/tmp/planted &
echo $! >desk/trader/cgroup.procs
until grep -q ready /tmp/planted; do sleep 0.1; done
hotpath use | tee /tmp/free
grep -q '^ring spinner/queue' /tmp/free
grep -q 'PSI is off.*psi=1' /tmp/free
[ "$(grep -c 'CPU quota' /tmp/free)" = 0 ]
echo 20000 >desk/cpu.max
hotpath use | tee /tmp/limited
grep -q '^Suspect: cgroup cpu /desk: its CPU quota' /tmp/limited
END
