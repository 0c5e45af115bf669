"""Which new files are stored documents under another name, so that they keep their readers and subjects."""

import hashlib
import heapq
import posixpath
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from memsteward.models.documents import Document

# A text is compared by this many of its pairs of words: those with the lowest hashes.
_SKETCH_SIZE = 128
_LEAST_SHARED = 0.5


@dataclass
class Renames:
    # By a new file's id, the document that it was.
    earlier: dict[str, Document] = field(default_factory=dict)
    # Documents with groups or subjects whose files have gone, and that any new file could be after a rewrite.
    unexplained: list[Document] = field(default_factory=list)


def sha256_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _sketch(text: str) -> list[int]:
    pairs = pairwise(re.findall(r"\w+", text.casefold()))
    return heapq.nsmallest(_SKETCH_SIZE, {zlib.crc32(" ".join(pair).encode()) for pair in pairs})


def _edited(new: dict[str, list[int]], gone: dict[str, list[int]]) -> dict[str, str]:
    """Pairs of a new and a gone id whose texts are mostly the same. The closest pairs are taken first."""
    holders = defaultdict(list)
    for gone_id, sketch in gone.items():
        for value in sketch:
            holders[value].append(gone_id)
    alike = []
    for new_id, sketch in new.items():
        for gone_id, count in Counter(each for value in sketch for each in holders.get(value, ())).items():
            share = count / max(len(sketch), len(gone[gone_id]))
            if share >= _LEAST_SHARED:
                alike.append((share, new_id, gone_id))
    pairs: dict[str, str] = {}
    taken = set()
    for _, new_id, gone_id in sorted(alike, reverse=True):
        if new_id not in pairs and gone_id not in taken:
            pairs[new_id] = gone_id
            taken.add(gone_id)
    return pairs


def _unexplained(gone: Iterable[Document], new_ids: Iterable[str]) -> list[Document]:
    """A new file in the same folder explains a gone one, since it gets that folder's groups. It gets no subjects."""
    arrivals = Counter(map(posixpath.dirname, new_ids))
    left = []
    for document in gone:
        folder = posixpath.dirname(document.id)
        if arrivals[folder] and not document.subjects:
            arrivals[folder] -= 1
        else:
            left.append(document)
    return left


def find_renames(
    gone: Sequence[Document], new_texts: Iterable[tuple[str, str]], text_of: Callable[[Document], str]
) -> Renames:
    """`new_texts` gives each new file's id and text. It is not read if no document has gone."""
    renames = Renames()
    if not gone:
        return renames
    guarded = {document.id: document for document in gone if document.groups or document.subjects}
    by_text = {document.sha256: document for document in (*gone, *guarded.values())}
    sketches = {}
    for new_id, text in new_texts:
        same = by_text.get(sha256_of(text))
        if same:
            renames.earlier[new_id] = same
        elif guarded:
            sketches[new_id] = _sketch(text)
    for document in renames.earlier.values():
        guarded.pop(document.id, None)
    if sketches:
        gone_sketches = {document.id: _sketch(text_of(document)) for document in guarded.values()}
        for new_id, gone_id in _edited(sketches, gone_sketches).items():
            renames.earlier[new_id] = guarded.pop(gone_id)
    renames.unexplained = _unexplained(guarded.values(), sketches.keys() - renames.earlier.keys())
    return renames
