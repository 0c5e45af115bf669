"""What documents store."""

from memsteward.features.documents import (
    catalog,
    copies,
    erased,
    export,
    folders,
    jobs,
    ledgers,
    operations,
    records,
    subjects,
    texts,
    uploads,
    vectors,
)
from memsteward.kernel.registry import Feature, Kind

FEATURE = Feature(
    kinds=[
        Kind(records.DocumentHead, expire=operations.expire_document),
        Kind(records.DocumentText),
        Kind(texts.LineChecksums),
        Kind(uploads.Upload, expire=uploads.expire_upload),
        Kind(erased.ErasedDocument),
        Kind(erased.ErasedSketch),
        Kind(folders.FolderGroups),
        Kind(
            subjects.DocumentPointer,
            expire=subjects.expire_pointer,
            export=export.export_document,
            erase=subjects.erase_document,
        ),
        Kind(records.DocumentCatalog, index=catalog.DocumentEntry),
        Kind(vectors.PassageVector),
        Kind(jobs.EmbedDocument, run=jobs.embed_document),
        Kind(copies.CopyPart),
        Kind(copies.CopyLibrary, run=copies.copy_library),
        Kind(copies.CopyPassages, run=copies.copy_passages),
        Kind(ledgers.Ledger),
        Kind(records.Reconcile, run=jobs.reconcile),
    ],
    batch_importers={"document": export.import_documents},
)
