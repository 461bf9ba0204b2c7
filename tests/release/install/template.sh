#!/usr/bin/env bash
# The manual's copy of the template builds against the installed library, and trades.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"
install_build "$built"

lines=$(from_manual 'cp -r')
PATH=$prefix/bin:$PATH quietly bash -ec "${lines//\/usr\/local/$prefix} --port socket ${short_run[*]}"
! grep -i warning said || fail "the copy builds with warnings"
! grep -F "$root" mine/build/compile_commands.json || fail "the copy uses the checkout"
traded hotpath-results socket
never_faulted hotpath-results/run.json .hot_thread.page_faults

quietly "$prefix/bin/hotpath-exchange" write day --messages 20000 "${small[@]}"
mine/build/tick-to-trade replay day --books "${small[@]}" >copy.csv
"$bin/tick-to-trade" replay day --books "${small[@]}" >original.csv
[[ -s copy.csv ]] || fail "no books"
same original.csv copy.csv

# A strategy of the user's own, in C++, is one new file.
cp "$root/tests/release/install/first_ten.cpp" mine/strategies
quietly cmake --build mine/build
! grep -i warning said || fail "the strategy builds with warnings"
printf '[strategy]\nlot = 7\n' >lot.ini
quietly "$prefix/bin/hotpath-run" --bin mine/build --port socket --out ten "${short_run[@]}" \
    --strategy first_ten --trader "--config lot.ini"
holds ten/run.json '.orders_received == 10 and .trader.orders.open == 0'
(($(grep -c ,7, ten/decisions.csv) == 10)) || fail "the strategy's setting was not used"

need_root "AF_XDP"
quietly "$prefix/bin/hotpath-run" --bin mine/build --port xdp --out xdp "${short_run[@]}"
traded xdp xdp
