#!/usr/bin/env bash
# Studio, the report and the audit's page in Chromium, other tools' reading of a bundle, and evidence on the acceptance cases.
set -euo pipefail
source .ci/tools.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

debian chromium graphviz openssl poppler-utils
command -v npm >/dev/null || debian nodejs npm
(
    cd tests/proofs/browser
    npm install --silent --no-package-lock --no-audit --no-fund
    npm run --silent lint
    COUNTERSIGN="$COUNTERSIGN" npm test --silent
)

# Keys and signatures pass between OpenSSL and Countersign in both directions.
openssl genpkey -algorithm ed25519 -out "$scratch/theirs"
openssl pkey -in "$scratch/theirs" -pubout -out "$scratch/theirs.pub"
"$COUNTERSIGN" keygen "$scratch/ours" >/dev/null
openssl pkey -in "$scratch/ours" -pubout | cmp - "$scratch/ours.pub"
bundle="$scratch/bundle"
"$COUNTERSIGN" export fixtures/escalation-path.jsonl --out "$bundle" --sign "$scratch/theirs"
"$COUNTERSIGN" verify --bundle "$bundle" --key "$scratch/theirs.pub"
base64 -d "$bundle/manifest.sig" >"$scratch/signature"
openssl pkeyutl -verify -pubin -inkey "$scratch/theirs.pub" -rawin -in "$bundle/manifest.json" -sigfile "$scratch/signature"

dot -Tsvg "$bundle/graph.dot" -o "$scratch/graph.svg"
python_tools prov
python3 -c 'import sys, prov; assert len(prov.read(sys.argv[1], format="json").get_records()) > 100' "$bundle/graph.prov.json"

if [ -d ../shared/acceptance ]; then
    LOGS=../shared/acceptance:../shared/own-rules/cases cargo test --quiet --test proofs on_the_fixtures -- --nocapture
fi
