"""Who works on which notebook in a folder. Options come first, then the environment, then the set-up."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memsteward.cli import connection
from memsteward.cli.coding.binding import Binding, binding_of
from memsteward.cli.coding.names import adoption_hint, default_project
from memsteward.cli.coding.repository import repository_of
from memsteward.cli.coding.runs import Target

if TYPE_CHECKING:
    from memsteward.client import Memsteward
    from memsteward.models.notebooks import NotebookScope


class Choices(NamedTuple):
    """What the options and the environment say."""

    project: str | None = None
    scope: "NotebookScope | None" = None
    user: str | None = None
    groups: list[str] | None = None

    def completed(self, binding: Binding) -> "Choices":
        scope, user = self.scope or binding.scope, self.user
        if user is None and (binding.agents or scope == "user"):
            user = connection.own_user(binding)
        return Choices(self.project or binding.project, scope, user, self.groups or binding.groups)


@dataclass(frozen=True)
class Workplace:
    client: "Memsteward"
    target: Target
    binding: Binding
    is_named: bool

    @classmethod
    def open(cls, folder: Path, choices: Choices, *, for_hook: bool = False) -> "Workplace":
        binding = binding_of(folder)
        chosen = choices.completed(binding)
        client = connection.open_client(binding, chosen.user, chosen.groups or (), create=True, for_hook=for_hook)
        return cls.of(client, folder, binding, chosen)

    @classmethod
    def of(cls, client: "Memsteward", folder: Path, binding: Binding, chosen: Choices) -> "Workplace":
        scope = chosen.scope or "user"
        project = chosen.project or default_project(client, folder, scope)
        root = repository_of(folder) or folder.resolve()
        target = Target(project, scope, chosen.user, chosen.groups or [], connection.data_dir(binding), root)
        return cls(client, target, binding, chosen.project is not None)

    def adoption_hint(self) -> str | None:
        return None if self.is_named else adoption_hint(self.client, self.target.root, self.target.scope)
