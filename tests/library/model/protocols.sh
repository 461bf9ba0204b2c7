#!/usr/bin/env bash
# Each protocol holds in every state under reordering, and its model notices when it is broken.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
# shellcheck source=tests/library/model/spin.sh
source "$root/tests/library/model/spin.sh"

for model in ring msgring snapshot clock broadcast latest recorder; do
    [[ $(verdict $model) == holds ]] || fail "$model: $(cat pan.log)"
    echo "$model holds in$(grep -o ' [0-9.e+]* states' pan.log | head -n 1)"
done

# Acquire FREE is absent: a store cannot be performed on a guess, so only a compiler could move
# the producer's stores above that load. weaken.sh shows TSan catching it.
while read -r model mutation; do
    [[ $(verdict "$model" "-D$mutation") == fails ]] || fail "$model survives $mutation"
    echo "$model fails with $mutation"
done <<'END'
ring RELEASE_DATA=RELAXED
ring ACQUIRE_DATA=RELAXED
ring RELEASE_FREE=RELAXED
msgring RELEASE_DATA=RELAXED
msgring ACQUIRE_DATA=RELAXED
msgring RELEASE_FREE=RELAXED
msgring NO_GUARD
latest BOTH_AT_ONCE
latest RELEASE_MARK=RELAXED
latest ACQUIRE_MARK=RELAXED
latest RELEASE_WORD=RELAXED
latest ACQUIRE_WORD=RELAXED
END
