import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from support import LARGE_TICKET, SMALL_TICKET, Shop, blocked, relay

from countersign import (
    AsyncGate,
    Blocked,
    EmbeddedGate,
    Failed,
    Gate,
    OutcomeUnknown,
    Paid,
    Refund,
    Ticket,
    current_payout,
    guard,
)


def test_the_same_terms_are_one_refund_until_its_ticket_is_resolved(shop: Shop) -> None:
    refund = guard(shop.gate)(shop.pay)
    with ThreadPoolExecutor(8) as threads:
        for _ in range(8):
            threads.submit(refund, "ORD-1", "40.00")
    with blocked("already_paid"):
        refund(" ORD-1", "040", "usd")
    assert len(shop.paid) == 1
    shop.state("ticket.resolved", ticket=SMALL_TICKET)
    assert refund("ORD-1", "40.00") == Paid("re_2")
    assert shop.status(f"{SMALL_TICKET}-2") == "paid"
    shop.state("order.linked", order="ORD-1", payment="pi_1")
    with blocked("already_paid"):
        refund("pi_1", "40.00")


def test_a_tickets_name_has_the_amount_as_the_gate_writes_it(shop: Shop) -> None:
    table = (Path(__file__).parents[3] / "src/model/currencies.rs").read_text()
    currencies = set(re.findall(r"\b[A-Z]{3}\b", table[table.index("const ") : table.index("];")]))
    assert len(currencies) > 150
    for currency in currencies - {"USD"}:
        with pytest.raises(Blocked) as block:
            guard(shop.gate)(shop.pay)("O", "10.0", currency)
        ticket = shop.gate.ticket(str(block.value.ticket))
        assert ticket and ticket.ticket == f"O-{ticket.amount}-{currency}"


def test_declared_fields_and_kinds_reach_the_policys_own_rules(tmp_path: Path) -> None:
    (tmp_path / "policy.ron").write_text('Policy(name: "p", currencies: ["USD"], rules: ["shop.dl"])')
    (tmp_path / "shop.dl").write_text("""
        event refund.requested(weight: number);
        event return.received(order: order);
        block heavy "heavy" <- payout(order, weight), weight > 2.5, !return.received(order);
    """)
    with EmbeddedGate(tmp_path / "gate.db") as embedded:

        @guard(embedded.agent(), currency="USD", fields=["weight"])
        def refund(order: str, amount: str, weight: Decimal) -> Paid:
            return Paid("re_1")

        with blocked("heavy"):
            refund("ORD-1", "40.00", Decimal("2.6"))
        Shop(embedded).state("return.received", order="ORD-1")
        assert refund("ORD-1", "40.00", Decimal("2.6")) == Paid("re_1")


def test_a_rejected_ticket_is_not_replaced(shop: Shop) -> None:
    shop.state("ticket.rejected", ticket=SMALL_TICKET)
    with blocked("ticket_closed"):
        guard(shop.gate)(shop.pay)("ORD-1", "40.00")


@pytest.mark.parametrize(
    ("result", "status", "error"),
    [
        ({"id": "re_1", "status": "succeeded"}, "paid", None),
        (SimpleNamespace(id="re_1", status="COMPLETED"), "paid", None),
        ({"id": "re_1", "status": "failed"}, "payable", Failed),
        (Failed(), "payable", Failed),
        ({"id": "re_1", "status": "pending"}, "outcome_unknown", OutcomeUnknown),
        ("Error: no such charge", "outcome_unknown", OutcomeUnknown),
        (None, "outcome_unknown", OutcomeUnknown),
        (TimeoutError(), "outcome_unknown", OutcomeUnknown),
        (KeyboardInterrupt(), "outcome_unknown", KeyboardInterrupt),
    ],
)
def test_only_a_plain_success_or_failure_is_known(
    shop: Shop, result: object, status: str, error: type[BaseException] | None
) -> None:
    @guard(shop.gate, currency="USD")
    def refund(ticket: str, order: str, amount: Decimal) -> object:
        if isinstance(result, BaseException):
            raise result
        return result

    if error:
        with pytest.raises(error):
            refund("T/1?", "ORD-1", Decimal(40))
    else:
        assert refund("T/1?", "ORD-1", Decimal(40)) is result
    assert shop.status("T/1?") == status


