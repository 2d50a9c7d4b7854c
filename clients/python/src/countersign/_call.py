"""One guarded call's conversation with the gate."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal

from ._answers import Reason
from ._errors import Blocked, Failed, GateError
from ._gate import Gate, is_passing, log
from ._outcome import Outcome, Paid
from ._refund import Payout, Refund, settle_terms
from ._tickets import reduction

ASKS = 3
"""How often a call asks, while each allow is lost on its way."""


class Call:
    def __init__(self, gate: Gate, read_refund: Callable[[], Refund], *, shadow: bool, propose: bool) -> None:
        self._gate, self._read_refund, self._shadow, self._propose = gate, read_refund, shadow, propose
        self._terms: dict[str, object] = {}
        self.payout: Payout | None = None
        """The attempt that is to be paid and reported. In shadow mode, None if the gate could not be told of it."""

    def ask(self) -> None:
        """Returns if the function may run, and raises `Blocked` if it may not."""
        try:
            self._ask_or_block()
        except Blocked as block:
            if not self._shadow:
                raise
            log.warning("shadow mode runs a call that the gate has not recorded: %s", block.reasons[0].message)

    def _ask_or_block(self) -> None:
        try:
            # To state the refund again after a wait would undo a reviewer's reduction.
            if not self._terms:
                self._state_refund()
            self._request_payout()
        except Blocked:
            raise
        except GateError as error:
            name = "bad_arguments" if error.status == 400 else "gate_refused"
            raise Blocked([Reason("gate_unavailable" if is_passing(error) else name, str(error))]) from error
        except Exception as error:
            raise Blocked([Reason("bad_arguments", str(error))]) from error

    def _state_refund(self) -> None:
        terms, reduced = settle_terms(self._gate, self._read_refund())
        if reduced and not self._shadow:
            raise self._block([reduced], str(terms["ticket"]))
        self._terms = terms
        # To state the higher amount again would undo the reduction.
        if reduced:
            return
        self._gate.observe("refund.requested", {**terms, "requester": self._gate.requester()})
        if self._propose:
            proposal = {name: terms[name] for name in ("ticket", "amount", "currency")}
            self._gate.observe("refund.proposed", {**proposal, "agent": self._gate.requester()})

    def _request_payout(self) -> None:
        ticket, amount, currency = (str(self._terms[name]) for name in ("ticket", "amount", "currency"))
        for _ in range(ASKS):
            payout = Payout(ticket, uuid.uuid4().hex, Decimal(amount), currency)
            ids = {"ticket": ticket, "attempt": payout.attempt}
            # With the terms in the request, the gate judges the very payout that is about to be made.
            answer = self._gate.observe("payout.requested", {**self._terms, **ids})
            if answer.reasons and self._shadow:
                self._gate.observe("payout.shadowed", ids)
            elif answer.reasons:
                raise self._block(self._reduction_meanwhile(answer.reasons) or answer.reasons, ticket)
            elif not answer.proceed:
                # The allow was lost. Only this call knows the attempt, and it has not paid, so it can free the money.
                self._gate.observe("payout.failed", ids)
                continue
            self.payout = payout
            return
        raise GateError("the gate's answers keep getting lost")

    def _reduction_meanwhile(self, reasons: Iterable[Reason]) -> list[Reason]:
        if all(reason.reason != "payload_mismatch" for reason in reasons):
            return []
        terms = self._terms
        known = self._gate.order(str(terms["order"]))
        reduced = reduction(known, terms["ticket"], Decimal(str(terms["amount"])), terms["currency"])
        return [reduced] if reduced else []

    def _block(self, reasons: Iterable[Reason], ticket: str) -> Blocked:
        with suppress(GateError):
            if standing := self._gate.ticket(ticket):
                return Blocked(reasons, ticket, standing.status)
        return Blocked(reasons, ticket)

    def report(self, outcome: Outcome) -> None:
        """Never raises, since an error here would look like a refund that was not made."""
        if self.payout is None:
            return
        payload: dict[str, object] = {"ticket": self.payout.ticket, "attempt": self.payout.attempt}
        if isinstance(outcome, Paid):
            kind = "payout.succeeded"
            amount = f"{self.payout.amount:f}" if outcome.amount is None else outcome.amount
            payload.update(amount=amount, currency=self.payout.currency)
        else:
            kind = "payout.failed" if isinstance(outcome, Failed) else "payout.timed_out"
        if outcome is not None and outcome.receipt:
            payload["receipt"] = outcome.receipt
        try:
            for violation in self._gate.observe(kind, payload).records:
                log.error("%s broke a rule: %s", kind, violation)
        except (GateError, TypeError) as error:
            log.error(
                "%s %s was not recorded, so the attempt stays open until it is reconciled: %s", kind, payload, error
            )
