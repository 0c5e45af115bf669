"""Turns, hits and contexts as a person reads them."""

from collections.abc import Iterable, Mapping
from typing import Any

from memsteward.cli import output
from memsteward.models.retrieval import Context, Explanation, Hit
from memsteward.models.turn_forms import is_item
from memsteward.providers.messages import role_of
from memsteward.providers.provider_form import provider_form


def _block_text(block: Mapping[str, Any]) -> str:
    text = block.get("text")
    return text if isinstance(text, str) else output.brief(block, 200)


def turn_text(turn: Mapping[str, Any]) -> str:
    """All of its text, and the start of each tool call and attachment."""
    if is_item(turn):
        return _block_text(provider_form(turn))
    content = turn.get("content") or []
    blocks = [{"text": content}] if isinstance(content, str) else content
    return "\n".join(map(_block_text, [*blocks, *(turn.get("tool_calls") or ())]))


def _origin(hit: Hit) -> str:
    detail = hit.section or hit.scope
    if hit.seq and not detail:
        detail = f"turn {hit.seq}, superseded" if hit.superseded else f"turn {hit.seq}"
    if hit.page is not None:
        place = f"page {hit.page}" if isinstance(hit.page, int) else f"sheet {hit.page}"
        detail = f"{place}, {detail}" if detail else place
    return f"{hit.id} ({detail})" if detail else hit.id


def print_hits(hits: Iterable[Hit]) -> None:
    rows = ((f"{hit.relevance:.2f}", hit.type, _origin(hit), output.brief(hit.text, 200)) for hit in hits)
    output.print_table(("relevance", "type", "from", "text"), rows, "Nothing was found.")


def print_context(packed: Context, budget: int) -> None:
    said = "\n".join(f"{role_of(message)}: {turn_text(message)}" for message in packed.messages)
    for name, text in (("SYSTEM", packed.system), ("RETRIEVED", packed.retrieved), ("MESSAGES", said)):
        if text:
            output.say(f"{name}\n{text.strip()}\n")
    rows = [(used.type, _named(used.type, used.id, used.seq), str(used.tokens), used.reason) for used in packed.used]
    rows += [(dropped.type, dropped.id, "", f"dropped: {dropped.reason}") for dropped in packed.dropped]
    output.print_table(("source", "id", "tokens", "why"), rows, "Nothing was found for this context.")
    output.say(f"\n{packed.tokens} of {budget} tokens.")
    if packed.explanation:
        _print_explanation(packed.explanation)


def _named(kind: str, name: str | None, seq: int | None) -> str:
    return f"{name} (turn {seq})" if kind == "episode" and seq else name or "all"


def _print_explanation(explanation: Explanation) -> None:
    output.say(f"\nNOT RECALLED for {output.brief(explanation.query, 200)!r}, floor {explanation.min_relevance:g}")
    rows = [
        (
            missed.type,
            _named(missed.type, missed.id, missed.seq),
            f"expired {missed.expired_at:%Y-%m-%d}" if missed.expired_at else missed.reason,
            "" if missed.relevance is None else f"{missed.relevance:.2f}",
            output.brief(missed.text or "", 120),
        )
        for missed in explanation.not_recalled
    ]
    output.print_table(("source", "id", "why", "relevance", "text"), rows, "Nothing else matches at all.")
