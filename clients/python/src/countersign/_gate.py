"""The gate's HTTP interface."""

import asyncio
import ipaddress
import json
import logging
import os
import time
import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from ._answers import Answer, Order, Ticket
from ._errors import GateError

T = TypeVar("T")

log = logging.getLogger("countersign")

POLL_SECONDS = 0.5
FIRST_PAUSE_SECONDS = 0.1


class Gate:
    """A client of one gate, with one token. Threads may share it.

    `url` and `token` default to COUNTERSIGN_URL and COUNTERSIGN_TOKEN. `requester` counts only if the token has none.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        requester: str = "agent",
        timeout: float = 20,
        retries: int = 3,
        allow_http: bool = False,
    ) -> None:
        self.url = url or os.environ.get("COUNTERSIGN_URL") or "http://127.0.0.1:8640"
        self._default_requester = requester
        self._requester: str | None = None
        self._token = (os.environ.get("COUNTERSIGN_TOKEN", "") if token is None else token).strip()
        self._timeout, self._retries = timeout, retries
        self._address = urlsplit(self.url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname or "@" in self._address.netloc:
            raise ValueError("the gate's URL must look like https://gate.example.com")
        if self._address.scheme == "http" and not allow_http and not _is_loopback(self._address.hostname):
            raise ValueError("plain HTTP would show the token to the network; use https, or pass allow_http=True")
        self._host = self._address.hostname
        self._port = self._address.port or (443 if self._address.scheme == "https" else 80)
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("the token has characters that no token has")

    def observe(
        self, kind: str, payload: Mapping[str, object], *, id: str | None = None, at: str | None = None
    ) -> Answer:
        """State one observation of any kind, a policy's own included. A retry sends the same id."""
        observation = {"id": id or uuid.uuid4().hex, "kind": kind, "payload": payload}
        if at is not None:
            observation["at"] = at
        answer = self._request("/v1/observations", Answer.from_json, _to_json(observation).encode())
        for warning in answer.warnings:
            log.warning("%s: %s", kind, warning)
        return answer

    def ticket(self, ticket: str) -> Ticket | None:
        """Where the ticket stands, or None if there is no such ticket."""
        return self._find("/v1/tickets/", ticket, Ticket.from_json)

    def order(self, order: str) -> Order | None:
        """What is left to refund, or None if the gate has not heard of the order."""
        return self._find("/v1/orders/", order, Order.from_json)

    def requester(self) -> str:
        """The name under which this client asks for refunds."""
        if self._requester is None:
            self._requester = self._request("/v1/caller", lambda body: body["requester"] or self._default_requester)
        return self._requester

    def wait_for_approval(self, ticket: str, timeout: float) -> Ticket:
        """The ticket once it no longer awaits approval, or as it stands after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while _must_wait(standing := self._existing(ticket), deadline):
            time.sleep(POLL_SECONDS)
        return standing

    def _existing(self, ticket: str) -> Ticket:
        return self._request("/v1/tickets/" + quote(ticket, safe=""), Ticket.from_json)

    def _find(self, route: str, name: str, read: Callable[[Any], T]) -> T | None:
        try:
            return self._request(route + quote(name, safe=""), read)
        except GateError as error:
            if error.status == 404:
                return None
            raise

    def _request(self, path: str, read: Callable[[Any], T], body: bytes | None = None) -> T:
        for retry in range(self._retries):
            try:
                return self._request_once(path, read, body)
            except GateError as error:
                if not is_passing(error):
                    raise
            time.sleep(FIRST_PAUSE_SECONDS * 2**retry)
        return self._request_once(path, read, body)

    def _request_once(self, path: str, read: Callable[[Any], T], body: bytes | None) -> T:
        # Unlike urllib, this follows no redirect and no proxy variable, so the token goes only to the gate.
        connect = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        connection = connect(self._host, self._port, timeout=self._timeout)
        headers = {"Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            connection.request("POST" if body else "GET", self._address.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            text = response.read()
            if response.status != 200:
                raise GateError(f"the gate answered {response.status}: {_cause(text)}", response.status)
            return read(json.loads(text, parse_float=Decimal))
        except (OSError, HTTPException) as error:
            raise GateError(f"no answer from the gate: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise GateError(f"the gate's answer cannot be read: {error!r}") from error
        finally:
            connection.close()


class AsyncGate:
    """A `Gate` for asyncio. Each request runs in a thread, so none holds up the event loop."""

    def __init__(self, gate: Gate | None = None) -> None:
        self.sync = gate or Gate()

    async def observe(
        self, kind: str, payload: Mapping[str, object], *, id: str | None = None, at: str | None = None
    ) -> Answer:
        return await asyncio.to_thread(self.sync.observe, kind, payload, id=id, at=at)

    async def ticket(self, ticket: str) -> Ticket | None:
        return await asyncio.to_thread(self.sync.ticket, ticket)

    async def order(self, order: str) -> Order | None:
        return await asyncio.to_thread(self.sync.order, order)

    async def wait_for_approval(self, ticket: str, timeout: float) -> Ticket:
        deadline = time.monotonic() + timeout
        while _must_wait(standing := await asyncio.to_thread(self.sync._existing, ticket), deadline):
            await asyncio.sleep(POLL_SECONDS)
        return standing


def is_passing(error: GateError) -> bool:
    """Whether the same request may work later."""
    return error.status is None or error.status in (408, 429) or error.status >= 500


def _must_wait(ticket: Ticket, deadline: float) -> bool:
    return ticket.status == "awaiting_approval" and time.monotonic() < deadline


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _cause(refusal: bytes) -> str:
    try:
        return str(json.loads(refusal)["error"])
    except (ValueError, LookupError, TypeError):
        return refusal[:200].decode(errors="replace")


def _to_json(value: object, key: str = "") -> str:
    """JSON in which a Decimal is an exact number."""
    if isinstance(value, float):
        raise TypeError(f"`{key}` is a float, which is not exact; give a Decimal or a string")
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{json.dumps(str(name))}:{_to_json(item, name)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(_to_json(item, key) for item in value) + "]"
    return json.dumps(value)
