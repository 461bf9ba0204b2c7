#!/usr/bin/env bash
# run.sh works for an ordinary user, within 8 MiB of locked memory, and says what it went without.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
prepare_nobody

check() {
    "${as_nobody[@]}" "$@" copy/examples/run.sh --bin copy/bin --seconds 4 --rate 4000 --out out | tee said
    grep -q "Going without AF_XDP" said || fail "it did not say that it went without AF_XDP"
    holds out/run.json '.port == "socket" and .orders_sent > 100 and .orders_received == .orders_sent'
    never_faulted out/run.json .hot_thread.page_faults
    holds out/run.json '.trader.went_without | map(select(test("locked"))) - ["locked memory for the code"] == []'
}

check env
if "${as_nobody[@]}" unshare --map-root-user --net true; then
    holds out/run.json '.conditions.link == "a veth pair"'
fi

mkdir refusing
printf '#!/bin/sh\nexit 1\n' >refusing/unshare
chmod -R a+rx refusing
check env PATH="$work/refusing:$PATH"
holds out/run.json '.conditions.link == "loopback"'
grep -q "Going without multicast" said || fail "it did not say that it went without multicast"
