#!/usr/bin/env bash
# usage: trader.sh BIN dpdk|xdp
# Under the guard, and through every rare branch, the trader makes no call but its port's own.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
[[ $(uname -m) == x86_64 ]] || HOTPATH_NO_SKIP='' skip "system calls are watched on x86-64 only"
need_root "locking all of the trader's code"

mkdir guarded
ln -s "$bin/exchange" guarded/exchange
ln -s "$bin/../tests/guard_trader" guarded/tick-to-trade

# Every other reload lowers a limit below the size of the orders, so that risk refuses them.
reload_with_limit() {
    printf '[limits]\norder_shares = %d\n' "$1" >next.ini
    mv next.ini desk.ini
    [[ ! -s pid ]] || kill -HUP "$(<pid)"
}

has_reloaded() {
    (($(grep -c "reloaded desk.ini" out/trader.log) == $1))
}

# run PORT SECONDS RATE [TRADER_OPTIONS]
run() {
    local runner round
    rm -rf pid out
    reload_with_limit 1000
    rig_start setpriv --pdeathsig TERM "$root/examples/run.sh" --bin guarded --out out \
        --port "$1" --seconds "$2" --rate "$3" --exchange "--drop-both 0.1 --reject 5" \
        --trader "--config desk.ini --findings guard.json --pid-file pid ${4:-}"
    runner=$rig_pid
    await test -s pid
    await grep -qs ,100, out/decisions.csv
    for round in 1 2 3 4; do
        reload_with_limit $((round % 2 ? 50 : 1000))
        await has_reloaded "$round"
        sleep 0.1
    done
    # A noisy host may lose packets at this rate, which fails the run but leaves the findings good.
    rig_wait "$runner" || true
    jq -c '.trader | {feed_packets: .feed.wins_a, messages, gaps: .feed.gaps, rejects: .orders.rejects,
        refused: (.orders.refused | add), reloads}' out/run.json
    jq -c 'del(.sources)' guard.json
    holds out/run.json '.trader | .feed.gaps > 0 and .feed.recovered > 0 and .orders.rejects > 0 and
        .orders.refused.size > 0 and .reloads == 4 and .orders_sent > 100'
    holds guard.json '.heap_calls == 0 and .recalibrations > 5'
    never_faulted guard.json .page_faults
}

if [[ $2 == dpdk ]]; then
    run dpdk 11 200000
    holds out/run.json '.trader | .feed.wins_a >= 1000000 and .messages >= 1000000'
    holds guard.json '.syscalls == 0 and .allowed_syscalls == 0'
    never_faulted guard.json .voluntary_switches
else
    run xdp 4 20000
    holds guard.json '.syscalls > 100 and .syscalls >= .send_kicks and (.sources | all(test("lib/net/xdp/io.c:")))'
    run xdp 4 20000 --allow-port
    holds guard.json '.syscalls == 0 and .send_kicks > 100 and .allowed_syscalls >= .send_kicks'
fi
