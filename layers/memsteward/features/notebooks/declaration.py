"""What notebooks store."""

from memsteward.features.notebooks import derived, entries, export, records
from memsteward.kernel.expiry import expire
from memsteward.kernel.projects import DropLearntEntries
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.NotebookHead, expire=expire, export=export.export_notebook),
        Kind(entries.EntryRecord, export=export.export_entry),
        Kind(records.Members),
        Kind(DropLearntEntries, run=derived.drop_unconsented),
    ],
    importers={"notebook": export.import_notebook, "notebook_entry": export.import_entry},
)
