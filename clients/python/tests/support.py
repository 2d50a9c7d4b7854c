import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from countersign import Blocked, EmbeddedGate, Paid

SMALL_TICKET = "ORD-1-40.00-USD"
LARGE_TICKET = "ORD-1-400.00-USD"


class Shop:
    """A real gate, and a provider that pays whatever it is told to."""

    def __init__(self, embedded: EmbeddedGate) -> None:
        self.embedded, self.gate = embedded, embedded.agent("support-agent")
        self.paid: list[str | None] = []

    def pay(self, order: str, amount: str | None = None, currency: str = "USD", ticket: str | None = None) -> Paid:
        self.paid.append(amount)
        return Paid(f"re_{len(self.paid)}")

    def review(self, ticket: str, kind: str = "approval.granted", **more: str) -> None:
        payload = {"ticket": ticket, "reviewer": "manager-1", "role": "manager", **more}
        assert not self.embedded.reviewer("manager-1", "manager").observe(kind, payload).warnings

    def state(self, kind: str, **payload: str) -> None:
        self.embedded.client(kind).observe(kind, payload)

    def status(self, ticket: str) -> str | None:
        standing = self.gate.ticket(ticket)
        return standing.status if standing else None


@contextmanager
def blocked(*reasons: str) -> Iterator[None]:
    with pytest.raises(Blocked) as raised:
        yield
    assert tuple(reason.reason for reason in raised.value.reasons) == reasons


@contextmanager
def relay(url: str, loses: Callable[[bytes], bool]) -> Iterator[str]:
    """A relay to the gate. `loses` sees each request's body once the gate has answered, and may drop that answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection(url.removeprefix("http://"))) as gate:
                gate.request(self.command, self.path, body, dict(self.headers))
                answer = gate.getresponse()
                said = answer.read()
            if not loses(body):
                self.send_response_only(answer.status)
                self.end_headers()
                self.wfile.write(said)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
