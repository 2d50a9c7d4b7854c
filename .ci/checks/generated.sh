#!/usr/bin/env bash
# generated/ is what the product writes today.
set -euo pipefail
source .ci/tools.sh
fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT

COUNTERSIGN="$COUNTERSIGN" scripts/generate "$fresh"
if ! diff --recursive --brief --exclude='benchmark*' generated "$fresh"; then
    echo "generated/ is stale. Run scripts/generate, and commit the result." >&2
    exit 1
fi
echo "generated/ is current."
