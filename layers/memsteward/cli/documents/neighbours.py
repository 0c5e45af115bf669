"""Who may read what lies in a folder, as far as its stored groups and its documents tell."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from memsteward.cli.documents.ids import folders_above
from memsteward.models.documents import NEEDS_REVIEW, Document


class Readers(NamedTuple):
    # Empty means the whole tenant.
    groups: list[str]
    # Why it has these groups, where the person might not expect them.
    reason: str | None = None
    # Why it must stay a draft until a person has looked.
    doubt: str | None = None


def is_within(groups: Collection[str], limit: Collection[str]) -> bool:
    """Whether all who may read under `groups` may also read under `limit`."""
    return not limit or (bool(groups) and set(groups) <= set(limit))


def narrowest(lists: Iterable[Collection[str]]) -> list[str] | None:
    """The groups that all of these admit, or None if they have none in common."""
    restricted = [set(groups) for groups in lists if groups]
    if not restricted:
        return []
    return sorted(set.intersection(*restricted)) or None


def review_note(document: Document) -> str | None:
    """Why a draft was left for a person."""
    start = f"{NEEDS_REVIEW}: "
    notes = (warning.removeprefix(start) for warning in document.warnings if warning.startswith(start))
    return next(notes, None) if document.status == "draft" else None


def _groups_of(document: Document) -> tuple[str, ...]:
    return tuple(sorted(document.groups or document.approved_groups or ()))


def _restricts_itself(document: Document) -> bool:
    return any(name.lower() == "groups" for name in document.metadata)


class Neighbours:
    def __init__(self, placed: Iterable[tuple[str, str, Document]], set_groups: Callable[[str], list[str]]) -> None:
        """`placed` gives each document with the id and the `folder` under which it counts."""
        self._set_groups = set_groups
        self._inside: dict[str, list[Document]] = defaultdict(list)
        # By folder, the groups of the documents in each of its subfolders.
        self._below: dict[str, dict[str, set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))
        for document_id, start, document in placed:
            if review_note(document):
                continue
            above = folders_above(document_id, start)
            self._inside[above[0]].append(document)
            if not _restricts_itself(document):
                for inner, outer in pairwise(above):
                    self._below[outer][inner].add(_groups_of(document))

    def readers(self, folders: Sequence[str], *, has_groups: bool = False) -> Readers:
        """What the nearest of these folders that tells anything gives a new file.

        A file that `has_groups` of its own needs no guess, so only what holds for the whole folder binds it.
        """
        lists: set[tuple[str, ...]] = set()
        for folder in folders:
            decisive = self._decisive(folder)
            if decisive:
                lists |= decisive if any(decisive) else set()
                break
            # Files that all restrict themselves narrow what the folders above allow, and do not replace it.
            if not has_groups:
                lists.update(map(_groups_of, self._inside.get(folder, ())))
        common = narrowest(lists)
        if common == [] or (has_groups and () in lists):
            return Readers([])
        if common is None or () in lists:
            return Readers(common or list(max(lists)), doubt="the documents around it have different readers")
        return Readers(common, "restricted like its folder")

    def _decisive(self, folder: str) -> set[tuple[str, ...]]:
        """The lists of groups that were given to a folder, or to its documents other than by their front matter."""
        lists = {_groups_of(each) for each in self._inside.get(folder, ()) if not _restricts_itself(each)}
        chosen = tuple(sorted(self._set_groups(folder)))
        if chosen:
            return {chosen, *filter(None, lists)} if len(lists) == 1 else {chosen}
        return lists or self._shared_by_subfolders(folder)

    def _shared_by_subfolders(self, folder: str) -> set[tuple[str, ...]]:
        """Subfolders that are all restricted alike, and none of them by name, were restricted as one."""
        subfolders = self._below.get(folder, {})
        lists = {groups for each in subfolders.values() for groups in each}
        is_uniform = len(subfolders) > 1 and len(lists) == 1 and () not in lists
        return lists if is_uniform and not any(map(self._set_groups, subfolders)) else set()
