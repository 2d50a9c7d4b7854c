#!/usr/bin/env bash
# The search at its default bounds, which a debug build is too slow for.
set -euo pipefail
source .ci/tools.sh
found=$(mktemp)
trap 'rm -f "$found"' EXIT

holds() { "$COUNTERSIGN" counterexample --policy "$1" >"$found" || { cat "$found"; return 1; }; }

# falls POLICY MOST: there is a finding of at most that many observations.
falls() {
    local code=0
    "$COUNTERSIGN" counterexample --policy "$1" --out "$found" >/dev/null || code=$?
    [ "$code" = 1 ] && [ "$(wc -l <"$found")" -le "$2" ]
}

holds examples/policies/thorough.ron
holds examples/policies/starter/policy.ron
for policy in fixtures/policy.ron fixtures/*/policy.ron; do holds "$policy"; done
if [ -d ../shared/claims ]; then
    falls ../shared/claims/race.ron 6
    falls ../shared/claims/split.ron 9
    holds ../shared/claims/race-fixed.ron
fi
if [ -d ../shared/own-rules/cases ]; then
    holds ../shared/own-rules/cases/split-refund/policy.ron
    falls ../shared/own-rules/cases/share-of-the-order/policy.ron 3
fi
echo "The sound policies hold, and the flawed ones fall."
