"""A guarded tool for LangChain and LangGraph."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from . import AsyncGate, CountersignError, Gate, GuardOptions, guard


def guarded_tool(
    gate: Gate | AsyncGate | None = None,
    *,
    tool_options: Mapping[str, Any] | None = None,
    **options: Unpack[GuardOptions],
) -> Callable[[Callable[..., Any]], BaseTool]:
    """Use it in place of `@tool`. `tool_options` go to `StructuredTool.from_function`.

    A call that does not pay becomes a tool message with the status `error`. The gate is asked inside the tool, so
    a node that is run again after an interrupt or a retry asks again, and is blocked if the refund was paid.
    """
    settings = {"handle_tool_error": True, **(tool_options or {})}

    def decorate(function: Callable[..., Any]) -> BaseTool:
        guarded = guard(gate, **options)(function)

        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            with _telling_the_model():
                return guarded(*args, **kwargs)

        @functools.wraps(function)
        async def run_async(*args: Any, **kwargs: Any) -> Any:
            with _telling_the_model():
                return await guarded(*args, **kwargs)

        if inspect.iscoroutinefunction(function):
            return StructuredTool.from_function(coroutine=run_async, **settings)
        return StructuredTool.from_function(run, **settings)

    return decorate


@contextmanager
def _telling_the_model() -> Iterator[None]:
    """Any error but a ToolException would end the agent's run."""
    try:
        yield
    except CountersignError as error:
        raise ToolException(str(error)) from error
