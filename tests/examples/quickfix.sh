#!/usr/bin/env bash
# Trades against QuickFIX's example acceptors, through a kill, a restart of theirs and lost messages.
# The trader's positions must equal those in QuickFIX's own store of the messages that it sent.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "AF_XDP"
rig_open
rig_finish_checksums

examples=$(dpkg -L libquickfix-doc | grep '/examples$') || skip "libquickfix-doc is not installed"
cp -r "$examples" sources
gunzip sources/executor/C++/*.cpp.gz sources/ordermatch/*.cpp.gz
touch sources/config.h
g++ -std=c++14 -w -Isources sources/executor/C++/*.cpp -o executor -lquickfix -pthread &
g++ -std=c++14 -w -Isources sources/ordermatch/*.cpp -o ordermatch -lquickfix -pthread
wait $!
printf '%s\n' '[DEFAULT]' ConnectionType=acceptor SocketAcceptPort=9878 SocketReuseAddress=Y FileStorePath=store \
    StartTime=00:00:00 EndTime=00:00:00 UseDataDictionary=N SenderCompID=BROKER TargetCompID=DESK \
    '[SESSION]' BeginString=FIX.4.2 '[SESSION]' BeginString=FIX.4.4 \
    '[SESSION]' BeginString=FIX.4.2 TargetCompID=OTHER >acceptor.cfg
printf '[venue]\nsender = DESK\ntarget = BROKER\naccount = 7\n[strategy]\ntime_in_force_s = 99998\n' >desk.ini
mkfifo input
exec 3<>input # ordermatch spins once its input has ended

# Our exchange sends a feed only to a trader that is logged in to it, so this sends a capture's.
"$bin/exchange" write day.pcap --market iex --messages 400000
send_feed() {
    rig_start "${on_exchange[@]}" python3 - <<'END'
import socket, struct, time
data, at, count = open("day.pcap", "rb").read(), 24, 0
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
while at < len(data):
    size = struct.unpack_from("<I", data, at + 8)[0]
    out.sendto(data[at + 58:at + 16 + size], ("10.77.0.2", 26477))
    at, count = at + 16 + size, count + 1
    time.sleep(0.0002 if count < 6000 else 0.002)
END
    feed_pid=$rig_pid
}

start_acceptor() {
    rig_start "${on_exchange[@]}" "./$acceptor" acceptor.cfg <input >>acceptor.log
    acceptor_pid=$rig_pid
    await is_listening 9878
}

is_listening() {
    [[ $("${on_exchange[@]}" ss -Hltn "sport = $1") ]]
}

start_proxy() {
    rig_start "${on_exchange[@]}" python3 "$root/tests/examples/fix_proxy.py" 10.77.0.1 9879 9878 "$@" >lost
    proxy_pid=$rig_pid
    await is_listening 9879
}

end() {
    kill "-$1" "$2"
    rig_wait "$2" 2>/dev/null
}

trade() {
    start_trader --market iex --line 10.77.0.2:26477 --config desk.ini --journal day.journal --gateway 10.77.0.1:9879 "${options[@]}"
    send_feed
}

has_more_orders() {
    (($(wc -l <decisions.csv) > $1))
}

await_orders() {
    await has_more_orders $(($(wc -l <decisions.csv) + $1))
}

their_positions() {
    cat store/*DESK.body | sed 's/8=FIX/\n&/g' | tr '\001' '|' | jq -RncS '
        [inputs | select(test("[|]35=8[|]") and test("[|]150=[12F][|]")) | [scan("([0-9]+)=([^|]*)") | {(.[0]): .[1]}] | add] |
        group_by(.["55"]) | map({(.[0]["55"]): map((.["32"] | tonumber) * (if .["54"] == "1" then 1 else -1 end)) | add}) |
        add // {} | with_entries(select(.value != 0))'
}

# A lost message is found within a second, and catching up takes two more.
is_idle() {
    [[ ! $(find trader.log decisions.csv -newermt '-4 seconds') ]]
}

# run ACCEPTOR OPTION...
run() {
    acceptor=$1 options=("${@:2}")
    echo "$*"
    rm -rf store day.journal
    start_acceptor
    if [[ $acceptor == executor ]]; then start_proxy 25; else start_proxy 25 OTHER; fi
    trade
    await_orders 20
    end KILL "$trader_pid" || true
    end KILL "$feed_pid" || true
    trade
    await_orders 20
    # A restart makes ordermatch forget its resting orders, and it answers no cancel of those.
    if [[ $acceptor == executor ]]; then
        end KILL "$acceptor_pid" || true
        start_acceptor
        await grep -q "the order session is down" trader.log
    fi
    await_orders 30
    end KILL "$feed_pid" || true
    await is_idle
    end TERM "$trader_pid" || fail "the trader failed: $(cat trader.log)"
    end KILL "$proxy_pid" || true
    [[ $(sort -u lost | xargs) == "lost 8 lost D" ]] || fail "the proxy should have lost orders and reports"
    end KILL "$acceptor_pid" || true
    holds trader.json ".orders | .positions == $(their_positions) and .open == 0 and .unknown_replies == 0"
    ! sed 's/8=FIX/\n&/g' store/*DESK.body | grep -a $'\00135=3\001' || fail "QuickFIX rejected a message"
}

bypass=(--port xdp --orders bypass)
run executor --venue fix42
holds trader.json '.orders | .fills > 30 and .logins >= 2 and .over == "tcp"'
run executor --venue fix44 "${bypass[@]}"
holds trader.json '.orders | .fills > 30 and .over == "bypass"'

# The other desk leaves each purchase partly filled, and the rest of it is cancelled.
run ordermatch --venue fix42
holds trader.json '.orders | .fills > 10 and .cancels > 10 and .recovered > 0'
run ordermatch --venue fix42 "${bypass[@]}"
holds trader.json '.orders | .fills > 10 and .cancels > 10 and .over == "bypass"'
