import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import Shop, blocked

from countersign import EmbeddedGate, Gate, GateError, guard

DIES_WHILE_PAYING = """
import os, signal, sys
from countersign import EmbeddedGate, guard

embedded = EmbeddedGate(sys.argv[1])
print(embedded.url, flush=True)
guard(embedded.agent(), currency="USD")(lambda order, amount: os.kill(os.getpid(), signal.SIGKILL))("ORD-1", "40")
"""


def answers(url: str) -> bool:
    with pytest.raises(GateError) as refusal:
        Gate(url, "", retries=0).ticket("T-1")
    return refusal.value.status is not None


def test_a_killed_program_leaves_no_gate_and_its_refund_is_not_paid_again(tmp_path: Path) -> None:
    command = [sys.executable, "-c", DIES_WHILE_PAYING, str(tmp_path / "gate.db")]
    killed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    deadline = time.monotonic() + 60
    while answers(killed.stdout.strip()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    with EmbeddedGate(tmp_path / "gate.db") as embedded, blocked("in_flight"):
        guard(embedded.agent())(Shop(embedded).pay)("ORD-1", "40")


def test_it_is_closed_to_others_and_ends_with_its_block(tmp_path: Path) -> None:
    with EmbeddedGate(tmp_path / "gate.db") as embedded:
        assert embedded.url.startswith("http://127.0.0.1:")
        with pytest.raises(GateError, match="401"):
            Gate(embedded.url, "").observe("ticket.opened", {"ticket": "T-1"})
        with pytest.raises(GateError, match="403"):
            embedded.agent().observe("approval.granted", {"ticket": "T-1", "reviewer": "me", "role": "manager"})
        assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {0}
    assert not answers(embedded.url)


def test_a_gate_that_cannot_start_says_why(tmp_path: Path) -> None:
    with pytest.raises(GateError, match="missing.ron"):
        EmbeddedGate(tmp_path / "gate.db", policy=tmp_path / "missing.ron")
