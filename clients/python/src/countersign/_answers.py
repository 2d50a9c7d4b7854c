"""What the gate answers."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Reason:
    """Why a payout is blocked. Match on `reason`, since the wording of `message` may change."""

    reason: str
    message: str


def _reasons(record: dict[str, Any]) -> tuple[Reason, ...]:
    return tuple(Reason(item["reason"], item["message"]) for item in record.get("reasons", ()))


@dataclass(frozen=True)
class Answer:
    """The answer to an observation. Pay only if `proceed` is true."""

    proceed: bool
    replayed: bool
    reasons: tuple[Reason, ...]
    records: tuple[dict[str, Any], ...]
    warnings: tuple[str, ...]

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        records = tuple(body["records"])
        reasons = tuple(reason for record in records for reason in _reasons(record))
        return cls(body["proceed"] is True, body["replayed"], reasons, records, tuple(body.get("warnings", ())))


@dataclass(frozen=True)
class Ticket:
    """Where a refund stands. The last four fields are None until a refund is requested on it."""

    ticket: str
    status: str
    intents: tuple[str, ...]
    reasons: tuple[Reason, ...]
    alerts: tuple[dict[str, Any], ...]
    unsettled_attempts: tuple[dict[str, Any], ...]
    version: str | None
    order: str | None
    amount: Decimal | None
    currency: str | None

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        return cls(
            ticket=body["ticket"],
            status=body["status"],
            intents=tuple(body["intents"]),
            reasons=_reasons(body),
            alerts=tuple(body.get("alerts", ())),
            unsettled_attempts=tuple(body["unsettled_attempts"]),
            version=body.get("version"),
            order=body.get("order"),
            amount=Decimal(body["amount"]) if "amount" in body else None,
            currency=body.get("currency"),
        )

    def approval(self, asked: Decimal | str) -> Literal["approved", "reduced", "waiting", "rejected", "blocked"]:
        """What became of a request for the amount `asked`. Only after the first two can a payout be asked for."""
        if isinstance(asked, float):
            raise TypeError("`asked` is a float, which is not exact; give a Decimal or a string")
        if self.status == "awaiting_approval":
            return "waiting"
        if self.status == "rejected" or any(reason.reason == "version_rejected" for reason in self.reasons):
            return "rejected"
        if self.status != "payable" or self.amount is None:
            return "blocked"
        return "reduced" if self.amount < Decimal(asked) else "approved"


@dataclass(frozen=True)
class UnresolvedTicket:
    """A ticket with its current terms, and the higher amounts that a reviewer has reduced."""

    ticket: str
    order: str
    amount: Decimal
    currency: str
    reduced_from: tuple[Decimal, ...]

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        reduced_from = tuple(map(Decimal, body["reduced_from"]))
        return cls(body["ticket"], body["order"], Decimal(body["amount"]), body["currency"], reduced_from)


@dataclass(frozen=True)
class Order:
    """Who paid for an order and how, and what is left to refund in each currency."""

    left: dict[str, Decimal]
    payer: str | None
    methods: tuple[str, ...]
    ids: tuple[str, ...]
    """Those of the order's ids that payouts were asked under."""
    tickets: tuple[UnresolvedTicket, ...] = ()
    more_tickets: bool = False

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        left = {balance["currency"]: Decimal(balance["left"]) for balance in body["balances"]}
        tickets = tuple(map(UnresolvedTicket.from_json, body["tickets"]))
        return cls(left, body["payer"], tuple(body["methods"]), tuple(body["ids"]), tickets, body["more_tickets"])
