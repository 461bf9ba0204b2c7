#!/usr/bin/env bash
# No frozen program or golden file has been edited, and the programs call every public function.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
cd "$root/tests/release"

sha256sum --check --quiet frozen/SHA256SUMS || fail "these files may never change: add a new one instead"
unlisted=$(comm -23 <(printf '%s\n' frozen/*/* golden/* | sort) <(cut -c 67- frozen/SHA256SUMS | sort))
[[ ! $unlisted ]] || fail "add to frozen/SHA256SUMS: $unlisted"

names() {
    grep -ohE '\b(hp_[a-z0-9_]+\(|HP_[A-Z0-9_]*[A-Z0-9]\b)' "$@" | sort -u
}
unused=$(comm -23 <(names "$root"/include/hotpath/*.h | grep -Eiv '^hp_priv_|_H$') <(names frozen/*/*.[ch]))
[[ ! $unused ]] || fail "no frozen program uses: $unused"
