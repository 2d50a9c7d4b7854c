#!/usr/bin/env bash
# One refund through the gate, with curl: asked for, blocked, approved, allowed once, and confirmed by a webhook.
# It runs in a scratch folder, on a free loopback port. It needs curl and openssl.
set -euo pipefail
countersign=${COUNTERSIGN:-countersign}
work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
store=${WALKTHROUGH_STORE:-$work/gate.db}

step() { printf '\n# %s\n' "$*"; }

# expect TEXT: prints an answer, and stops the script unless it holds TEXT.
expect() {
    local answer
    answer=$(cat)
    printf '%s\n' "$answer"
    [[ $answer == *"$1"* ]] || { echo "expected $1" >&2; return 1; }
}

post() { curl -sS -H "Authorization: Bearer $1" -H 'Content-Type: application/json' -d "$2" "$gate/v1/observations"; }
get() { curl -sS -H "Authorization: Bearer $1" "$gate$2"; }

# Signs an event as Stripe does.
stripe() {
    local now signature
    now=$(date +%s)
    signature=$(printf '%s.%s' "$now" "$1" | openssl dgst -sha256 -hmac "$secret" -r | cut -d ' ' -f 1)
    curl -sS -H "Stripe-Signature: t=$now,v1=$signature" -d "$1" "$gate/v1/webhooks/stripe"
}

step 'Make a token for the agent, one for a manager, and one for an auditor.'
add_token() { "$countersign" token add --store "$store" "$@"; }
agent=$(add_token support-agent --own-tickets --kinds refund.requested,payout.requested --requester support-agent)
manager=$(add_token manager-1 --kinds approval.granted,approval.rejected --reviewer manager-1 --role manager)
auditor=$(add_token auditor --read)

step 'Start the gate. The built-in policy needs a manager for more than 100.00 USD.'
secret=whsec_walkthrough
mkfifo "$work/address"
COUNTERSIGN_STRIPE_WEBHOOK_SECRET=$secret "$countersign" serve --store "$store" --listen 127.0.0.1:0 >"$work/address" &
read -r _ _ gate <"$work/address"
echo "listening on $gate"

step 'Stripe says that a customer paid 200.00.'
stripe '{"id": "evt_1", "type": "charge.succeeded", "created": '"$(date +%s)"', "data": {"object":
    {"id": "ch_1", "amount_captured": 20000, "currency": "usd", "captured": true}}}' | expect '"id":"evt_1"'

step 'The agent asks to refund 150.00, and then asks to pay. It is blocked.'
post "$agent" '{"id": "T-1/request", "kind": "refund.requested", "payload":
    {"ticket": "T-1", "requester": "support-agent", "order": "ch_1", "amount": "150.00", "currency": "USD"}}' |
    expect '"replayed":false'
post "$agent" '{"id": "ask-1", "kind": "payout.requested", "payload": {"ticket": "T-1", "attempt": "a1"}}' |
    expect approval_missing

step 'The agent cannot approve its own refund. The manager can.'
approval='{"id": "T-1/approval", "kind": "approval.granted", "payload":
    {"ticket": "T-1", "reviewer": "manager-1", "role": "manager", "version": "1"}}'
post "$agent" "$approval" | expect 'may not state approval.granted'
post "$manager" "$approval" | expect '"replayed":false'

step 'The agent asks again, under a new id, and may pay. The same request again may not.'
ask='{"id": "ask-2", "kind": "payout.requested", "payload": {"ticket": "T-1", "attempt": "a1"}}'
post "$agent" "$ask" | expect '"proceed":true'
post "$agent" "$ask" | expect '"replayed":true,"proceed":false'

step 'The money stays reserved until its outcome is known.'
get "$auditor" /v1/attempts | expect '"state":"open"'

step 'Stripe says that the refund went through.'
stripe '{"id": "evt_2", "type": "refund.updated", "created": '"$(date +%s)"', "data": {"object":
    {"id": "re_1", "charge": "ch_1", "amount": 15000, "currency": "usd", "status": "succeeded",
     "metadata": {"ticket": "T-1", "attempt": "a1"}}}}' | expect '"records":[]'
get "$agent" /v1/tickets/T-1 | expect '"status":"paid"'

step 'The auditor replays the log, and gets the verdicts that were served.'
get "$auditor" /v1/observations | "$countersign" replay - --policy-from-log --format json |
    expect '"allowed":1,"blocked":1,"violations":0'
