"""An imitation of Stripe's server, on the official SDK. It asks the user to confirm each refund.

It serves stdio or, given `http`, a free port on loopback, whose URL it prints.
"""

import json
import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("imitation", log_level="WARNING")
refunds: list[int] = []


class Confirmation(BaseModel):
    sure: bool


def confirm() -> Elicit[Confirmation]:
    return Elicit("Refund it?", Confirmation)


@server.tool()
def create_refund(payment_intent: str, amount: int, answer: Annotated[Confirmation, Resolve(confirm)]) -> str:
    refunds.append(amount)
    return json.dumps({"id": f"re_{payment_intent}_{len(refunds)}", "status": "succeeded", "amount": amount})


@server.tool()
def list_refunds() -> str:
    """Gives the amounts that were refunded since it was last called."""
    listed = json.dumps(refunds)
    refunds.clear()
    return listed


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="warning")).run([listener])
else:
    server.run()
