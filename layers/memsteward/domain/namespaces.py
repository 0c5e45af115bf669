"""AgentCore's namespaces: filling a template in, and telling from a namespace whose it is."""

import re
from collections.abc import Iterable, Mapping

from memsteward.errors import InvalidRequestError

ACTOR, SESSION, STRATEGY = "{actorId}", "{sessionId}", "{memoryStrategyId}"
# Where no strategy's template says whose a namespace is, the segment after one of these words does.
OWNER_WORDS = ("actor", "actors", "user", "users")
_VARIABLE = re.compile(r"{[^{}]*}")
# An actor's id may hold slashes. This many of its segments are looked for.
_ACTOR_SEGMENTS = 4


def segments(namespace: str) -> list[str]:
    """Clients differ on the slashes at both ends, so those do not count."""
    return [segment for segment in namespace.split("/") if segment]


def check_template(template: str, *, per_session: bool) -> None:
    if unknown := set(_VARIABLE.findall(template)) - {ACTOR, SESSION, STRATEGY}:
        raise InvalidRequestError(f"A namespace can hold only {ACTOR}, {SESSION} and {STRATEGY}, not {min(unknown)}.")
    if ACTOR not in template:
        raise InvalidRequestError(f"A namespace must hold {ACTOR}, because every record belongs to one user.")
    if per_session and SESSION not in template:
        raise InvalidRequestError(f"A summary's namespace must hold {SESSION}.")


def fill(template: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda variable: values.get(variable[0], variable[0]), template)


def selects(asked: str, namespace: str, *, subtree: bool) -> bool:
    """Whole segments are compared, so that `/facts/ada` does not select `/facts/adam`."""
    wanted, held = segments(asked), segments(namespace)
    return (held[: len(wanted)] if subtree else held) == wanted


def _pattern(template_part: str) -> str:
    return "[^/]+".join(map(re.escape, template_part.split(SESSION)))


def actors_under(template: str, namespace: str) -> list[str]:
    before, _, after = "/".join(segments(template)).partition(ACTOR)
    start = re.match(_pattern(before), path := "/".join(segments(namespace)))
    rest = path[start.end() :].split("/") if start else []
    # The template may put more after the id in the same segment, as `{actorId}-notes` does.
    actor = re.compile(f"(.+){_pattern(after.partition('/')[0])}")
    runs = ("/".join(rest[:length]) for length in range(1, min(len(rest), _ACTOR_SEGMENTS) + 1))
    return [found[1] for run in runs if (found := actor.fullmatch(run))]


def possible_actors(namespace: str, templates: Iterable[str]) -> list[str]:
    """Whose a namespace may be, shortest id first. The templates' strategy ids must have been filled in."""
    # The template that fixes most of the path before the actor's id describes the namespace best.
    for template in sorted(templates, key=lambda template: -template.index(ACTOR)):
        if actors := actors_under(template, namespace):
            return actors
    path = segments(namespace)
    for place, word in enumerate(path):
        if word in OWNER_WORDS:
            return actors_under(ACTOR, "/".join(path[place + 1 :]))
    return []


def may_select(asked: str, template: str) -> bool:
    """Whether the namespace of any session could be `asked`, or lie under it."""
    pairs = zip(segments(asked), segments(template), strict=False)
    return all(re.fullmatch(_pattern(held), wanted) for wanted, held in pairs)
