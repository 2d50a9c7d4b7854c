#!/usr/bin/env bash
# The project's fixtures, and the acceptance cases where they lie beside the project.
set -euo pipefail
source .ci/tools.sh

"$COUNTERSIGN" verify | tail -n 3
if [ -d ../shared/acceptance ]; then
    "$COUNTERSIGN" verify ../shared/acceptance | tail -n 3
fi
