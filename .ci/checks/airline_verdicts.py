"""Compares the decisions of `replay --tools --format json`, on standard input, with a file of verdicts by run."""

import json
import sys
from pathlib import Path


def main() -> None:
    verdicts: dict[str, list[str]] = {}
    for record in map(json.loads, sys.stdin):
        if record["type"] == "decision":
            verdicts.setdefault(record["run"], []).append(record["verdict"])
    expected = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    wrong = sorted(run for run in {*verdicts, *expected} if verdicts.get(run) != expected.get(run))
    if wrong:
        sys.exit(f"These runs have other verdicts: {wrong}")
    print(f"All {len(expected)} runs have their verdicts.")


if __name__ == "__main__":
    main()
