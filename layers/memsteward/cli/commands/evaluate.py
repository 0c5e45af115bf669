"""`memsteward eval`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, User, connect
from memsteward.environment.locations import DEFAULT_EMBEDDER
from memsteward.errors import InvalidRequestError


def evaluate(
    file: Annotated[
        Path | None, typer.Argument(help="JSON or JSON Lines: questions, and perhaps the data to search.")
    ] = None,
    user: User = None,
    limit: Annotated[int, typer.Option(min=1, max=100, help="How many hits of a search count.")] = 10,
    budget: Annotated[
        list[int] | None, typer.Option(min=1, help="In tokens; 2000 and 8000 by default. Repeatable.")
    ] = None,
    embedder: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_EMBEDDER", help="As for `serve`. Only for stories, or a file with data.")
    ] = DEFAULT_EMBEDDER,
    stories: Annotated[
        Path | None, typer.Option(help="Measure learning instead, on a file of stories or on the `builtin` ones.")
    ] = None,
    language_model: Annotated[
        str, typer.Option(envvar="MEMSTEWARD_LANGUAGE_MODEL", help="As for `serve`. Only for stories.")
    ] = "none",
    language_model_url: Annotated[str | None, typer.Option(help="As for `serve`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how much of what your questions need is found by a search, and reaches a context.

    A file with data is loaded into a temporary folder. Otherwise the server is asked, and nothing is written.

    A question has a `query`, and expects `memories` (keys), `evidence` (session ids with `seq`), `relevant` (documents'
    ids), `phrases` (text from anywhere, ignoring case and spacing) or `nothing`. Each `kind` gets its own column.
    `user`, `groups`, `project`, `filter` and `timezone` are as for a search, and other fields are ignored. For several
    users, give an array of sets; all share the documents.

    Each share is a mean over the questions. An id that does not exist counts as missing, and a turn or a document
    counts even if only a part of it is there. With `--json`, `recall` and `mrr` describe the search, and `contexts`
    gives `recall`, `tokens` and `left_empty` for each budget. If the embedder or the document index is unavailable,
    the command stops with exit code 7.

    With `--stories`, your language model learns from each story in a temporary folder, and the command says which
    stories end right. With `--json`, `results` also has each one's memories, waiting proposals and context. A model
    that keeps failing stops the command with exit code 7.

    A story is played on a moving clock with `learning.approve=stated`. Its `question` is then asked in a new session
    with 8,000 tokens, at `asked_at` or once the last session is learnt. `memories`, `user` and `learning` give what is
    known beforehand, the user's id and the tenant's settings. Each `category` gets its own row, and `right_end_state`
    is a note. `most_memories` limits the active memories. The other checks are lists of regular expressions, which
    ignore case:

    - `want`, `ban`: an active memory must match, or none may.
    - `waits`: a pending proposal must match.
    - `ctx`, `ctx_ban`: an unmarked text in the context must match, or nothing there may.
    - `stale`, `unmarked`: a text that matches must be marked as superseded or in doubt, or must not be.
    """
    if stories and not file:
        chosen = {"embedder": embedder, "language_model": language_model, "language_model_url": language_model_url}
        _evaluate_stories(stories, {name: value for name, value in chosen.items() if value}, as_json)
    elif file and not stories:
        _evaluate_questions(file, user, limit, sorted(set(budget or (2000, 8000))), embedder, as_json)
    else:
        raise InvalidRequestError("Give either a file of questions, or --stories.")


def _evaluate_stories(file: Path, chosen: dict[str, str], as_json: bool) -> None:
    from memsteward.cli.stories import report
    from memsteward.cli.stories.file import BUILTIN, read_stories
    from memsteward.runtime.settings import Settings
    from memsteward.runtime.wiring import open_models

    stories = read_stories(BUILTIN if str(file) == "builtin" else file)
    embedder, model = open_models(Settings.from_environment().model_copy(update=chosen))
    if model is None:
        raise InvalidRequestError("Name the model to measure, as in --language-model openai:qwen3.")
    if embedder:
        # A model that cannot be loaded should fail before the language model has been paid for.
        embedder.embed(["ready"], "query")
    with output.remarking_if_slow(f"Playing {len(stories)} stories, with a few model calls for each..."):
        measured = report.measure(stories, model, embedder)
    output.print_record(measured, as_json, report.print_report)


def _evaluate_questions(
    file: Path, user: str | None, limit: int, budgets: list[int], embedder: str, as_json: bool
) -> None:
    from memsteward.cli import evaluation
    from memsteward.cli.evaluation_file import read_sets

    sets = read_sets(file, user)
    has_data = any(each.has_data for each in sets)
    if has_data:
        from memsteward.cli.evaluation_data import loaded

    with loaded(sets, embedder) if has_data else nullcontext(connect) as open_client:
        outcomes = evaluation.ask_all(open_client, sets, limit, budgets)
    output.print_record(evaluation.measure(outcomes, limit), as_json, evaluation.print_report)