@pytest.mark.parametrize("kind", [b"refund.requested", b"payout.requested", b"payout.succeeded"])
def test_a_lost_answer_pays_once(shop: Shop, kind: bytes) -> None:
    to_lose = [kind]

    def loses(body: bytes) -> bool:
        return bool(kind in body and to_lose and to_lose.pop())

    with relay(shop.gate.url, loses) as url:
        guard(Gate(url, shop.gate._token))(shop.pay)("ORD-1", "40.00")
    ticket = shop.gate.ticket(SMALL_TICKET)
    assert ticket and (to_lose, shop.paid, ticket.status, ticket.unsettled_attempts) == ([], ["40.00"], "paid", ())


def test_a_gate_that_stops_hides_no_payment_and_then_blocks(shop: Shop, caplog: pytest.LogCaptureFixture) -> None:
    @guard(shop.gate, currency="USD")
    def refund(order: str, amount: str) -> Paid:
        shop.embedded.close()
        return shop.pay(order, amount)

    assert refund("ORD-1", "40.00") == Paid("re_1")
    assert "was not recorded" in caplog.text
    with blocked("gate_unavailable"):
        refund("ORD-2", "40.00")
    assert guard(shop.gate, shadow=True)(shop.pay)("ORD-2", "40.00") == Paid("re_2")


def test_an_amount_that_is_not_exact_is_refused(shop: Shop) -> None:
    refund: Any = guard(shop.gate)(shop.pay)
    for amount in (40.1, 4000, True, "1,000", "-1", "", "NaN", "0", "1.001", Decimal("NaN"), Decimal("1e999999")):
        with blocked("bad_arguments"):
            refund("ORD-1", amount)
    with pytest.raises(TypeError, match="`amount` is a float"):
        shop.gate.observe("order.paid", {"order": "ORD-1", "amount": 0.1, "currency": "USD"})
    assert not shop.paid


def test_a_call_with_no_amount_pays_what_is_left_to_the_payer(shop: Shop) -> None:
    refund = guard(shop.gate)(shop.pay)
    with blocked("amount_unknown"):
        refund("ORD-1")
    shop.state("order.paid", order="ORD-1", amount="90.00", currency="USD", customer="C-1")
    refund("ORD-1", "40.00")
    refund("ORD-1")
    with blocked("nothing_left"):
        refund("ORD-1")
    assert shop.paid == ["40.00", "50.00"]


def test_shadow_mode_pays_a_blocked_refund_with_no_violation(shop: Shop, caplog: pytest.LogCaptureFixture) -> None:
    assert guard(shop.gate, shadow=True)(shop.pay)("ORD-1", "400.00") == Paid("re_1")
    assert (shop.status(LARGE_TICKET), caplog.text) == ("paid", "")


def test_a_wait_ends_with_an_approval_a_reduction_or_the_time_limit(
    shop: Shop, monkeypatch: pytest.MonkeyPatch
) -> None:
    with blocked("approval_missing"):
        guard(shop.gate, wait=0.001)(shop.pay)("ORD-1", "400.00", ticket="T-0")
    wait = shop.gate.wait_for_approval

    def review_while_waiting(ticket: str, timeout: float) -> Ticket:
        with ThreadPoolExecutor() as threads:
            waiting = threads.submit(wait, ticket, timeout)
            if ticket == "T-1":
                shop.review(ticket)
            else:
                shop.review(ticket, "approval.reduced", amount="200")
            return waiting.result()

    monkeypatch.setattr(shop.gate, "wait_for_approval", review_while_waiting)
    refund = guard(shop.gate, wait=60)(shop.pay)
    refund("ORD-1", "400.00", ticket="T-1")
    with blocked("amount_reduced"):
        refund("ORD-1", "400.00", ticket="T-2")
    refund("ORD-1", "200", ticket="T-2")
    assert shop.paid == ["400.00", "200"]


def test_an_async_function_waits_and_a_cancelled_payment_is_unknown(shop: Shop) -> None:
    async def scenario() -> None:
        gate, paying = AsyncGate(shop.gate), asyncio.Event()

        @guard(gate, currency="USD", wait=60)
        async def refund(order: str, amount: str) -> None:
            paying.set()
            await asyncio.Event().wait()

        call = asyncio.create_task(refund("ORD-1", "400.00"))
        while await gate.ticket(LARGE_TICKET) is None:
            assert not call.done()
        shop.review(LARGE_TICKET)
        await asyncio.wait_for(paying.wait(), 60)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        with blocked("outcome_unknown"):
            await refund("ORD-1", "400.00")

    asyncio.run(scenario())


