"""What a guarded function's result says of the money."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from ._errors import Failed


@dataclass(frozen=True)
class Paid:
    """The money left. `receipt` is the provider's id for the refund, and `amount` what it paid, if it says."""

    receipt: str | None = None
    amount: str | Decimal | None = None


Outcome = Paid | Failed | None
"""None is an unknown outcome."""


def read_outcome(result: object) -> Outcome:
    """Reads `Paid`, `Failed`, and a provider's refund object with an `id` and a final `status`."""
    if isinstance(result, Paid | Failed):
        return result
    receipt, status = _member(result, "id"), _member(result, "status")
    if not (isinstance(receipt, str) and receipt.strip() and isinstance(status, str)) or _member(result, "error"):
        return None
    if status.lower() in ("succeeded", "completed"):
        return Paid(receipt)
    if status.lower() in ("failed", "canceled", "cancelled", "rejected"):
        return Failed(receipt=receipt)
    return None


def _member(result: object, name: str) -> object:
    return result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
