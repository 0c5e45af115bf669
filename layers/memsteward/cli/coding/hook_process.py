"""A hook's process: JSON in and out. It is on the path of every request and reply, and its time is mostly imports."""

import gc
import json
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memsteward.cli.coding.workplace import Choices

_NAMES = ("start", "prompt", "reply", "stop")
# The variables that stand for a hook's options.
_OPTIONS = ("MEMSTEWARD_PROJECT", "MEMSTEWARD_NOTEBOOK_SCOPE", "MEMSTEWARD_USER")


def start_lean() -> None:
    """Garbage collection, threads, plugins and httpx's own command line would only cost time."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def answer(name: str, chosen: "Choices", cursor: bool, **options: Any) -> None:
    """Whatever goes wrong becomes a warning to the person, and never stands in the agent's way."""
    from memsteward.cli.coding import hooks
    from memsteward.cli.coding.binding import binding_of
    from memsteward.cli.coding.events import Event
    from memsteward.cli.coding.workplace import Workplace
    from memsteward.errors import MemstewardError, UserRequiredError

    event, result, trouble = Event({}), {}, None
    try:
        event = Event.parse(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        # Cursor also runs Claude Code's hooks, and one set is enough.
        is_twin = event.is_cursor and not cursor and "cursor" in binding_of(event.folder).agents
        if not is_twin:
            place = Workplace.open(event.folder, chosen, for_hook=True)
            result = getattr(hooks, f"on_{name}")(place, event, **options)
    except UserRequiredError:
        trouble = "Run `memsteward setup`, or give its hook --user or --scope project."
    except (MemstewardError, OSError) as error:
        trouble = str(error)
    except Exception as error:
        trouble = f"It failed with {type(error).__name__}. Run `memsteward doctor`."
    if trouble:
        from memsteward.cli import output

        output.warn(f"memsteward was skipped. {trouble}")
        result = event.warning(f"memsteward was skipped. {trouble}")
    if name == "prompt" and event.is_cursor:
        result = {"continue": True, **result}
    if result:
        print(json.dumps(result))


def answer_if_plain(words: list[str]) -> bool:
    """A hook as the set-up writes it has no options to parse, and so need not load the parser."""
    is_hook = words[:3] in [["notebook", "hook", name] for name in _NAMES]
    if not is_hook or words[3:] not in ([], ["--cursor"]) or any(map(os.environ.get, _OPTIONS)):
        return False
    start_lean()
    from memsteward.cli import connection
    from memsteward.cli.coding.workplace import Choices

    with connection.OPENED:
        answer(words[2], Choices(), cursor="--cursor" in words)
    return True
