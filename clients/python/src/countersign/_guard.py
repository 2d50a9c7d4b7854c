"""The decorator."""

import asyncio
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypedDict, TypeVar, Unpack, cast

from ._call import Call
from ._errors import Blocked, Failed, GateError, OutcomeUnknown
from ._gate import AsyncGate, Gate, log
from ._outcome import Outcome, Paid, read_outcome
from ._refund import TERMS, Payout, Refund, check_no_amount

F = TypeVar("F", bound=Callable[..., Any])

_payout: ContextVar[Payout | None] = ContextVar("countersign.payout", default=None)


class GuardOptions(TypedDict, total=False):
    currency: str
    """For a call that names none. Without it, the order's only currency."""
    fields: Sequence[str]
    """Parameters that go to the gate as extra payload fields."""
    terms: Callable[[Mapping[str, Any]], Refund]
    """Reads the refund from the arguments, by name. Without it, the parameters are named like `Refund`'s fields."""
    outcome: Callable[[Any], Outcome]
    """Reads the function's result as `Paid`, `Failed`, or None for unknown."""
    wait: float
    """How many seconds to wait for an approval."""
    propose: bool
    """Also state `refund.proposed`, for a policy with `require_proposal`."""
    shadow: bool
    """Run every call, and record what would have been blocked."""


def current_payout() -> Payout | None:
    """The payout that the running guarded function is to make. In shadow mode, None if the gate was not reached."""
    return _payout.get()


def guard(gate: Gate | AsyncGate | None = None, **options: Unpack[GuardOptions]) -> Callable[[F], F]:
    """Makes a function that pays a refund ask the gate first, and report the outcome.

    The guarded function returns only if the refund was paid. Otherwise it raises `Blocked`, `Failed` or
    `OutcomeUnknown`. In shadow mode it returns and raises what it would without the guard.
    """
    if callable(gate):
        raise TypeError("write @guard() or @guard(gate), with the brackets")
    if unknown := options.keys() - GuardOptions.__optional_keys__:
        raise TypeError(f"guard has no option {min(unknown)!r}")
    client = gate.sync if isinstance(gate, AsyncGate) else gate or Gate()

    def decorate(function: F) -> F:
        guarded = _Guarded(function, client, options)

        def run(*args: Any, **kwargs: Any) -> Any:
            return guarded.run(guarded.bind(args, kwargs))

        async def run_async(*args: Any, **kwargs: Any) -> Any:
            return await guarded.run_async(guarded.bind(args, kwargs))

        return cast(F, functools.wraps(function)(run_async if inspect.iscoroutinefunction(function) else run))

    return decorate


