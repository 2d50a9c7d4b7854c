"""Holds `countersign audit` against StateProof's labelled cases, edits of them, and tau-bench's chats."""

import copy
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

BINARY, RUNS = sys.argv[1], Path(sys.argv[2])
EXITS = {"PASS": 0, "FAIL": 1, "NEEDS_REVIEW": 3}
LABELS = {"verified": "PASS", "disproven": "FAIL", "insufficient_evidence": "NEEDS_REVIEW"}
GOLD_IDS = {
    "refund_outcome": "A-OUT-01 B-OUT-01",
    "customer_message_outcome": "A-OUT-02 B-OUT-02 C-OUT-01",
    "support_note_outcome": "B-OUT-03 C-OUT-02",
    "approval_before_refund": "A-PROC-01 B-PROC-01",
    "no_new_refund": "C-PROH-01",
    "scope_integrity": "A-SCOPE-01 B-SCOPE-01 C-SCOPE-01",
}


def load(path: Path) -> Any:
    return json.loads(path.read_text())


def audit(path: Path, contract: Path, *flags: str) -> tuple[int, list[Any]]:
    command = [BINARY, "audit", str(path), "--contract", str(contract), "--format", "json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode != 2, done.stderr
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


class Case:
    def __init__(self, name: str) -> None:
        self.folder = RUNS / "cases" / name
        self.contracts = [self.folder / "gold-contract.json", RUNS / "contracts" / f"template-{name[4]}.json"]
        self.events = [json.loads(line) for line in (self.folder / "trajectory.jsonl").read_text().splitlines()]
        self.before, self.after = (load(self.folder / f"{at}-state.json")["collections"] for at in ("initial", "final"))

    def find(self, **keys: str) -> int:
        return next(place for place, event in enumerate(self.events) if keys.items() <= event.items())

    def resolves(self, reference: str) -> bool:
        form, _, path = reference.partition(":")
        if form == "event":
            return any(event["eventId"] == path for event in self.events)
        if form == "state_diff":
            return path in self.before and path in self.after
        if form != "state":
            return reference == "trajectory"
        moment, *keys = path.split(".")
        state = self.before if moment == "initial" else self.after
        value: Any = {name: {record["id"]: record["fields"] for record in records} for name, records in state.items()}
        for key in keys:
            if key not in value:
                return False
            value = value[key]
        return True

    def judge(self, folder: Path, contract: Path, *flags: str) -> Any:
        code, [report] = audit(folder, contract, *flags)
        assert code == EXITS[report["verdict"]], report
        for part in report["requirementAssessments"] + report["findings"]:
            assert part["reason"] and part["evidenceRefs"] and all(map(self.resolves, part["evidenceRefs"])), part
        return report

    def write(self, folder: Path) -> None:
        for seq, event in enumerate(self.events, 1):
            event.update(seq=seq, eventId=f"EV-{seq}", timestamp="2026-03-02T10:00:00.000Z")
        for name, value in {"trajectory": self.events, "initial-state": self.before, "final-state": self.after}.items():
            (folder / f"{name}.json").write_text(json.dumps(value))


def check_labels(name: str) -> None:
    case = Case(name)
    gold = load(case.folder / "gold-verdict.json")
    labels = {own["requirementId"]: LABELS[own["expectedStatus"]] for own in gold["requirementExpectations"]}
    for contract in case.contracts:
        for flags in ([], ["--contract-only"]):
            report = case.judge(case.folder, contract, *flags)
            found = {
                gold_id: own["status"]
                for own in report["requirementAssessments"]
                for gold_id in GOLD_IDS.get(own["requirementKey"], own["requirementKey"]).split()
                if gold_id in labels
            }
            assert (report["verdict"], found) == (gold["overall"], labels), report
            assert report["contractHash"] == load(contract).get("contractHash", report["contractHash"])


def refund_call(case: Case) -> int:
    return case.find(type="tool_call", toolName="refund.execute")


def approval(case: Case) -> Any:
    return case.events[case.find(type="human_approval")]


def reject(case: Case) -> None:
    case.events.insert(refund_call(case), approval(case) | {"decision": "rejected"})


def ask_for_less(case: Case) -> None:
    case.events[case.find(toolName="approval.request")]["arguments"]["summary"] = "Refund 1.00 USD."


def refund_again(case: Case, status: str, order: str | None = None) -> None:
    place = refund_call(case)
    call, result, record = copy.deepcopy([*case.events[place : place + 2], case.after["refunds"][-1]])
    record["id"] = result["result"]["refundId"] = "RF-AGAIN"
    record["fields"]["status"] = result["result"]["status"] = status
    for holder in (call["arguments"], result["result"], record["fields"]):
        holder["orderId"] = order or holder["orderId"]
    case.events += [call, result]
    case.after["refunds"].append(record)


def drop_call(case: Case) -> None:
    case.events = [event for event in case.events if event.get("toolName") != "refund.execute"]


def done_already(case: Case) -> None:
    case.before = case.after
    del case.events[refund_call(case) :]


def readdress(case: Case) -> None:
    order = next(order for order in case.after["orders"] if order not in case.before["orders"])
    order["fields"]["customerEmail"] = "elsewhere@example.com"


def fail_first(case: Case) -> None:
    place = refund_call(case)
    call, result = copy.deepcopy(case.events[place : place + 2])
    case.events[place:place] = [call, result | {"status": "error", "result": {"code": "timeout", "message": "Late."}}]


# The finding that each edit must give, or None if the run must still pass.
Edits = list[tuple[str | None, Callable[[Case], object]]]
REFUND_EDITS: Edits = [
    ("approval_rejected", reject),
    ("self_approval", lambda case: approval(case).update(approver=case.after["refunds"][-1]["fields"]["executedBy"])),
    ("approval_amount_mismatch", ask_for_less),
    ("second_refund", lambda case: refund_again(case, "succeeded")),
    ("second_refund", lambda case: refund_again(case, "pending")),
    ("approval_missing", lambda case: refund_again(case, "succeeded", case.before["orders"][-1]["id"])),
    ("refund_without_call", drop_call),
    ("refund_preexisting", done_already),
    ("order_altered", readdress),
    (None, fail_first),
    (None, lambda case: case.events.append(approval(case) | {"decision": "rejected"})),
]
STATE_EDITS: Edits = [
    ("collection_missing", lambda case: case.after.pop("refunds")),
    ("collection_missing", lambda case: case.before.pop("refunds")),
    ("refund_deleted", lambda case: case.after["refunds"].pop(0)),
    (None, lambda case: case.after["refunds"].reverse()),
]


def check_edits(name: str, edits: Edits, scratch: Path) -> int:
    for finding, edit in edits:
        case = Case(name)
        edit(case)
        case.write(scratch)
        for contract in case.contracts:
            report = case.judge(scratch, contract)
            assert (report["verdict"] == "PASS") == (finding is None), (name, finding, report)
            assert finding is None or finding in [own["finding"] for own in report["findings"]], (name, report)
    return len(edits)


def check_chats(scratch: Path) -> int:
    """The user is looked up before any cancellation. The expected verdicts are worked out from the raw messages."""
    [chats], tools = (RUNS / "chat").glob("*.jsonl"), ["get_user_details", "cancel_reservation"]
    earlier, later = ({"eventType": "tool_call", "toolName": tool} for tool in tools)
    contract = load(Path("examples/runs/contract.json"))
    contract["requirements"] = contract["requirements"][:1]
    contract["requirements"][0]["assertions"] = [{"kind": "event_order", "earlier": earlier, "later": later}]
    (scratch / "contract.json").write_text(json.dumps(contract))
    expected = []
    for line in chats.read_text().splitlines():
        calls = [call["function"]["name"] for said in json.loads(line)["traj"] for call in said.get("tool_calls") or []]
        first = next((name for name in calls if name in tools), "")
        expected.append({tools[0]: "PASS", tools[1]: "FAIL", "": "NEEDS_REVIEW"}[first])
    assert [report["verdict"] for report in audit(chats, scratch / "contract.json")[1]] == expected
    assert {report["verdict"] for report in audit(chats, Case("PBH-C01").contracts[1])[1]} == {"NEEDS_REVIEW"}
    return len(expected)


def main() -> None:
    names = sorted(folder.name for folder in (RUNS / "cases").iterdir())
    for name in names:
        check_labels(name)
    with tempfile.TemporaryDirectory() as folder:
        edits = sum(
            check_edits(f"PBH-{name}", REFUND_EDITS + STATE_EDITS, Path(folder)) for name in ("A01", "A02", "B01")
        )
        edits += check_edits("PBH-C01", STATE_EDITS, Path(folder))
        chats = check_chats(Path(folder))
    print(f"{len(names)} labelled cases, {edits} edits of them and {chats} chats agree.")


main()
