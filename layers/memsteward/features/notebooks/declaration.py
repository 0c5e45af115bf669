"""What notebooks store."""

from memsteward.features.notebooks import authors, derived, entries, export, records
from memsteward.kernel.expiry import expire
from memsteward.kernel.projects import DropLearntEntries
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.NotebookHead, expire=expire, export=export.export_notebook),
        Kind(entries.EntryRecord, export=export.export_entry),
        Kind(records.Members),
        Kind(authors.Author, expire=authors.expire_author),
        Kind(DropLearntEntries, run=derived.drop_unconsented),
    ],
    after_inquiry=authors.follow_marks,
    importers={"notebook": export.import_notebook, "notebook_entry": export.import_entry},
    writings=derived.gather,
)
