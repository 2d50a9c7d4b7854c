#!/usr/bin/env bash
# Every sample event from Stripe and Adyen maps, or is ignored or refused for a stated reason.
# Every history gives its expected result, and the balance report can be audited.
set -euo pipefail
source .ci/tools.sh

[ -d ../shared/providers ] || { echo "no provider samples beside the project"; exit 0; }

mapped=0 ignored=0 refused=0
for provider in stripe adyen; do
    for sample in ../shared/providers/"$provider"/*/*.json; do
        if said=$("$COUNTERSIGN" map "$sample" --mapping "$provider" 2>&1); then
            said=$(grep '^{' <<<"$said")
            # What a mapping prints must be a native log.
            "$COUNTERSIGN" map - <<<"$said" | diff - <(echo "$said")
            mapped=$((mapped + 1))
        elif [[ $said == *"record ignored, "* && $said != *"no mapping entry"* ]]; then
            ignored=$((ignored + 1))
        elif [[ $sample == */openapi-objects/* && $said == *"it is a bare object"* ]]; then
            refused=$((refused + 1))
        else
            echo "$said"
            exit 1
        fi
    done
done
echo "$mapped mapped, $ignored ignored, $refused refused"
[ "$mapped" -gt $((ignored + refused)) ]

PROVIDER_HISTORIES=$PWD/../shared/providers/histories cargo test --quiet --test input every_history

# Its last refund is on a disputed charge, which is a violation.
status=0
said=$("$COUNTERSIGN" replay --timezone UTC examples/logs/stripe-balance.ron=../shared/providers/reports/stripe-balance.csv) || status=$?
[[ $status == 1 && $said == *"ticket re_2"*"[disputed]"* && $said == *"1 violation"* ]] || { echo "$said"; exit 1; }

# The report's two refunds are not in an empty log, and Stripe's own refund object is read.
status=0
said=$("$COUNTERSIGN" reconcile - ../shared/providers/reports/stripe-balance.csv </dev/null) || status=$?
[[ $status == 1 && $said == *"0.00 paid here, 30.00 at the provider"* ]] || { echo "$said"; exit 1; }
status=0
said=$("$COUNTERSIGN" reconcile - ../shared/providers/stripe/openapi-objects/refund.json </dev/null) || status=$?
[[ $status == 1 && $said == *"(stripe-refunds, 1 refund)"* ]] || { echo "$said"; exit 1; }
