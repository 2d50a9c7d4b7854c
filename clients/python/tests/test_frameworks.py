"""The real frameworks, each with a scripted model that calls the refund tool once a turn."""

import asyncio
from collections.abc import Callable
from typing import Any, Self

import pytest
from agents import Agent, RunConfig, Runner, ToolCallOutputItem
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from support import LARGE_TICKET, Shop

from countersign import Gate, Paid, langchain, openai_agents

ARGUMENTS = {"order": "ORD-1", "amount": "400.00"}

Turn = Callable[[Gate, Callable[..., Any]], str]


def openai_agents_turn(gate: Gate, function: Callable[..., Any]) -> str:
    tool = openai_agents.guarded_tool(gate, currency="USD", tool_options={"name_override": "refund"})(function)
    assert list(tool.params_json_schema["properties"]) == list(ARGUMENTS)
    model = ScriptedModel([[function_call("refund", ARGUMENTS, call_id="call_1")], [assistant_message("Done.")]])
    agent = Agent[None](name="support", model=model, tools=[tool])
    result = asyncio.run(Runner.run(agent, "Refund me.", run_config=RunConfig(tracing_disabled=True)))
    (output,) = (item.output for item in result.new_items if isinstance(item, ToolCallOutputItem))
    return str(output)


class ScriptedChat(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


def langchain_turn(gate: Gate, function: Callable[..., Any]) -> str:
    tool = langchain.guarded_tool(gate, currency="USD", tool_options={"name": "refund"})(function)
    assert list(tool.args) == list(ARGUMENTS)
    call = AIMessage("", tool_calls=[{"name": "refund", "args": ARGUMENTS, "id": "call_1"}])
    agent = create_agent(ScriptedChat(messages=iter([call, AIMessage("Done.")])), [tool])
    message = asyncio.run(agent.ainvoke({"messages": [HumanMessage("Refund me.")]}))["messages"][-2]
    assert (message.status == "success") == ("re_1" in message.content)
    return str(message.content)


@pytest.mark.parametrize("turn", [openai_agents_turn, langchain_turn])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_refund_is_blocked_approved_and_paid_once(shop: Shop, turn: Turn, is_async: bool) -> None:
    def refund(order: str, amount: str) -> Paid:
        """Refund an order."""
        return shop.pay(order, amount)

    async def refund_async(order: str, amount: str) -> Paid:
        """Refund an order."""
        return shop.pay(order, amount)

    function = refund_async if is_async else refund
    assert "A person must approve it" in turn(shop.gate, function)
    assert not shop.paid
    shop.review(LARGE_TICKET)
    assert "re_1" in turn(shop.gate, function)
    assert "made earlier" in turn(shop.gate, function)
    assert (shop.paid, shop.status(LARGE_TICKET)) == (["400.00"], "paid")


@pytest.mark.parametrize("turn", [openai_agents_turn, langchain_turn])
def test_the_model_learns_of_an_unknown_outcome_and_not_the_error(shop: Shop, turn: Turn) -> None:
    def refund(order: str, amount: str) -> Paid:
        """Refund an order."""
        raise TimeoutError("secret key")

    turn(shop.gate, refund)
    shop.review(LARGE_TICKET)
    said = turn(shop.gate, refund)
    assert "not known whether" in said and "secret" not in said
    assert shop.status(LARGE_TICKET) == "outcome_unknown"
