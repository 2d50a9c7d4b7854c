"""A guarded tool for the OpenAI Agents SDK."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from agents import FunctionTool, RunContextWrapper, default_tool_error_function, function_tool

from . import AsyncGate, CountersignError, Gate, GuardOptions, guard


def guarded_tool(
    gate: Gate | AsyncGate | None = None,
    *,
    tool_options: Mapping[str, Any] | None = None,
    **options: Unpack[GuardOptions],
) -> Callable[[Callable[..., Any]], FunctionTool]:
    """Use it in place of `@function_tool`, whose arguments go in `tool_options`.

    The gate is asked inside the tool. The SDK may run a guardrail or an approval hook twice, or run it and then not
    call the tool, so money reserved there could stay reserved.
    """
    guarded = guard(gate, **options)
    settings = dict(tool_options or {})
    describe_other = settings.pop("failure_error_function", default_tool_error_function)

    def describe(context: RunContextWrapper[Any], error: Exception) -> Any:
        # The SDK hides an error's text from the model, which needs the reason and what to do next.
        if isinstance(error, CountersignError):
            return str(error)
        if describe_other is None:
            raise error
        return describe_other(context, error)

    return lambda function: function_tool(guarded(function), failure_error_function=describe, **settings)
