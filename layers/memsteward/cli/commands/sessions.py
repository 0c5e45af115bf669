"""`memsteward sessions` and `memsteward episodes`."""

from typing import Annotated

import typer

from memsteward.cli import output
from memsteward.cli.options import AsJson, User, Yes, connect
from memsteward.cli.transcript import turn_text
from memsteward.models.forgetting import Cascade
from memsteward.models.overview import DrawnSource

_OUTCOMES = {
    "forgotten": "be forgotten",
    "reverted": "go back to what it said before",
    "kept": "stay, without what came from this session",
}

sessions = typer.Typer(help="Read, archive and delete a user's sessions.", no_args_is_help=True)
episodes = typer.Typer(help="List and delete a user's archived conversations.", no_args_is_help=True)


@sessions.command("list")
def list_sessions(user: User = None, as_json: AsJson = False) -> None:
    """List sessions, the most recently changed first."""
    client = connect(user, personal=True)
    found = sorted(client.paginate(client.list_sessions), key=lambda session: session.updated_at, reverse=True)
    rows = ((s.id, output.brief(s.goal), s.turn_count, s.updated_at, s.expires_at) for s in found)
    output.print_list(found, as_json, ("id", "goal", "turns", "changed", "expires"), rows, "No sessions.")


@sessions.command()
def get(session_id: str, user: User = None, as_json: AsJson = False) -> None:
    """Show a session's goal, state and the memories that it used."""
    output.print_record(connect(user, personal=True).get_session(session_id), as_json)


@sessions.command()
def turns(
    session_id: str,
    user: User = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only the last few.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a session's turns, oldest first."""
    client = connect(user, personal=True)
    found = list(client.paginate(client.list_turns, session_id, last=last))
    rows = ((turn.seq, turn.role, turn_text(turn.model_dump(exclude={"seq"}))) for turn in found)
    output.print_list(found, as_json, ("seq", "role", "content"), rows, "No turns.")


def _state(source: DrawnSource) -> str | None:
    if source.state != "replaced" or source.current_version is None:
        return source.state
    return f"replaced by {source.current_version}, {output.count(source.changed_lines, 'line')} changed and not shown"


@sessions.command()
def why(session_id: str, seq: int, user: User = None, as_json: AsJson = False) -> None:
    """Show what a reply drew on, in the versions that the model saw."""
    found = connect(user, personal=True).explain_reply(session_id, seq).sources
    rows = ((s.type, s.scope, s.id, s.version, _state(s), s.text or s.title) for s in found)
    columns = ("type", "scope", "id", "version", "now", "text")
    output.print_list(found, as_json, columns, rows, "No memory was in the prompt before that turn.")


@sessions.command()
def archive(session_id: str, user: User = None, as_json: AsJson = False) -> None:
    """Make a session's turns searchable, as the episode of the same id."""
    archived = connect(user, personal=True).archive_session(session_id)
    output.report(archived, as_json, f"Archived {output.count(archived.added, 'new turn')}.")


@sessions.command()
def delete(
    session_id: str,
    user: User = None,
    cascade: Annotated[bool, typer.Option("--cascade", help="Also the memories made from it.")] = False,
    keep_archive: Annotated[bool, typer.Option("--keep-archive", help="Leave its episode to be found.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what --cascade would remove, and stop.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a session, with its turns, summary, scratchpad and episode."""
    if dry_run and not cascade:
        raise typer.BadParameter("It lists what a cascade would remove, so add --cascade.", param_hint="--dry-run")
    client = connect(user, personal=True)
    # This also finds what is left of a session that has expired.
    reach = client.preview_cascade(session_id)
    if keep_archive:
        reach.episode_turns = 0
    if dry_run:
        output.report(reach, as_json, _would_remove(reach))
        return
    held = output.count(reach.turns, "turn")
    if reach.episode_turns:
        held += f", {output.count(reach.episode_turns, 'archived turn')}"
    output.confirm(f"Delete {session_id} ({held}){' and all that was made from it' if cascade else ''}?", yes)
    client.delete_session(session_id, cascade=cascade, keep_archive=keep_archive)
    output.report({"deleted": session_id}, as_json, f"Deleted {session_id}.")


def _would_remove(reach: Cascade) -> str:
    counts = {"turn": reach.turns, "archived turn": reach.episode_turns, "proposal": len(reach.proposal_ids)}
    lines = [f"This would remove {', '.join(output.count(number, noun) for noun, number in counts.items())}."]
    entries = (entry for entry in reach.notebook_entries if entry.removed)
    lines += [f"Entry {entry.key} would leave the notebook of {entry.project}." for entry in entries]
    return "\n".join(lines + [f"Memory {memory.key} would {_OUTCOMES[memory.outcome]}." for memory in reach.memories])


@episodes.command("list")
def list_episodes(user: User = None, as_json: AsJson = False) -> None:
    """List episodes, the most recently changed first."""
    client = connect(user, personal=True)
    found = sorted(client.paginate(client.list_episodes), key=lambda episode: episode.updated_at, reverse=True)
    rows = ((e.id, e.turn_count, e.updated_at, e.expires_at) for e in found)
    output.print_list(found, as_json, ("id", "turns", "changed", "expires"), rows, "No episodes.")


@episodes.command("delete")
def delete_episode(episode_id: str, user: User = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an episode. Its session stays."""
    client = connect(user, personal=True)
    output.confirm(f"Delete {episode_id} ({output.count(client.get_episode(episode_id).turn_count, 'turn')})?", yes)
    client.delete_episode(episode_id)
    output.report({"deleted": episode_id}, as_json, f"Deleted {episode_id}.")


@episodes.command()
def withhold(episode_id: str, seqs: list[int], user: User = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Keep archived turns out of search, contexts, summaries and learning for good."""
    turns = output.count(len(set(seqs)), "turn")
    output.confirm(f"Withhold {turns} of {episode_id} for good?", yes)
    connect(user, personal=True).withhold_turns(episode_id, seqs)
    output.report({"withheld": seqs}, as_json, f"Withheld {turns} of {episode_id}.")
