"""What a search needs to know of a tenant's documents, as rows of an index."""

from collections.abc import Mapping
from typing import Any, ClassVar

from memsteward import jsontext
from memsteward.features.documents.records import DocumentCatalog, DocumentHead, catalog_key, documents_area
from memsteward.kernel.call import Call
from memsteward.kernel.index.entry import IndexEntry
from memsteward.kernel.index.selection import Selection
from memsteward.kernel.index.snapshot import current
from memsteward.kernel.records import load
from memsteward.kernel.resources import parts
from memsteward.retrieval.filters import Filter
from memsteward.retrieval.index.rows import Columns


class DocumentEntry(IndexEntry[DocumentHead]):
    HEAD = DocumentHead
    CATALOG = DocumentCatalog
    COLUMNS: ClassVar[Columns] = {"serves": "?", "metadata": "O", "updated_at": "f8", "copy": "O"}
    VERSION = 3
    # A draft changes nothing that is served.
    EVERY_WRITE_IS_WITNESSED = False
    MAY_LACK_CATALOG = True

    def describe(self) -> Mapping[str, Any]:
        if (version := self.head.record.serving) is None:
            return {"serves": False, "metadata": "{}", "updated_at": 0, "copy": ""}
        copies = [list(copy) for copy in self.head.record.serving_copies]
        described = jsontext.dumps([parts(self.head).prefix, version.groups, copies]).decode() if copies else ""
        return {"serves": True, "metadata": version.metadata, "updated_at": version.life.renewed_at, "copy": described}


def serving_documents(call: Call) -> Selection[DocumentEntry]:
    catalog = load(call.table, DocumentCatalog, catalog_key(call))
    documents = Selection.of(call, current(call, DocumentEntry, documents_area(call), catalog))
    return documents[documents.column("serves")]


def admitted_documents(call: Call, conditions: Filter) -> list[str]:
    """The refs of the documents whose serving version passes a filter."""
    documents = serving_documents(call)
    refs: list[str] = documents[documents.admitted(conditions)].column("ref").tolist()
    return refs
