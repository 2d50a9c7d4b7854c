"""Ask the Countersign gate before paying a refund."""

from ._answers import Answer, Order, Reason, Ticket
from ._embedded import EmbeddedGate
from ._errors import Blocked, CountersignError, Failed, GateError, OutcomeUnknown
from ._gate import AsyncGate, Gate
from ._guard import GuardOptions, current_payout, guard
from ._outcome import Paid
from ._refund import Payout, Refund

__all__ = [
    "Answer",
    "AsyncGate",
    "Blocked",
    "CountersignError",
    "EmbeddedGate",
    "Failed",
    "Gate",
    "GateError",
    "GuardOptions",
    "Order",
    "OutcomeUnknown",
    "Paid",
    "Payout",
    "Reason",
    "Refund",
    "Ticket",
    "current_payout",
    "guard",
]
