"""Why a guarded call did not end in a payment. Each message is written for a model to read."""

from collections.abc import Iterable

from ._answers import Reason


class CountersignError(Exception):
    """The base of this package's errors."""


class GateError(CountersignError):
    """The gate refused a request, or gave no answer. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Blocked(CountersignError):
    """The function was not called. `status` is the ticket's, if it is known."""

    def __init__(self, reasons: Iterable[Reason], ticket: str | None = None, status: str | None = None) -> None:
        self.reasons, self.ticket, self.status = tuple(reasons), ticket, status
        super().__init__(self.reasons, ticket, status)

    def __str__(self) -> str:
        causes = "; ".join(reason.message.rstrip(".") for reason in self.reasons)
        ticket = f" Ticket: {self.ticket}." if self.ticket else ""
        return f"This call paid nothing: {causes}.{ticket} {self._advice()}"

    def _advice(self) -> str:
        names = {reason.reason for reason in self.reasons}
        if "amount_reduced" in names and self.status in ("payable", "awaiting_approval"):
            return "Make the call again with exactly that amount. Do not ask for the rest."
        if self.status == "awaiting_approval":
            return "A person must approve it. After that, make the same call again."
        if "already_paid" in names or self.status == "paid":
            return "The refund was made earlier. Do not try again."
        if "bad_arguments" in names:
            return "Correct the arguments."
        if "gate_unavailable" in names:
            return "Make the same call again later."
        return "Do not try another amount or another way. Hand it to a person."


class Failed(CountersignError):
    """Raise this from a guarded function when it is certain that no money left. The refund can then be tried again."""

    def __init__(self, message: str = "The provider refused the refund.", receipt: str | None = None) -> None:
        super().__init__(message)
        self.receipt = receipt


class OutcomeUnknown(CountersignError):
    """The money may have left. `result` is what the function returned, and `__cause__` what it raised."""

    def __init__(self, ticket: str, attempt: str, result: object = None) -> None:
        super().__init__(ticket, attempt)
        self.ticket, self.attempt, self.result = ticket, attempt, result

    def __str__(self) -> str:
        return (
            f"It is not known whether the refund was paid. Ticket: {self.ticket}. "
            "Do not try again. A person must check with the provider."
        )
