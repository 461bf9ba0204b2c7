#!/usr/bin/env bash
# `hotpath ls` on each kind of object, from any release and in any condition, in a /dev/shm of its own.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "a private /dev/shm"
if [[ ! ${IN_NAMESPACE:-} ]]; then
    IN_NAMESPACE=1 unshare --mount bash "$0" "$bin"
    exit
fi
mount -t tmpfs tmpfs /dev/shm
golden=$root/tests/release/golden

list() {
    "$@" ls --json >whole.json
    jq '.objects | INDEX(.name)' whole.json >listed.json
}

mkdir /dev/shm/desk
cp "$golden"/{ring,ring-typed,msgring,broadcast}.v1 /dev/shm
cp "$golden/latest.v1" /dev/shm/desk
cp "$golden/journal-buffer.v1" /dev/shm/hotpath-journal-12-00000000000000aa
cp "$golden/ring.v1" $'/dev/shm/<b>\n\xff'
head -c 400 "$golden/ring.v1" >/dev/shm/cut
echo text >/dev/shm/foreign
mkfifo /dev/shm/fifo
rig_start "$bin/processes/gateway" desk orders.journal
gateway=$rig_pid
await compgen -G "/dev/shm/hotpath-journal-$(await test -s orders.journal && stat -c %i orders.journal)-*" >buffer
buffer=$(basename "$(<buffer)")

list "$bin/hotpath"
holds listed.json '[.["ring.v1", "msgring.v1", "broadcast.v1", "/dev/shm/desk/latest.v1", "<b>??", "desk.gateway"].kind] ==
    ["ring", "msgring", "broadcast", "latest", "ring", "counters"]'
holds listed.json '(has("foreign") or has("fifo") | not) and (.cut.problem | test("cut short"))'
holds listed.json '.["ring.v1"] | .type == null and .depth > 0 and .producer.pid == null'
holds listed.json '.["ring-typed.v1"].type == "order/3" and .["broadcast.v1"].consumer == null'
holds listed.json '.["hotpath-journal-12-00000000000000aa"] | .kind == "journal_buffer" and .depth == 64 and .journal == null'
holds listed.json ".[\"desk.orders.0\"] | .size_bytes == 32 and .capacity == 4096 and .depth == 0 and
    .producer.state == \"absent\" and .consumer == {state: \"alive\", pid: $gateway, process: \"gateway\"}"

kill -KILL "$gateway"
rig_wait "$gateway" 2>/dev/null || true
list "$bin/hotpath"
holds listed.json ".[\"$buffer\"] | .journal == \"$(realpath orders.journal)\" and .producer.state == \"dead\" and .producer.pid == $gateway"
"$bin/hotpath" ls >table
grep -qE "^desk.orders.1 +ring +order/1 +32 +0 +4096 .* absent +dead: pid $gateway" table || fail "the table is $(cat table)"
grep -q "$buffer was left by the writer of $(realpath orders.journal)" table || fail "the table is $(cat table)"

mv orders.journal elsewhere
"$bin/hotpath" ls >table
grep -q "orders.journal, which is not there now" table || fail "the table is $(cat table)"

prepare_nobody
cp "$bin/hotpath" copy/bin
list "${as_nobody[@]}" copy/bin/hotpath
holds whole.json '.unreadable >= 2'
holds listed.json ".[\"$buffer\"].problem | test(\"Permission denied\")"
"$bin/hotpath" ls /dev/shm/desk --json >part.json
holds part.json '.objects | length == 1'
refuses 1 "cannot read missing" "$bin/hotpath" ls missing