def test_a_call_that_is_cancelled_while_it_asks_frees_the_money(shop: Shop) -> None:
    allowed, cancelled, freed = threading.Event(), threading.Event(), threading.Event()

    def hold_the_allow(body: bytes) -> bool:
        if b"payout.requested" in body:
            allowed.set()
            cancelled.wait(60)
        if b"payout.failed" in body:
            freed.set()
        return False

    async def scenario(url: str) -> None:
        @guard(Gate(url, shop.gate._token), currency="USD")
        async def refund(order: str, amount: str) -> Paid:
            return shop.pay(order, amount)

        call = asyncio.create_task(refund("ORD-1", "40.00"))
        assert await asyncio.to_thread(allowed.wait, 60)
        call.cancel()
        await asyncio.wait([call])
        cancelled.set()
        assert await asyncio.to_thread(freed.wait, 60)

    with relay(shop.gate.url, hold_the_allow) as url:
        asyncio.run(scenario(url))
    assert (shop.paid, shop.status(SMALL_TICKET)) == ([], "payable")


def test_terms_outcome_and_propose_fit_another_function_and_policy(tmp_path: Path) -> None:
    policy = tmp_path / "strict.ron"
    policy.write_text('Policy(name: "p", currencies: ["USD"], require_proposal: true)')
    with EmbeddedGate(tmp_path / "gate.db", policy=policy) as embedded:

        @guard(
            embedded.agent(),
            terms=lambda call: Refund(call["charge"], Decimal(call["cents"]) / 100, "USD"),
            outcome=lambda _: Paid("re_1"),
            propose=True,
        )
        def refund(charge: str, cents: int) -> str | None:
            payout = current_payout()
            return payout.ticket if payout else None

        assert refund("ORD-1", 4000) == SMALL_TICKET
        assert current_payout() is None


def test_mistakes_in_the_setup_show_at_once(shop: Shop) -> None:
    with pytest.raises(TypeError, match="no parameter `amount`"):
        guard(shop.gate)(lambda order, cents: None)
    with pytest.raises(TypeError, match="no option 'shadw'"):
        guard(shop.gate, shadw=True)  # type: ignore[call-arg]
    with pytest.raises(ValueError, match="plain HTTP"):
        Gate("http://gate.invalid")


@pytest.mark.parametrize("ticket", [None, LARGE_TICKET])
def test_a_reduced_refund_is_paid_once_at_the_lower_amount(shop: Shop, ticket: str | None) -> None:
    refund = guard(shop.gate)(shop.pay)
    with blocked("approval_missing"):
        refund("ORD-1", "400.00")
    shop.review(LARGE_TICKET, "approval.reduced", amount="150")
    with pytest.raises(Blocked, match=r"only 150\.00 USD was approved.*again with exactly that amount"):
        refund("ORD-1", "400", ticket=ticket)
    refund("ORD-1", "150", ticket=ticket)
    with blocked("already_paid"):
        refund("ORD-1", "150.00")
    with pytest.raises(Blocked, match="made earlier"):
        refund("ORD-1", "400.00")
    assert shop.paid == ["150"]


def test_a_call_that_may_have_an_amount_never_asks_for_all_that_is_left(shop: Shop) -> None:
    shop.state("order.paid", order="ORD-1", amount="80", currency="USD")

    @guard(shop.gate, terms=lambda arguments: Refund(arguments["order"], arguments.get("ammount")))
    def refund(order: str, amount: str | None = None) -> Paid:
        return shop.pay(order, amount)

    for amount in ("5000.00", ""):
        with blocked("bad_arguments"):
            refund("ORD-1", amount)
    assert refund("ORD-1") == Paid("re_1")


def test_a_wait_tells_what_became_of_the_request(shop: Shop) -> None:
    for ticket in ("approved", "reduced", "rejected", "blocked"):
        terms = {"order": ticket, "amount": "400.00", "currency": "USD"}
        shop.gate.observe("refund.requested", {"ticket": ticket, "requester": "support-agent", **terms})
        assert shop.gate.wait_for_approval(ticket, 0).approval("400") == "waiting"
    shop.review("approved")
    shop.review("reduced", "approval.reduced", amount="99.50")
    shop.review("rejected", "approval.rejected")
    shop.state("fraud.flagged", order="blocked")
    for ticket in ("approved", "reduced", "rejected", "blocked"):
        assert shop.gate.wait_for_approval(ticket, 60).approval("400.000") == ticket
