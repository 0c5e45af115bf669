"""A bar for each piece of work that is under way. They show only on a terminal, and leave nothing behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from memsteward.cli import output


class Bars(Progress):
    def __init__(self) -> None:
        console = Console(stderr=True)
        name = TextColumn("{task.description}", markup=False)
        columns = (name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        super().__init__(
            *columns,
            console=console,
            refresh_per_second=3,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )

    @contextmanager
    def showing(self, description: str) -> Iterator[Callable[[float], None]]:
        """Gives a function that takes the share that is done. Until it is called, the bar only pulses."""
        task = self.add_task(output.safe(output.brief(description, 50)), total=None)
        try:
            yield lambda share: self.update(task, total=1, completed=share)
        finally:
            self.remove_task(task)
