"""Writes docs/reference/ from the code. To change a page, change its docstring or comment, then `make reference`."""

from collections.abc import Callable, Iterator

from scripts.reference import commands, deployment, http, limits, python, settings

_NOTICE = "<!-- Written by `make reference` from the code. Do not edit. -->"
# Each gives its page's blocks in order.
PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "routes.md": http.routes,
    "models.md": http.models,
    "python.md": python.page,
    "tools.md": http.tools,
    "commands.md": commands.page,
    "settings.md": settings.tenant,
    "environment.md": settings.environment,
    "cdk.md": deployment.options,
    "alarms.md": deployment.alarms,
    "limits.md": limits.page,
}


def render(name: str) -> str:
    return "\n\n".join(filter(None, (_NOTICE, *PAGES[name]()))) + "\n"
