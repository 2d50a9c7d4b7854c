"""The ticket of a call that names none. The MCP proxy uses the same names."""

from collections.abc import Iterable
from decimal import Decimal

from ._gate import Gate

# The gate never changes a currency's decimals. Every other currency has two.
_CODES_BY_DECIMALS = {
    0: "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX",
}
_DECIMALS = {code: decimals for decimals, codes in _CODES_BY_DECIMALS.items() for code in codes.split()}


def ticket_for(gate: Gate, order: str, other_ids: Iterable[str], amount: Decimal, currency: str) -> tuple[str, str]:
    """The ticket, and the id of the order that it goes by. A refund under one of `other_ids` is the same refund."""
    whole, _, fraction = f"{amount:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(_DECIMALS.get(currency, 2), "0")
    money = f"{whole}.{fraction}-{currency}" if fraction else f"{whole}-{currency}"
    for other in other_ids:
        if other != order:
            ticket, exists = _first_unresolved(gate, f"{other}-{money}")
            if exists:
                return ticket, other
    return _first_unresolved(gate, f"{order}-{money}")[0], order


def _first_unresolved(gate: Gate, first: str) -> tuple[str, bool]:
    """Also says whether the ticket exists."""
    name, number = first, 1
    while (ticket := gate.ticket(name)) and ticket.status == "resolved":
        number += 1
        name = f"{first}-{number}"
    return name, ticket is not None
