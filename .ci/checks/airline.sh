#!/usr/bin/env bash
# The airline example on the recorded runs of tau-bench, where they lie beside the project.
set -euo pipefail
source .ci/tools.sh

python_tools ruff mypy
ruff check --quiet --line-length 120 .ci/checks/airline_verdicts.py
mypy --strict --cache-dir "$TOOLS/mypy" .ci/checks/airline_verdicts.py

if [ -d ../shared/airline ]; then
    "$COUNTERSIGN" replay ../shared/airline/runs.jsonl --format json \
        --tools examples/airline/tools.ron --policy examples/airline/policy.ron |
        python3 .ci/checks/airline_verdicts.py ../shared/airline/verdicts.json
fi
