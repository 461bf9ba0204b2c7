#!/usr/bin/env bash
# A journal is exported by its contents, and what is cut, damaged or still buffered is said.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

cp "$root/tests/release/golden/journal.v1" orders
"$bin/hotpath" export orders >rows 2>said
diff - rows <<'END'
sequence,size_bytes,hex
1,5,0x6669727374
2,0,
3,7,0x612c2262220a01
4,7,0x647261696e6564
END
grep -q "is not closed" said || fail "nothing was said of the buffer"
refuses 1 "holds no latencies" "$bin/hotpath" export orders --format hlog

head -c -1 orders >torn
"$bin/hotpath" export torn 2>said | diff - <(head -n 4 rows)
grep -q "is cut" said || fail "nothing was said of the cut"

# The requests' journal was closed, so its header says how many records it had.
head -c -84 "$root/tests/release/golden/requests.v1" >short
refuses 1 "short is cut: it has" "$bin/hotpath" export short
refuses 1 "short is cut: it has" "$bin/tick-to-trade" journal short
head -c 4096 /dev/zero >zeroes
refuses 1 "empty but for zeroes" "$bin/hotpath" export zeroes

LC_ALL=C sed -i s/first/worst/ orders
refuses 1 "damaged at record 1" "$bin/hotpath" export orders