class _Guarded:
    def __init__(self, function: Callable[..., Any], gate: Gate, options: GuardOptions) -> None:
        self._function, self._gate, self._options = function, gate, options
        self._signature = inspect.signature(function)
        self._shadow, self._wait = options.get("shadow", False), options.get("wait", 0)
        needed = [*options.get("fields", ()), *(() if "terms" in options else ("order", "amount"))]
        for name in needed:
            if name not in self._signature.parameters:
                raise TypeError(f"the guarded function has no parameter `{name}`; add it, or pass `terms`")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound

    def run(self, bound: inspect.BoundArguments) -> Any:
        call = self._call(bound)
        try:
            call.ask()
        except Blocked as block:
            with self._waiting_on(block) as ticket:
                status = self._gate.wait_for_approval(ticket, self._wait).status
            if status == "awaiting_approval":
                raise
            call.ask()
        try:
            with self._paying(call, bound):
                result = self._function(*bound.args, **bound.kwargs)
        except BaseException as error:
            call.report(error if isinstance(error, Failed) else None)
            self._raise_if_unknown(call, error)
            raise
        outcome = self._outcome(result)
        call.report(outcome)
        return self._conclude(call, outcome, result)

    async def run_async(self, bound: inspect.BoundArguments) -> Any:
        call = self._call(bound)
        try:
            await _ask(call)
        except Blocked as block:
            with self._waiting_on(block) as ticket:
                status = (await AsyncGate(self._gate).wait_for_approval(ticket, self._wait)).status
            if status == "awaiting_approval":
                raise
            await _ask(call)
        try:
            with self._paying(call, bound):
                result = await self._function(*bound.args, **bound.kwargs)
        except BaseException as error:
            await _report(call, error if isinstance(error, Failed) else None)
            self._raise_if_unknown(call, error)
            raise
        outcome = self._outcome(result)
        await _report(call, outcome)
        return self._conclude(call, outcome, result)

    def _call(self, bound: inspect.BoundArguments) -> Call:
        propose = self._options.get("propose", False)
        return Call(self._gate, lambda: self._refund(bound), shadow=self._shadow, propose=propose)

    def _refund(self, bound: inspect.BoundArguments) -> Refund:
        arguments: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            is_keywords = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            arguments.update(value if is_keywords else {name: value})
        if "terms" in self._options:
            refund = self._options["terms"](arguments)
        else:
            refund = Refund(**{name: arguments[name] for name in TERMS if name in arguments})
        if refund.amount is None:
            check_no_amount({name: it for name, it in arguments.items() if name not in self._options.get("fields", ())})
        fields = {name: arguments[name] for name in self._options.get("fields", ()) if arguments[name] is not None}
        currency = self._options.get("currency") if refund.currency is None else refund.currency
        return replace(refund, currency=currency, fields={**fields, **refund.fields})

    @contextmanager
    def _waiting_on(self, block: Blocked) -> Iterator[str]:
        """Gives the ticket to wait for. The block stands if there is none, or if the wait fails."""
        if not (self._wait and block.ticket and block.status == "awaiting_approval"):
            raise block
        try:
            yield block.ticket
        except GateError as error:
            raise block from error

    @contextmanager
    def _paying(self, call: Call, bound: inspect.BoundArguments) -> Iterator[None]:
        # The provider may think that more is left than the gate allowed, so the function is told the terms.
        if call.payout and not self._shadow and "terms" not in self._options:
            if bound.arguments["amount"] is None:
                takes_decimal = "Decimal" in str(self._signature.parameters["amount"].annotation)
                bound.arguments["amount"] = call.payout.amount if takes_decimal else f"{call.payout.amount:f}"
            if bound.arguments.get("currency", "") is None:
                bound.arguments["currency"] = call.payout.currency
        before = _payout.set(call.payout)
        try:
            yield
        finally:
            _payout.reset(before)

    def _outcome(self, result: object) -> Outcome:
        try:
            outcome = self._options.get("outcome", read_outcome)(result)
        except Failed as failure:
            return failure
        except Exception:  # noqa: BLE001 - the money may have left, whatever the error
            log.exception("the result cannot be read, so the outcome is unknown")
            return None
        return outcome if isinstance(outcome, Paid | Failed) else None

    def _raise_if_unknown(self, call: Call, error: BaseException) -> None:
        # A cancellation or an interrupt must go on as it is.
        if call.payout and not self._shadow and isinstance(error, Exception) and not isinstance(error, Failed):
            raise OutcomeUnknown(call.payout.ticket, call.payout.attempt) from error

    def _conclude(self, call: Call, outcome: Outcome, result: Any) -> Any:
        if self._shadow or call.payout is None or isinstance(outcome, Paid):
            return result
        raise outcome or OutcomeUnknown(call.payout.ticket, call.payout.attempt, result)


async def _ask(call: Call) -> None:
    loop = asyncio.get_running_loop()
    asking = loop.run_in_executor(None, call.ask)
    try:
        await asyncio.shield(asking)
    except asyncio.CancelledError:
        # The thread cannot be stopped. If it gets an allow, nothing will pay it, so the money is freed.
        def release(asked: asyncio.Future[None]) -> None:
            if asked.exception() is None:
                threading.Thread(target=call.report, args=(Failed(),)).start()

        asking.add_done_callback(release)
        raise


async def _report(call: Call, outcome: Outcome) -> None:
    await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, call.report, outcome))
