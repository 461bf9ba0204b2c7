#!/usr/bin/env bash
# However run.sh ends, no process, interface or namespace of its own is left.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

host_state() {
    ip -brief link
    ip netns list
}

has_exchange() {
    pgrep --parent "$script" --exact exchange >/dev/null
}

is_gone() {
    [[ ! -e /proc/$1/ns/net ]]
}

host_state >before
mkdir temporary
set -m # without job control, a background script would ignore SIGINT
for signal in INT TERM KILL; do
    TMPDIR=$work/temporary rig_start "$root/examples/run.sh" --bin "$bin" --seconds 30 --out out
    script=$rig_pid
    await has_exchange
    children=$(pgrep --parent "$script")
    kill -"$signal" "$script"
    rig_wait "$script" && fail "SIG$signal gave exit status 0"
    for child in $children; do
        await is_gone "$child"
    done
    [[ $signal == KILL || ! $(ls temporary) ]] || fail "SIG$signal left $(ls temporary)"
    host_state >after
    same before after
done
