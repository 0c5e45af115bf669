"""Whether a call comes from a run, and whether that takes place inside a tool of another.

The SDK opens a span for each tool even while tracing is off, but such a span does not know its parent. So each new
span is noted here if it is a tool's or opens inside one.
"""

from typing import Any
from weakref import WeakSet

from agents import AgentSpanData, FunctionSpanData, Span, get_current_span
from agents.tracing import TaskSpanData, TurnSpanData, get_trace_provider

_inside_tool: WeakSet[Span[Any]] = WeakSet()
_watched: WeakSet[object] = WeakSet()


def is_in_run() -> bool:
    span = get_current_span()
    return span is not None and isinstance(span.span_data, TaskSpanData | AgentSpanData | TurnSpanData)


def is_inside_tool() -> bool:
    span = get_current_span()
    return span is not None and (isinstance(span.span_data, FunctionSpanData) or span in _inside_tool)


def watch_spans() -> None:
    provider: Any = get_trace_provider()
    if provider in _watched:
        return
    create_span = provider.create_span

    def create_and_note(*arguments: Any, **options: Any) -> Any:
        span = create_span(*arguments, **options)
        if is_inside_tool():
            _inside_tool.add(span)
        return span

    provider.create_span = create_and_note
    _watched.add(provider)
