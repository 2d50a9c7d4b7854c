"""Holds the JSON Schemas against the fixtures and the output, with an independent validator."""

import json
import re
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft202012Validator


def countersign(*args: str) -> str:
    run = subprocess.run([sys.argv[1], *args], capture_output=True, text=True, check=False)
    if run.returncode > 1:
        sys.exit(run.stderr)
    return run.stdout


def validator(name: str) -> Draft202012Validator:
    schema = json.loads(countersign("schema", name))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def declared_kinds(folder: Path) -> set[str]:
    rules = "\n".join(path.read_text() for path in folder.glob("*.dl"))
    return set(re.findall(r"^event ([\w.]+)", rules, re.MULTILINE))


def main() -> None:
    observation, record, contract = validator("observation"), validator("record"), validator("contract")
    built_in = set(json.loads(countersign("schema", "observation"))["properties"]["kind"]["enum"])
    logs = sorted(Path("fixtures").rglob("*.jsonl"))
    for log in logs:
        # The schema describes the built-in kinds, and not those that a policy's own rules add.
        added = declared_kinds(log.parent) - built_in
        for line in log.read_text().splitlines():
            if json.loads(line)["kind"] not in added:
                observation.validate(json.loads(line))
        policy = str(log.with_name("policy.ron"))
        for line in countersign("replay", str(log), "--policy", policy, "--format", "json").splitlines():
            record.validate(json.loads(line))
    contracts = sorted(Path("examples").rglob("contract.json"))
    for path in contracts:
        contract.validate(json.loads(path.read_text()))

    proposal = {"ticket": "T", "agent": "a", "currency": "USD"}
    bad: list[tuple[Draft202012Validator, dict[str, object]]] = [
        (observation, {"kind": "dispute.open", "payload": {"order": "O"}}),
        (observation, {"kind": "dispute.opened", "payload": {"dispute": "d"}}),
        (observation, {"kind": "refund.proposed", "payload": {**proposal, "amount": "0.00"}}),
        (record, {"type": "ticket", "ticket": "T", "status": "done", "intents": []}),
        (contract, {"requirements": 1}),
    ]
    for schema, value in bad:
        if schema.is_valid(value):
            sys.exit(f"a schema accepts {value}")
    if not logs or not contracts:
        sys.exit("no log or no contract was found")
    print(f"The schemas fit {len(logs)} logs, their records and {len(contracts)} contracts.")


main()
