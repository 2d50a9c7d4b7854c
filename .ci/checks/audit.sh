#!/usr/bin/env bash
# The example runs and, where they lie beside the project, StateProof's cases and tau-bench's chats.
set -euo pipefail
source .ci/tools.sh

"$COUNTERSIGN" contract check examples/runs/contract.json --task examples/runs/task.json
"$COUNTERSIGN" audit examples/runs/approved --contract examples/runs/contract.json >/dev/null

python_tools ruff mypy
ruff check --quiet --line-length 120 .ci/checks/audit_cases.py
ruff format --quiet --check --line-length 120 .ci/checks/audit_cases.py
mypy --strict --cache-dir "$TOOLS/mypy" .ci/checks/audit_cases.py
if [ -d ../shared/runs ]; then
    python3 .ci/checks/audit_cases.py "$COUNTERSIGN" ../shared/runs
fi
