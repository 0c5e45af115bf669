"""`memsteward forget` and `memsteward withheld`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, User, Yes, connect
from memsteward.models.forgetting import Withheld, Withholding

withheld = typer.Typer(help="List, restore and delete what is withheld from models.", no_args_is_help=True)


def _where(entry: Withheld) -> str:
    if entry.type == "turn":
        return f"{entry.session_id} #{entry.seq}"
    address = filter(None, [entry.session_id, entry.project, *(entry.namespace or ()), entry.key])
    return f"{entry.type.replace('_', ' ')} {'/'.join(address)}"


def describe(outcome: Withholding) -> list[str]:
    """The lines that tell a person what a forget did, and what it left."""
    lines = [f"Withheld {_where(each)} ({each.evidence}): {output.brief(each.text)}" for each in outcome.withheld]
    lines += [f"In doubt, memory {each.key}: {output.brief(each.text)}" for each in outcome.still_remembered]
    lines += [f"In doubt, {each.episode_id} #{each.seq}: {output.brief(each.text)}" for each in outcome.still_said]
    if outcome.still_said:
        lines.append("To withhold a turn that is in doubt, run `memsteward episodes withhold EPISODE SEQ...`.")
    if outcome.judging:
        lines.append("The language model is still checking. See `memsteward withheld list` in a moment.")
    return lines


def forget(
    about: Annotated[str | None, typer.Argument(help="What to forget, as a statement.")] = None,
    phrase: Annotated[list[str] | None, typer.Option(help="Exact words to withhold for good. Repeat for more.")] = None,
    user: User = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Withhold something that a user said from search, contexts, summaries and learning."""
    if not (about or phrase):
        raise typer.BadParameter("Say what to forget, or give --phrase.")
    if phrase:
        output.confirm(f"Withhold every sentence with {output.count(len(phrase), 'phrase')} for good?", yes)
    outcome = connect(user, personal=True).forget(about, phrases=phrase)
    opening = [] if outcome.withheld else ["Nothing that says this was found."]
    output.report(outcome, as_json, "\n".join([*opening, *describe(outcome)]))


@withheld.command("list")
def list_withheld(user: User = None, as_json: AsJson = False) -> None:
    """List the sentences and memories that no model is shown."""
    client = connect(user, personal=True)
    found = list(client.paginate(client.list_withheld))
    lines = []
    for each in found:
        lines.append(f"{each.id}  {_where(each)}  {each.evidence}{', restorable' if each.restorable else ''}")
        lines.append(f"  {output.brief(each.text)}")
    output.report(found, as_json, "\n".join(lines) or "Nothing is withheld.")


@withheld.command()
def restore(withheld_id: str, user: User = None, as_json: AsJson = False) -> None:
    """Serve again what was withheld on a guess."""
    connect(user, personal=True).restore_withheld(withheld_id)
    output.report({"restored": withheld_id}, as_json, "Restored.")


@withheld.command()
def delete(withheld_id: str, user: User = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete the turn that holds a withheld sentence, from its session and from the archive."""
    output.confirm("Delete the whole turn that holds this sentence?", yes)
    connect(user, personal=True).delete_withheld(withheld_id)
    output.report({"deleted": withheld_id}, as_json, "Deleted.")
