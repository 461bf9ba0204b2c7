#!/usr/bin/env bash
# The quoter on OUCH 5.0, with every kind of reply: both ends agree, and the rig times what it can.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

run_example --strategy quote --venue ouch50 --seconds 2 --rate 8000 --out out --exchange "--rare-replies 5" | tee table
holds out/run.json '.orders_sent > 200 and .orders_received == .orders_sent and .trader.orders.replaces > 0'
holds out/run.json '[.trader, .exchange | .orders | {open, shares_bought, shares_sold}] | .[0] == .[1] and .[0].open == 0'
holds out/run.json '.exchange.orders_uncaused > 0 and .wire_to_wire.count > 0 and
    .wire_to_wire.count + .exchange.orders_uncaused == .orders_received'
never_faulted out/run.json .hot_thread.page_faults
