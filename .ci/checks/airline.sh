#!/usr/bin/env bash
# The airline example on the recorded runs of tau-bench, where they lie beside the project.
set -euo pipefail
source .ci/tools.sh

if [ -d ../shared/airline ]; then
    "$COUNTERSIGN" replay ../shared/airline/runs.jsonl --format json \
        --tools examples/airline/tools.ron --policy examples/airline/policy.ron |
        python3 -c '
import json, sys
verdicts: dict[str, list[str]] = {}
for record in map(json.loads, sys.stdin):
    if record["type"] == "decision":
        verdicts.setdefault(record["run"], []).append(record["verdict"])
expected = json.load(open(sys.argv[1]))
wrong = sorted(run for run in {*verdicts, *expected} if verdicts.get(run) != expected.get(run))
sys.exit(f"these runs have other verdicts: {wrong}" if wrong else 0)
' ../shared/airline/verdicts.json
fi
