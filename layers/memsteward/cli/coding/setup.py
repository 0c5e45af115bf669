"""Setting an agent up in a clone, and taking that back. Nothing is changed before the person has seen all of it."""

import json
import os
import secrets
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from memsteward.cli import connection, output
from memsteward.cli.coding import agents
from memsteward.cli.coding.binding import Binding, binding_file, binding_of
from memsteward.cli.coding.edits import Edit
from memsteward.cli.coding.names import default_project, find_notebook, project_name
from memsteward.cli.coding.repository import git, repository_of
from memsteward.cli.coding.workplace import Choices
from memsteward.client import Memsteward, credentials
from memsteward.environment.locations import is_data_folder
from memsteward.environment.private_files import make_folder, write_private
from memsteward.errors import ForbiddenError, InvalidRequestError, NotFoundError, UnavailableError, UserRequiredError
from memsteward.models.notebooks import NotebookScope

ALIAS = f"alias.{agents.NAME}"
_PURPOSES = ("memories", "episodes")


class Clone(NamedTuple):
    root: Path
    binding_file: Path

    @classmethod
    def around(cls, folder: Path) -> "Clone":
        root, file = repository_of(folder), binding_file(folder)
        if root is None or file is None or git(root, "rev-parse", "--git-dir") is None:
            raise InvalidRequestError("Run this inside a git repository that is yours, with git installed.")
        return cls(root, file)

    def show(self, edits: list[Edit]) -> None:
        for edit in edits:
            output.say(f"{edit.action} {os.path.relpath(edit.path, self.root)}:")
            for line in edit.diff():
                output.say(f"  {line}")

    def apply(self, edits: list[Edit]) -> None:
        for edit in edits:
            try:
                edit.apply(self.root)
            except OSError as error:
                raise UnavailableError(f"{edit.path} cannot be written: {error.strerror}. Run this again.") from None

    def save(self, binding: Binding) -> None:
        self.binding_file.write_text(json.dumps(asdict(binding), indent=2) + "\n")


def _default_scope(client: Memsteward, project: str, is_team: bool) -> NotebookScope:
    """A team shares its notebook with those who may reach it. Alone, a shared one is used only if it exists."""
    if not is_team:
        return "project" if find_notebook(client, project, "project") else "user"
    try:
        client.get_notebook(project, scope="project")
    except ForbiddenError:
        output.warn(f"This key cannot reach the shared notebook of {project}, so yours will be personal.")
        return "user"
    except NotFoundError:
        pass
    return "project"


def _consent_to_ask(client: Memsteward) -> list[str]:
    """Running the set-up again does not undo a withdrawal."""
    consent = client.get_consent()
    lacking = [purpose for purpose in _PURPOSES if not getattr(consent, purpose)]
    withdrawn = [purpose for purpose in lacking if any(getattr(each, purpose) is False for each in consent.history)]
    if withdrawn:
        words = " ".join(withdrawn)
        output.warn(f"Your withdrawal of consent stands. To take it back, run `memsteward consent grant {words}`.")
    return [purpose for purpose in lacking if purpose not in withdrawn]


def _save_private(file: Path, content: object) -> None:
    make_folder(file.parent)
    write_private(file, content)


def _save_server(binding: Binding, server: connection.Server) -> Binding:
    """The key lies outside the repository, where no copy or archive of the working tree takes it along."""
    url, key = credentials.resolve(*server)
    file = Path(binding.server_file or connection.data_dir(binding) / f"server-{secrets.token_hex(8)}.json")
    _save_private(file, {"url": url, "key": key})
    return replace(binding, server_file=str(file))


def _describe(
    binding: Binding, user: str | None, project: str, server: connection.Server | None, ask: list[str]
) -> None:
    whose = "your personal notebook" if binding.scope == "user" else "the shared notebook"
    output.say(f"Add the alias `git {agents.NAME}` to this clone, for: {agents.program()}")
    output.say(f"Work as {user or 'the user of the key'}, with {whose} of {project}.")
    if server:
        output.say(f"Use {server.url}, and keep its key in {binding.data_dir}, where only you can read it.")
    else:
        output.say(f"Keep the data in {binding.data_dir}.")
    output.say("Store your requests and the agent's replies, while you consent to memories or episodes.")
    if ask:
        output.say(f"Record your consent to {' and '.join(ask)}, so that later runs can recall what you said.")


def set_up(agent: str, folder: Path, choices: Choices, yes: bool) -> None:
    clone, before = Clone.around(folder), binding_of(folder)
    edits = agents.edits_for(agent, clone.root)
    data_dir = connection.data_dir(before).resolve()
    binding = replace(choices.over(before), agents=sorted({*before.agents, agent}), data_dir=str(data_dir))
    server, user = connection.named_server(binding), connection.own_user(binding)
    project, to_ask = binding.project or project_name(clone.root), list(_PURPOSES)
    model = {} if server else connection.language_model_variables()
    client = None
    if server or is_data_folder(connection.data_dir(binding)):
        client = connection.open_client(replace(binding, user=user))
        if not client.whoami().has_user:
            raise UserRequiredError("This key is for no one user. Say who you are with --user.")
        is_first = not before.agents or (server and not before.server_file)
        if is_first and choices.scope is None:
            binding = replace(binding, scope=_default_scope(client, project, server is not None))
        project = binding.project or default_project(client, clone.root, binding.scope)
        to_ask = _consent_to_ask(client)

    clone.show(edits)
    _describe(binding, user, project, server, to_ask)
    if model:
        output.say(f"Learn and summarise with the language model of {', '.join(model)}, and keep these with the data.")
    output.confirm("Go ahead?", yes)
    if model:
        _save_private(connection.data_dir(binding) / connection.MODEL_FILE, model)
    client = client or connection.open_client(replace(binding, user=user), create=True)
    if to_ask:
        client.put_consent(memories="memories" in to_ask or None, episodes="episodes" in to_ask or None)
    if git(clone.root, "config", "--local", ALIAS, f"!{agents.program()}") is None:
        raise UnavailableError("git could not change this clone's configuration.")
    clone.save(_save_server(binding, server) if server else binding)
    clone.apply(edits)
    if warning := agents.other_hooks(clone.root):
        output.warn(warning)
    output.say(f"Done. {agents.NEXT_STEPS[agent]} `memsteward doctor` checks the set-up.")


def remove(agent: str, folder: Path, yes: bool) -> None:
    clone, binding = Clone.around(folder), binding_of(folder)
    edits = agents.edits_for(agent, clone.root, wanted=False)
    if not edits and agent not in binding.agents:
        output.say(f"Nothing is set up for {agent} here.")
        return
    others = [each for each in binding.agents if each != agent]
    clone.show(edits)
    if not others:
        output.say(f"Remove the alias `git {agents.NAME}`, this clone's choices and its saved key, if any.")
    output.confirm("Go ahead?", yes)
    clone.apply(edits)
    if others:
        clone.save(replace(binding, agents=others))
    else:
        git(clone.root, "config", "--local", "--unset", ALIAS)
        clone.binding_file.unlink(missing_ok=True)
        if binding.server_file:
            Path(binding.server_file).unlink(missing_ok=True)
    output.say("Removed. What is remembered stays, until `memsteward erase --user NAME`.")
