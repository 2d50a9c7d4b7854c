"""The terms of a refund."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from ._answers import Order, Reason
from ._errors import Blocked
from ._gate import Gate
from ._tickets import reduction, ticket_for

TERMS = ("ticket", "order", "amount", "currency", "customer", "method")
_RESERVED = (*TERMS, "attempt", "requester", "version")
_AMOUNT_NAME = re.compile("am+ou?nt|amt|total|price|cents|money|value", re.IGNORECASE)


@dataclass(frozen=True)
class Refund:
    """What a call asks for. `amount` is in whole units, such as "40.00". With none, it asks for all that is left."""

    order: str
    amount: str | Decimal | None
    currency: str | None = None
    ticket: str | None = None
    customer: str | None = None
    method: str | None = None
    fields: Mapping[str, object] = field(default_factory=dict)
    """More payload fields, such as those that the policy declares."""


@dataclass(frozen=True)
class Payout:
    """The payment under way. Give the provider `attempt` as the idempotency key, and both ids as metadata."""

    ticket: str
    attempt: str
    amount: Decimal
    currency: str


def settle_terms(gate: Gate, refund: Refund) -> tuple[dict[str, object], Reason | None]:
    """The payload that states the refund, completed from the order, and any reduction that rules its amount out."""
    for name in refund.fields:
        if name.strip().lower() in _RESERVED:
            raise ValueError(f"`{name}` cannot be an extra field")
    order = _text("order", refund.order)
    currency = None if refund.currency is None else _text("currency", refund.currency).upper()
    amount = None if refund.amount is None else _exact(refund.amount)
    terms: dict[str, object] = {**refund.fields, "order": order}

    known = gate.order(order) or Order({}, None, (), ())
    left = known.left
    if currency is None:
        if len(left) != 1:
            raise ValueError("the call names no currency, and the order does not have exactly one")
        (currency,) = left
    if amount is None:
        if currency not in left:
            raise Blocked([Reason("amount_unknown", f"the gate does not know what is left of {order} in {currency}")])
        if left[currency] <= 0:
            raise Blocked([Reason("nothing_left", f"nothing is left to refund on {order}")])
        amount = left[currency]
    terms.update(amount=f"{amount:f}", currency=currency)

    # A provider sends a refund back the way that the payment came.
    only_method = known.methods[0] if len(known.methods) == 1 else None
    for name, stated, recorded in (("customer", refund.customer, known.payer), ("method", refund.method, only_method)):
        if stated is not None:
            terms[name] = _text(name, stated)
        elif recorded is not None:
            terms[name] = recorded

    if refund.ticket is None:
        terms["ticket"], terms["order"] = ticket_for(gate, order, known, amount, currency)
    else:
        terms["ticket"] = _text("ticket", refund.ticket)
    return terms, reduction(known, terms["ticket"], amount, currency)


def check_no_amount(arguments: Mapping[str, object]) -> None:
    """A call that is taken to ask for all that is left must not carry an amount that the function could pay."""
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            check_no_amount({f"{name}.{key}": member for key, member in value.items()})
        elif _AMOUNT_NAME.search(name) and isinstance(value, str | int | float | Decimal) and type(value) is not bool:
            raise ValueError(f"`{name}` may be an amount, but the guard found none; state it as `amount`")


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f"`{name}` must be text that is not blank")
    return f"{value}".strip()


def _exact(amount: object) -> Decimal:
    # An integer is refused too, since it may be in cents.
    if not isinstance(amount, str | Decimal):
        raise TypeError(f'`amount` must be a string such as "40.00" or a Decimal, not {type(amount).__name__}')
    if isinstance(amount, Decimal) and amount.is_finite() and abs(amount.adjusted()) < 30:
        amount = f"{amount:f}"
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(amount).strip()):
        raise ValueError('`amount` must look like "1234.50", with no sign, symbol or separator')
    return Decimal(amount)
