"""Who works on which notebook in a folder. Options come first, then the environment, then the set-up."""

from dataclasses import replace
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

    def over(self, binding: Binding) -> Binding:
        """The set-up, with what is chosen here in place of its own."""
        return replace(
            binding,
            user=self.user or binding.user,
            groups=self.groups or binding.groups,
            project=self.project or binding.project,
            scope=self.scope or binding.scope,
        )

    def completed(self, folder: Path) -> Binding:
        """What holds in a folder. The user is its own person, unless one is named or none is needed."""
        binding, user = self.over(binding_of(folder)), self.user
        if user is None and (binding.agents or binding.scope == "user"):
            user = connection.own_user(binding)
        return replace(binding, user=user)


class Workplace(NamedTuple):
    client: "Memsteward"
    target: Target
    binding: Binding

    @classmethod
    def open(cls, folder: Path, choices: Choices, *, for_hook: bool = False) -> "Workplace":
        binding = choices.completed(folder)
        return cls.of(connection.open_client(binding, create=True, for_hook=for_hook), folder, binding)

    @classmethod
    def of(cls, client: "Memsteward", folder: Path, binding: Binding) -> "Workplace":
        project = binding.project or default_project(client, folder, binding.scope)
        root = repository_of(folder) or folder.resolve()
        target = Target(project, binding.scope, binding.user, binding.groups, connection.data_dir(binding), root)
        return cls(client, target, binding)

    def adoption_hint(self) -> str | None:
        return None if self.binding.project else adoption_hint(self.client, self.target.root, self.target.scope)
