"""Asking a question as an agent would, and scoring and showing what comes back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

from memsteward.cli import output
from memsteward.cli.evaluation_file import Question, QuestionSet
from memsteward.client import Memsteward
from memsteward.errors import UnavailableError
from memsteward.models.retrieval import Context, Hit, Used

Connect = Callable[[str | None, list[str] | None], Memsteward]
_MOST_MISSES_SHOWN = 10


class Expected(NamedTuple):
    type: str
    id: str
    seq: int | None = None

    def __str__(self) -> str:
        return f"{self.type} {self.id}" + (f" turn {self.seq}" if self.seq else "")

    def is_in(self, things: Iterable[Hit | Used], text: str) -> bool:
        if self.type == "phrase":
            return _comparable(self.id) in _comparable(text)
        return any((thing.type, thing.id, thing.seq) == self for thing in things)


class Packed(NamedTuple):
    recall: float
    tokens: int
    missing: list[str]
    # Whether the query brought nothing into the context.
    empty: bool


class Outcome(NamedTuple):
    question: Question
    recall: float
    reciprocal_rank: float
    contexts: dict[int, Packed]


def _comparable(text: str) -> str:
    """A context indents a text's further lines and escapes its `<`."""
    return " ".join(text.replace("&lt;", "<").casefold().split())


def _expected(question: Question) -> list[Expected]:
    listed = [
        *(Expected("episode", session, seq) for session, seq in question.evidence),
        *(Expected("document", name) for name in question.relevant),
        *(Expected("memory", key) for key in question.memories),
        *(Expected("phrase", phrase) for phrase in question.phrases),
    ]
    return list(dict.fromkeys(listed))


def require_whole(degraded: Sequence[str]) -> None:
    if degraded:
        raise UnavailableError(f"The figures would be wrong, because this is unavailable: {', '.join(degraded)}.")


def _packed(context: Context, expected: Sequence[Expected]) -> Packed:
    require_whole(context.degraded)
    missing = [str(each) for each in expected if not each.is_in(context.used, f"{context.system}\n{context.retrieved}")]
    empty = not any(used.reason == "matched" for used in context.used)
    return Packed(1 - len(missing) / max(1, len(expected)), context.tokens, missing, empty)


def _ask(client: Memsteward, question: Question, limit: int, budgets: Sequence[int]) -> Outcome:
    expected, options = _expected(question), question.model_dump(include={"query", "project", "filter", "timezone"})
    result = client.search(limit=limit, **options)
    require_whole(result.degraded)
    found = [{each for each in expected if each.is_in([hit], hit.text)} for hit in result.items]
    return Outcome(
        question,
        recall=len(set().union(*found)) / max(1, len(expected)),
        reciprocal_rank=next((1 / place for place, held in enumerate(found, 1) if held), 0),
        contexts={budget: _packed(client.context(budget, **options), expected) for budget in budgets},
    )


def ask_all(connect: Connect, sets: Sequence[QuestionSet], limit: int, budgets: Sequence[int]) -> list[Outcome]:
    client = cache(lambda user, groups: connect(user, list(groups)))
    questions = [question for each in sets for question in each.questions]
    return [_ask(client(each.user, tuple(each.groups or ())), each, limit, budgets) for each in questions]


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return round(fmean(listed), 4) if listed else None


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Shares from 0 to 1. One that no question bears on is None."""
    answerable = [outcome for outcome in outcomes if not outcome.question.nothing]
    unrelated = [outcome for outcome in outcomes if outcome.question.nothing]
    return {
        "questions": len(outcomes),
        "recall": _mean(outcome.recall for outcome in answerable),
        "mrr": _mean(outcome.reciprocal_rank for outcome in answerable),
        "contexts": [
            {
                "budget": budget,
                "recall": _mean(outcome.contexts[budget].recall for outcome in answerable),
                "tokens": _mean(outcome.contexts[budget].tokens for outcome in outcomes),
                "left_empty": _mean(outcome.contexts[budget].empty for outcome in unrelated),
            }
            for budget in outcomes[0].contexts
        ],
    }


def _misses(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The questions whose largest context lacks something, or holds something although it should not."""
    largest = [(outcome.question, outcome.contexts[max(outcome.contexts)]) for outcome in outcomes]
    return [
        {"query": question.query, "user": question.user, "missing": packed.missing}
        for question, packed in largest
        if packed.missing or (question.nothing and not packed.empty)
    ]


def measure(outcomes: Sequence[Outcome], limit: int) -> dict[str, Any]:
    kinds = dict.fromkeys(outcome.question.kind for outcome in outcomes if outcome.question.kind is not None)
    by_kind = {str(kind): _figures([each for each in outcomes if each.question.kind == kind]) for kind in kinds}
    return {"limit": limit, **_figures(outcomes), "kinds": by_kind, "misses": _misses(outcomes)}


def _cells(figures: dict[str, Any], limit: int) -> Iterator[tuple[str, str]]:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    yield "Questions", str(figures["questions"])
    yield f"Found in the top {limit}", share(figures["recall"])
    yield "Mean reciprocal rank", "-" if figures["mrr"] is None else f"{figures['mrr']:.3f}"
    for context in figures["contexts"]:
        yield f"In a context of {context['budget']:,}", share(context["recall"])
        yield "  tokens used", f"{context['tokens']:,.0f}"
        yield "  rightly left empty", share(context["left_empty"])


def print_report(report: dict[str, Any]) -> None:
    columns = [list(_cells(figures, report["limit"])) for figures in (report, *report["kinds"].values())]
    rows = [[cells[0][0], *(value for _, value in cells)] for cells in zip(*columns, strict=True)]
    output.print_table(("measure", "all", *report["kinds"]), (row for row in rows if row[1] != "-"))
    if misses := report["misses"]:
        output.say()
        shown = (
            (output.brief(miss["query"], 70), output.brief(", ".join(miss["missing"])) or "(it should be empty)")
            for miss in misses[:_MOST_MISSES_SHOWN]
        )
        output.print_table(("question", "missing from the context"), shown)
    if len(misses) > _MOST_MISSES_SHOWN:
        output.warn(f"{len(misses) - _MOST_MISSES_SHOWN} more are listed with --json.")
