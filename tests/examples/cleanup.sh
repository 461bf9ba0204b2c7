#!/usr/bin/env bash
# However run.sh ends, no process, interface or namespace of its own is left.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

host_state() {
    ip -brief link
    ip netns list
}

# The script also runs the exchange once beforehand, only to choose the CPUs.
has_exchange() {
    [[ $(pgrep --parent "$script" --exact --list-full exchange) == *--report* ]]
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
    "$bin/hotpath" ls --json | { ! grep -F "$work"; } || fail "SIG$signal left the journal's buffer"
    host_state >after
    same before after
done

# A script may be killed before a namespace's holder has asked to die with it.
cat >killer <<'END'
echo $$ >holder
kill -KILL $PPID
while [[ $(ps -o ppid= $$) -eq $PPID ]]; do sleep 0.01; done
exec "$@"
END
bash -c 'source "$1/examples/rig.sh" && rig_hold bash killer' - "$root" >/dev/null && fail "the script was not killed"
await is_gone "$(<holder)"
