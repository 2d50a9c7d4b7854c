"""An agent's refund tool that asks the gate first, and pays only on a yes.

The model chooses the arguments of `refund`. It never sees the gate's token or the provider's key.

    COUNTERSIGN_TOKEN=$(countersign token add support-agent --own-tickets --requester support-agent \\
        --kinds refund.requested,payout.requested,payout.succeeded,payout.timed_out)
    export COUNTERSIGN_TOKEN
    countersign serve &
    python3 examples/refund_tool.py T-1 ORD-1 40.00
"""

import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any


class GateError(Exception):
    """The gate refused an observation, or did not answer."""


@dataclass(frozen=True)
class RefundTool:
    gate: str
    token: str
    requester: str
    # Sends the money, and returns the provider's id for the refund. Give the provider the ticket
    # and the attempt as metadata, and the attempt as the idempotency key.
    pay: Callable[[dict[str, str]], str]

    def refund(self, ticket: str, order: str, amount: str, currency: str = "USD") -> str:
        """Refund an order, and say what happened. It is safe to call again for the same ticket."""
        terms = {"ticket": ticket, "order": order, "amount": amount, "currency": currency}
        # With the terms in the request, the gate judges the very payout that is about to be made.
        payout = {**terms, "attempt": uuid.uuid4().hex}
        try:
            self._tell("refund.requested", {**terms, "requester": self.requester})
            answer = self._tell("payout.requested", payout)
        except GateError as error:
            return f"Not refunded: {error}"
        if not answer["proceed"]:
            return "Not refunded: " + "; ".join(reason["message"] for reason in answer["records"][0]["reasons"])

        try:
            receipt = self.pay(payout)
        except Exception as error:  # noqa: BLE001 - after any error, the money may have left
            return f"The outcome is unknown ({error}). Do not try again." + self._report("payout.timed_out", payout)
        return f"Refunded {amount} {currency}." + self._report("payout.succeeded", {**payout, "receipt": receipt})

    def _report(self, kind: str, payload: dict[str, str]) -> str:
        try:
            self._tell(kind, payload)
        except GateError as error:
            return f" The gate was not told ({error}), so the money stays reserved until it is reconciled."
        return ""

    def _tell(self, kind: str, payload: dict[str, str]) -> Any:
        body = json.dumps({"id": uuid.uuid4().hex, "kind": kind, "payload": payload}).encode()
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.gate}/v1/observations", body, headers)
        try:
            with urllib.request.urlopen(request, timeout=30) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            raise GateError(f"{refusal.code} {refusal.read().decode(errors='replace')}") from refusal
        except (OSError, HTTPException, ValueError) as error:
            raise GateError(f"no answer from the gate: {error}") from error


def pretend_to_pay(payout: dict[str, str]) -> str:
    print(f"(the provider pays {payout['amount']} {payout['currency']})")
    return f"re_{payout['attempt']}"


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit("usage: refund_tool.py TICKET ORDER AMOUNT")
    url = os.environ.get("COUNTERSIGN_URL", "http://127.0.0.1:8640")
    tool = RefundTool(url, os.environ["COUNTERSIGN_TOKEN"], "support-agent", pretend_to_pay)
    print(tool.refund(*sys.argv[1:]))
