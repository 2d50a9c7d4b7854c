#!/usr/bin/env bash
# The project's fixtures, and the acceptance cases where they lie beside the project.
set -euo pipefail
source .ci/tools.sh

"$COUNTERSIGN" verify | tail -n 3
for cases in ../shared/acceptance ../shared/orders ../shared/own-rules/cases; do
    if [ -d "$cases" ]; then
        "$COUNTERSIGN" verify "$cases" | tail -n 3
    fi
done
