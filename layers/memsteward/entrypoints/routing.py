"""Finding the route of a method and a path, for every way in."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from memsteward.routes import Route

# An id with any other character goes in a path as ~ and its base64url.
_ID_SEGMENT = r"[-._~()'!*:@,;=+&$%<> \[\]{}|^\w]+"


class Match(NamedTuple):
    route: Route
    parameters: dict[str, str]


class Router:
    def __init__(self, routes: Iterable[Route], segment: str = _ID_SEGMENT) -> None:
        """`segment` is the pattern of a parameter. If two routes fit a path, the earlier one is taken."""
        self._routes = [(route, route.path.partition("{")[0]) for route in routes]
        self._segment = segment

    def match(self, method: str, path: str) -> Match | None:
        for route, start in self._routes:
            if route.method != method or not path.startswith(start):
                continue
            found = _pattern(route.path, self._segment).fullmatch(path)
            if found:
                return Match(route, found.groupdict())
        return None


# Compiled on first use, because a short process meets few of the routes.
@cache
def _pattern(template: str, segment: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\{(\w+)\\}", lambda name: f"(?P<{name[1]}>{segment})", re.escape(template)))
