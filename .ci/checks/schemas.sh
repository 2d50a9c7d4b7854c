#!/usr/bin/env bash
set -euo pipefail
source .ci/tools.sh

python_tools jsonschema types-jsonschema ruff mypy
ruff check --no-cache .ci/checks/schemas.py
mypy --strict --cache-dir "$TOOLS/mypy" .ci/checks/schemas.py
python .ci/checks/schemas.py "$COUNTERSIGN"
