"""The official Python client through the proxy, in both kinds of revision and to both kinds of server."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, TextContent


async def agree(context: object, params: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"sure": True})


async def call(client: Client, tool: str, **arguments: object) -> tuple[bool, str]:
    result = await client.call_tool(tool, arguments)
    return result.is_error, "".join(block.text for block in result.content if isinstance(block, TextContent))


async def check(mode: str, revision: str, server: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        words = ["mcp", "--tools", "stripe", "--store", f"{folder}/gate.db", *server]
        proxy = StdioServerParameters(command=os.environ["COUNTERSIGN"], args=words)
        async with Client(proxy, mode=mode, elicitation_callback=agree) as client:
            assert client.protocol_version == revision, client.protocol_version
            for amount, is_blocked, said in [
                (25000, True, "approval_missing"),
                (4000, False, "succeeded"),
                (4000, True, "already_paid"),
            ]:
                is_error, text = await call(client, "create_refund", payment_intent="pi", amount=amount)
                assert is_error == is_blocked and said in text, text
            assert await call(client, "list_refunds") == (False, "[4000]")
    print(f"The Python client works in revision {revision}, with {server[0]}.")


for server in [
    ["--", sys.executable, str(Path(__file__).with_name("server.py"))],
    ["--upstream", os.environ["SERVER"]],
]:
    asyncio.run(check("auto", "2026-07-28", server))
    asyncio.run(check("legacy", "2025-11-25", server))
