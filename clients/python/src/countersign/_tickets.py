"""The ticket of a call that names none. The MCP proxy uses the same names."""

from decimal import Decimal

from ._answers import Order, Reason
from ._errors import Blocked
from ._gate import Gate

# The gate never changes a currency's decimals. Every other currency has two.
_CODES_BY_DECIMALS = {
    0: "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX",
}
_DECIMALS = {code: decimals for decimals, codes in _CODES_BY_DECIMALS.items() for code in codes.split()}


def ticket_for(gate: Gate, order: str, known: Order, amount: Decimal, currency: str) -> tuple[str, str]:
    """The ticket, and the id of the order that it goes by.

    An unresolved ticket that is for this money, or was until it was reduced, is the same refund whatever its name.
    """
    if known.more_tickets:
        raise Blocked([Reason("too_many_tickets", f"{order} has too many unresolved tickets")])
    listed = [it for it in known.tickets if it.currency == currency]
    if same := [it for it in listed if it.amount == amount] or [it for it in listed if amount in it.reduced_from]:
        return same[0].ticket, same[0].order
    whole, _, fraction = f"{amount:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(_DECIMALS.get(currency, 2), "0")
    money = f"{whole}.{fraction}-{currency}" if fraction else f"{whole}-{currency}"
    for other in known.ids:
        if other != order:
            ticket, exists = _first_unresolved(gate, f"{other}-{money}")
            if exists:
                return ticket, other
    return _first_unresolved(gate, f"{order}-{money}")[0], order


def reduction(known: Order | None, ticket: object, amount: Decimal, currency: object) -> Reason | None:
    """Why this amount cannot be paid, if a reviewer has lowered it on the ticket."""
    for listed in known.tickets if known else ():
        if (listed.ticket, listed.currency) == (ticket, currency) and amount in listed.reduced_from:
            return Reason("amount_reduced", f"only {listed.amount} {listed.currency} was approved")
    return None


def _first_unresolved(gate: Gate, first: str) -> tuple[str, bool]:
    """Also says whether the ticket exists."""
    name, number = first, 1
    while (ticket := gate.ticket(name)) and ticket.status == "resolved":
        number += 1
        name = f"{first}-{number}"
    return name, ticket is not None
