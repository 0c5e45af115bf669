"""Who may read each file of a sync. Only --everyone, or --group for that very file or folder, widens it."""

from collections.abc import Mapping
from functools import cache

from memsteward.cli.documents.ids import FoundFiles, NamedFile, folders_above
from memsteward.cli.documents.neighbours import Neighbours, Readers, is_within, narrowest, review_note
from memsteward.cli.documents.renames import Renames, sha256_of
from memsteward.client import Memsteward
from memsteward.models.documents import Document
from memsteward.readers import DocumentFile


class GroupChooser:
    def __init__(
        self,
        client: Memsteward,
        stored: Mapping[str, Document],
        survey: FoundFiles,
        renames: Renames,
        asked: list[str] | None,
    ) -> None:
        """`asked` is what --group gave, an empty list for --everyone, and None without either."""
        self._client, self._stored, self._survey, self._renames, self._asked = client, stored, survey, renames, asked
        self._set_groups = cache(lambda folder: client.get_document_folder(folder).groups)
        self._restricted_texts = {document.sha256: document for document in stored.values() if document.groups}
        starts = {file.id: file.folder for file in survey.files}
        placed = [(d.id, starts.get(d.id) or d.folder or "", d) for d in stored.values()]
        arrived = [(new_id, starts[new_id], document) for new_id, document in renames.earlier.items()]
        self._stored_neighbours = Neighbours(placed, self._set_groups)
        # A folder that was renamed is known by the files that moved with it.
        self._all_neighbours = Neighbours(placed + arrived, self._set_groups)
        self._before = {above[0]: self._stored_neighbours.readers(above) for above in survey.folders if asked}

    def save_folders(self) -> None:
        """Store what was asked for a folder, so that its later files get the same."""
        if self._asked is None:
            return
        folders = {above[0] for above in self._survey.folders}
        if not self._asked:
            folders.update(folder for file in self._survey.files for folder in _below_named(file))
        for folder in sorted(folders):
            if set(self._set_groups(folder)) != set(self._asked):
                self._client.put_document_folder(folder, self._asked)

    def choose(self, named: NamedFile, file: DocumentFile) -> Readers:
        old = self._stored.get(named.id)
        if self._asked is not None and (not self._asked or named.given_in is None):
            return self._with_front_matter(Readers(self._asked), file, None)
        if old:
            readers = self._with_front_matter(self._for_stored(named, old), file, old)
            source = self._restricted_texts.get(sha256_of(file.text))
            if source and source.sha256 != old.sha256 and not is_within(readers.groups, source.groups):
                return readers._replace(doubt="it now has the text of a document with fewer readers")
            return readers
        earlier = self._renames.earlier.get(named.id)
        readers = self._with_front_matter(self._for_new(named, file, earlier), file, earlier)
        if earlier is None and any(_could_be(readers, gone) for gone in self._renames.unexplained):
            doubt = "a document with groups or subjects has lost its file, and this could be it under a new name"
            return readers._replace(doubt=doubt)
        return readers

    def _for_stored(self, named: NamedFile, old: Document) -> Readers:
        if self._follows_asked(named, old.groups):
            return Readers(list(self._asked or ()), doubt=review_note(old))
        if not is_within(old.groups, old.approved_groups or ()):
            return Readers(old.groups, doubt="its draft is open to more readers than the version in use")
        reason = "it keeps its own groups; name it or its own folder to change them" if self._asked else None
        return Readers(old.groups, reason, review_note(old))

    def _for_new(self, named: NamedFile, file: DocumentFile, earlier: Document | None) -> Readers:
        above = folders_above(named.id, named.folder)
        if earlier and folders_above(earlier.id, named.folder)[0] == above[0]:
            return self._for_stored(named, earlier)
        source = earlier or self._restricted_texts.get(sha256_of(file.text))
        has_groups = bool(file.groups or (source and source.groups))
        folders = _below_named(named) if self._asked else above
        place = self._stored_neighbours.readers(folders, has_groups=has_groups)
        if earlier is None:
            place = _narrowed(place, self._all_neighbours.readers(folders, has_groups=has_groups))
        if not place.doubt and self._follows_asked(named, place.groups):
            place = Readers(list(self._asked or ()))
        if source is None:
            return place
        own = self._for_stored(named, source)
        common = narrowest([own.groups, place.groups])
        if common is None:
            return Readers(own.groups, doubt="it came from a document with other groups than its folder has")
        reason = place.reason if set(common) == set(place.groups) else f"restricted like {source.id}"
        return Readers(common, reason, own.doubt or place.doubt)

    def _follows_asked(self, named: NamedFile, groups: list[str]) -> bool:
        """--group for a folder passes over what is restricted in a way of its own, unless it narrows that."""
        if not self._asked or named.given_in is None:
            return False
        if is_within(self._asked, groups):
            return True
        before = self._before[named.given_in]
        has_own_rule = any(map(self._set_groups, _below_named(named)))
        return not has_own_rule and not before.doubt and set(groups) == set(before.groups)

    def _with_front_matter(self, readers: Readers, file: DocumentFile, old: Document | None) -> Readers:
        if not file.groups:
            return readers
        if is_within(file.groups, readers.groups):
            return Readers(file.groups, doubt=readers.doubt)
        if readers.groups == self._asked and is_within(readers.groups, file.groups):
            return readers
        if old and set(old.groups) == set(file.groups):
            return Readers(file.groups, doubt=review_note(old))
        return Readers(file.groups, doubt="its front matter names groups that could not read it otherwise")


def _below_named(named: NamedFile) -> list[str]:
    """The folders between a file and the folder that the command named, nearest first."""
    if named.given_in is None:
        return []
    above = folders_above(named.id, named.folder)
    return above[: above.index(named.given_in)] if named.given_in in above else above


def _narrowed(place: Readers, with_arrivals: Readers) -> Readers:
    """Files that have just moved into a folder can narrow what it gives a new file, and never widen it."""
    if is_within(with_arrivals.groups, place.groups):
        return with_arrivals
    return with_arrivals._replace(doubt="the files that moved in beside it have other readers than its folder")


def _could_be(readers: Readers, gone: Document) -> bool:
    return bool(gone.subjects) or not is_within(readers.groups, gone.groups)
